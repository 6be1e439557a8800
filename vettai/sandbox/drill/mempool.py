"""An EVM mempool with the rules that real clients have and anvil lacks. It does no I/O."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from eth_account import Account
from eth_hash.auto import keccak

from vettai.chains.evm.transaction import decode
from vettai.sandbox.drill.clients import CLIENTS
from vettai.sandbox.jsonrpc import RpcFault


class Pooled(NamedTuple):
    hash: str
    raw: str
    sender: str
    nonce: int
    gas: int
    cap: int
    tip: int
    cost: int


class Sender(NamedTuple):
    """An account at the head."""

    nonce: int
    balance: int


@lru_cache(maxsize=4096)
def read_transaction(raw: str) -> Pooled:
    data = bytes.fromhex(raw[2:])
    _, nonce, call, gas, fees = decode(data)
    sender = Account.recover_transaction(data)
    return Pooled("0x" + keccak(data).hex(), raw, sender, nonce, gas, fees.cap, fees.tip, call.value + gas * fees.cap)


class Mempool:
    def __init__(self) -> None:
        self.client = CLIENTS["geth"]
        self.base_fee = 10**9
        self.tip_min = 0
        self.waiting: defaultdict[str, dict[int, Pooled]] = defaultdict(dict)
        """By sender, then by nonce."""

    def admit(self, new: Pooled, sender: Sender) -> None:
        """Pool a transaction, or raise `RpcFault` in the client's words."""
        if words := self._objection(new, sender):
            details = {"nonce": new.nonce, "next": sender.nonce, "balance": sender.balance, "cost": new.cost}
            raise RpcFault(self.client.code, words.format(sender=new.sender, **details))
        self.place(new)

    def place(self, transaction: Pooled) -> None:
        """Pool it whatever the rules say, as a block's producer that saw things in another order would."""
        self.waiting[transaction.sender][transaction.nonce] = transaction

    def pending_nonce(self, address: str, nonce: int) -> int:
        while nonce in self.waiting[address]:
            nonce += 1
        return nonce

    def minable(self, address: str, nonce: int) -> list[Pooled]:
        """The sender's transactions from this nonce on, as far as they pay the going rate."""
        run = []
        for each in map(self.waiting[address].__getitem__, range(nonce, self.pending_nonce(address, nonce))):
            if min(each.tip, each.cap - self.base_fee) < self.tip_min:
                break
            run.append(each)
        return run

    def drop_below(self, address: str, nonce: int) -> None:
        self.waiting[address] = {number: each for number, each in self.waiting[address].items() if number >= nonce}

    def _objection(self, new: Pooled, sender: Sender) -> str | None:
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
