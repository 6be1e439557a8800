"""A mempool. Its refusals have a real node's words, and are tested in a real node's order."""

from collections import Counter
from collections.abc import Iterator

from vettai.chains.nimiq.wire import SUPPLY_LUNA
from vettai.money import format_amount
from vettai.sandbox.nimiq import policy
from vettai.sandbox.nimiq.ledger import Ledger
from vettai.sandbox.nimiq.transaction import Transaction


class Rejected(Exception):
    """A pool would not take a transaction."""


class Pool:
    """What one node holds, judged against the chain as that node sees it: `lag_blocks` behind the head.

    It catches up with the chain when it is next used, so a pool that nobody reads costs nothing.
    """

    def __init__(self, ledger: Ledger, network_id: int, lag_blocks: int = 0) -> None:
        self._ledger = ledger
        self._network_id = network_id
        self.lag_blocks = lag_blocks
        self._checked_at_block = ""
        self._by_hash: dict[str, Transaction] = {}
        self._by_price: dict[float, dict[str, Transaction]] = {}
        self._count_by_sender: Counter[str] = Counter()
        self._cost_by_sender: Counter[str] = Counter()
        self._bytes = 0

    @property
    def height(self) -> int:
        return max(self._ledger.genesis, self._ledger.head - self.lag_blocks)

    def get(self, tx_hash: str) -> Transaction | None:
        self._catch_up()
        return self._by_hash.get(tx_hash)

    def in_order(self) -> Iterator[Transaction]:
        """The highest fee per byte first, and among equals the oldest."""
        self._catch_up()
        for price in sorted(self._by_price, reverse=True):
            yield from self._by_price[price].values()

    def next_body(self) -> list[Transaction]:
        body, room = [], policy.BLOCK_BODY_BYTES_MAX
        for transaction in self.in_order():
            room -= transaction.size + 1  # One more byte holds the execution result.
            if room < 0:
                break
            body.append(transaction)
        return body

    def spendable(self, address: str) -> int:
        self._catch_up()
        return self._ledger.balance(address, self.height) - self._cost_by_sender[address]

    def admit(self, transaction: Transaction, min_fee_per_byte: float) -> None:
        self._catch_up()
        if flaw := self._flaw(transaction):
            raise Rejected(f"Transaction is invalid: {flaw}")
        if obstacle := self._obstacle(transaction, min_fee_per_byte):
            raise Rejected(obstacle)
        self._add(transaction)
        # The one that goes may be the one that just came, and its sender is still told that all is well.
        while self._bytes > policy.POOL_BYTES_MAX:
            self.discard(next(reversed(self._by_price[min(self._by_price)])))

    def discard(self, tx_hash: str) -> None:
        transaction = self._by_hash.pop(tx_hash, None)
        if transaction is None:
            return
        equals = self._by_price[transaction.fee_per_byte]
        del equals[tx_hash]
        if not equals:
            del self._by_price[transaction.fee_per_byte]
        self._tally(transaction, -1)

    def clear(self) -> None:
        for tx_hash in list(self._by_hash):
            self.discard(tx_hash)

    def _add(self, transaction: Transaction) -> None:
        self._by_hash[transaction.hash] = transaction
        self._by_price.setdefault(transaction.fee_per_byte, {})[transaction.hash] = transaction
        self._tally(transaction, 1)

    def _tally(self, transaction: Transaction, sign: int) -> None:
        self._count_by_sender[transaction.sender] += sign
        self._cost_by_sender[transaction.sender] += sign * transaction.cost
        self._bytes += sign * transaction.size

    def _flaw(self, transaction: Transaction) -> str | None:
        """What makes a transaction invalid on any state of the chain."""
        if transaction.network_id != self._network_id:
            return "Transaction is for a foreign network"
        if transaction.value == 0:
            return "Transaction has 0 value"
        if transaction.cost > SUPPLY_LUNA or len(transaction.memo) > policy.MEMO_BYTES_MAX:
            return "Overflow"
        if transaction.sender == transaction.recipient:
            return "Sender same as recipient"
        if not transaction.signed_by_sender:
            return "Invalid transaction proof"
        return None

    def _obstacle(self, transaction: Transaction, min_fee_per_byte: float) -> str | None:
        """What keeps a sound transaction out just now."""
        height = self.height
        # The window comes first, so an old transaction that was paid gets the same words as one that was not.
        if not transaction.valid_at(height + 1):
            return "Transaction not valid at current block number"
        if self._ledger.find(transaction.hash, height):
            return "Transaction already included in chain"
        if transaction.hash in self._by_hash:
            return "Transaction already in mempool"
        if transaction.fee_per_byte < min_fee_per_byte:
            return "Transaction is filtered"
        if self._count_by_sender[transaction.sender] >= policy.POOLED_PER_SENDER_MAX:
            return "Sender has reached the maximum number of transactions in the mempool"
        if transaction.sender_type not in ("basic", self._ledger.account_type(transaction.sender, height)):
            return "Transaction cannot be applied to sender account: the contract does not exist"
        needed = self._cost_by_sender[transaction.sender] + transaction.cost
        balance = self._ledger.balance(transaction.sender, height)
        if needed > balance:
            return (
                "Transaction cannot be applied to sender account: "
                f"Insufficient funds: needed {_nim(needed)}, but has balance {_nim(balance)}"
            )
        return None

    def _catch_up(self) -> None:
        height = self.height
        block_hash = self._ledger.block_hash(height)
        if block_hash == self._checked_at_block:
            return
        self._checked_at_block = block_hash
        for transaction in list(self._by_hash.values()):
            if not transaction.valid_at(height + 1) or self._ledger.find(transaction.hash, height):
                self.discard(transaction.hash)
        self._drop_unaffordable(height)

    def _drop_unaffordable(self, height: int) -> None:
        senders = {transaction.sender for transaction in self._by_hash.values()}
        balances = {sender: self._ledger.balance(sender, height) for sender in senders}
        for transaction in list(reversed(self._by_hash.values())):
            if self._cost_by_sender[transaction.sender] > balances[transaction.sender]:
                self.discard(transaction.hash)


def _nim(luna: int) -> str:
    return format_amount(luna, policy.NIM_DECIMALS)
