"""An EVM mempool with the rules that real clients have and anvil lacks. It does no I/O."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from eth_account import Account
from eth_account.typed_transactions.typed_transaction import TypedTransaction
from eth_utils.crypto import keccak
from hexbytes import HexBytes

from vettai.sandbox.drill.evm_clients import EVM_CLIENTS
from vettai.sandbox.jsonrpc import RpcFault


class SignedTransaction(NamedTuple):
    hash: str
    raw: str
    sender: str
    nonce: int
    gas: int
    cap: int
    tip: int
    cost: int
    """The most that it can take from the sender: its value, and all its gas at the fee cap."""


class AccountState(NamedTuple):
    """An account's nonce and balance in the newest block."""

    nonce: int
    balance: int


@lru_cache(maxsize=4096)
def read_transaction(raw: str) -> SignedTransaction:
    """Decode an EIP-1559 transaction from hex, and recover its sender."""
    data = HexBytes(raw)
    fields = TypedTransaction.from_bytes(data).as_dict()
    return SignedTransaction(
        hash="0x" + keccak(data).hex(),
        raw=raw,
        sender=Account.recover_transaction(data),
        nonce=fields["nonce"],
        gas=fields["gas"],
        cap=fields["maxFeePerGas"],
        tip=fields["maxPriorityFeePerGas"],
        cost=fields["value"] + fields["gas"] * fields["maxFeePerGas"],
    )


class Mempool:
    def __init__(self) -> None:
        self.client = EVM_CLIENTS["geth"]
        self.base_fee = 10**9
        self.tip_min = 0
        self.waiting: defaultdict[str, dict[int, SignedTransaction]] = defaultdict(dict)
        """By sender, then by nonce."""

    def admit(self, new: SignedTransaction, sender: AccountState) -> None:
        """Pool a transaction, or raise `RpcFault` in the client's words."""
        if words := self._refusal(new, sender):
            details = {"nonce": new.nonce, "next": sender.nonce, "balance": sender.balance, "cost": new.cost}
            raise RpcFault(self.client.code, words.format(sender=new.sender, **details))
        self.force(new)

    def force(self, transaction: SignedTransaction) -> None:
        """Pool a transaction without checking the rules. A block producer may have seen them in another order."""
        self.waiting[transaction.sender][transaction.nonce] = transaction

    def pending_nonce(self, address: str, nonce: int) -> int:
        while nonce in self.waiting[address]:
            nonce += 1
        return nonce

    def minable(self, address: str, nonce: int) -> list[SignedTransaction]:
        """The sender's consecutive transactions from this nonce on, up to the first whose fees are too low."""
        run = []
        for each in map(self.waiting[address].__getitem__, range(nonce, self.pending_nonce(address, nonce))):
            if min(each.tip, each.cap - self.base_fee) < self.tip_min:
                break
            run.append(each)
        return run

    def drop_below(self, address: str, nonce: int) -> None:
        self.waiting[address] = {number: each for number, each in self.waiting[address].items() if number >= nonce}

    def _refusal(self, new: SignedTransaction, sender: AccountState) -> str | None:
        client, pooled = self.client, self.waiting[new.sender]
        old = pooled.get(new.nonce)
        others = [each for each in pooled.values() if each is not old]
        rules = (
            (old and old.hash == new.hash, client.known),
            (new.nonce < sender.nonce, client.nonce_low),
            (new.tip < self.tip_min, client.underpriced),
            (new.cap < self.base_fee, client.below_base_fee),
            (new.nonce > self.pending_nonce(new.sender, sender.nonce), client.nonce_gap),
            (new.cost + sum(each.cost for each in others) > sender.balance, client.funds),
            (old and (new.cap * 10 < old.cap * 11 or new.tip * 10 < old.tip * 11), client.replacement),
            # A full pool still takes what fills a gap, or the sender could never move again.
            (sum(each.nonce < new.nonce for each in others) >= client.pooled_per_sender_max, client.full),
        )
        return next((words for broken, words in rules if broken and words), None)
