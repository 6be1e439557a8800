"""Blocks, balances and histories, readable as of any height.

Empty blocks are not stored one by one, so that a whole validity window passes in one step.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from operator import attrgetter

from vettai.sandbox.nimiq.policy import BLOCKS_PER_BATCH, STAKING_CONTRACT
from vettai.sandbox.nimiq.transaction import Transaction, digest


@dataclass(frozen=True, slots=True)
class Included:
    """A transaction in a block. `position` orders it among all those of the chain."""

    transaction: Transaction
    block: int
    position: int
    timestamp_ms: int
    success: bool


@dataclass(frozen=True, slots=True)
class _Line:
    """A line of one account's statement."""

    included: Included
    balance_after: int


@dataclass(frozen=True, slots=True)
class _Run:
    """Blocks made in one step. No serial is used twice, so a block that is made again has a new hash."""

    first: int
    timestamp_ms: int
    serial: int


_BLOCK = attrgetter("included.block")
_POSITION = attrgetter("included.position")
_FIRST = attrgetter("first")


class Ledger:
    def __init__(self, genesis: int, timestamp_ms: int, opening_balances: dict[str, int]) -> None:
        self.genesis = genesis
        self.head = genesis
        self.account_types = {STAKING_CONTRACT: "staking"}
        self._opening_balances = opening_balances
        self._serials = count()
        self._runs = [_Run(genesis, timestamp_ms, next(self._serials))]
        self._bodies: dict[int, list[Included]] = {}
        self._by_hash: dict[str, Included] = {}
        self._statements: dict[str, list[_Line]] = {}

    def last_macro(self, height: int) -> int:
        return height - (height - self.genesis) % BLOCKS_PER_BATCH

    def is_macro(self, height: int) -> bool:
        return self.last_macro(height) == height

    def block_hash(self, height: int) -> str:
        if height < self.genesis:
            return bytes(32).hex()
        return digest(f"{height}/{self._run_of(height).serial}".encode()).hex()

    def timestamp_ms(self, height: int) -> int:
        return self._run_of(height).timestamp_ms

    def body(self, height: int) -> Sequence[Included]:
        return self._bodies.get(height, ())

    def account_type(self, address: str, height: int) -> str:
        """An HTLC lives from its creation until it is first empty. Then it is pruned, and reads as a basic account."""
        lines = self._statements.get(address, [])
        if lines and (first := lines[0].included.transaction).recipient == address and first.recipient_type == "htlc":
            balances = [line.balance_after for line in lines[: bisect_right(lines, height, key=_BLOCK)]]
            return "htlc" if balances and all(balances) else "basic"
        return self.account_types.get(address, "basic")

    def find(self, tx_hash: str, height: int) -> Included | None:
        included = self._by_hash.get(tx_hash)
        return included if included is not None and included.block <= height else None

    def balance(self, address: str, height: int) -> int:
        lines = self._statements.get(address, [])
        end = bisect_right(lines, height, key=_BLOCK)
        return lines[end - 1].balance_after if end else self._opening_balances.get(address, 0)

    def history(self, address: str) -> list[Included]:
        return [line.included for line in self._statements.get(address, [])]

    def page(self, address: str, height: int, size: int, before: str | None) -> list[Included]:
        """Newest first. A hash that is not in this history reads like the end of it."""
        lines = self._statements.get(address, [])
        if before is None:
            end = bisect_right(lines, height, key=_BLOCK)
        else:
            start = self.find(before, height)
            if start is None or address not in (start.transaction.sender, start.transaction.recipient):
                return []
            end = bisect_left(lines, start.position, key=_POSITION)
        return [line.included for line in reversed(lines[max(0, end - size) : end])]

    def add_empty_blocks(self, blocks: int, timestamp_ms: int) -> None:
        self._runs.append(_Run(self.head + 1, timestamp_ms, next(self._serials)))
        self.head += blocks

    def add_block(self, transactions: Sequence[Transaction], timestamp_ms: int) -> None:
        self.add_empty_blocks(1, timestamp_ms)
        self._bodies[self.head] = [self._apply(transaction, timestamp_ms) for transaction in transactions]

    def revert(self, blocks: int) -> list[Transaction]:
        """Undo the newest micro blocks, and return their transactions, oldest first."""
        height = self.head - blocks
        if not self.last_macro(self.head) <= height <= self.head:
            revertible = self.head - self.last_macro(self.head)
            raise ValueError(f"cannot revert {blocks} blocks: {revertible} follow the last macro block")
        undone = [
            included.transaction
            for number in range(height + 1, self.head + 1)
            for included in self._bodies.pop(number, [])
        ]
        for transaction in undone:
            del self._by_hash[transaction.hash]
            self._statements[transaction.sender].pop()
            self._statements[transaction.recipient].pop()
        del self._runs[bisect_right(self._runs, height, key=_FIRST) :]
        self.head = height
        return undone

    def _apply(self, transaction: Transaction, timestamp_ms: int) -> Included:
        # A contract refuses a plain transfer: the value stays, yet the fee is taken and the hash is used up.
        success = self.account_type(transaction.recipient, self.head) == "basic"
        moved = transaction.value if success else 0
        included = Included(transaction, self.head, len(self._by_hash), timestamp_ms, success)
        self._by_hash[transaction.hash] = included
        self._post(transaction.sender, included, -moved - transaction.fee)
        self._post(transaction.recipient, included, moved)
        return included

    def _post(self, address: str, included: Included, change: int) -> None:
        line = _Line(included, self.balance(address, self.head) + change)
        self._statements.setdefault(address, []).append(line)

    def _run_of(self, height: int) -> _Run:
        return self._runs[bisect_right(self._runs, height, key=_FIRST) - 1]
