"""What a reconciliation found."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from vettai.chains.settings import Holding
from vettai.money import format_amount

Check = Literal["postings", "reserves", "unexplained", "chain", "key", "solvency"]
Verdict = Literal["agree", "differ", "unknown"]


class Difference(NamedTuple):
    check: Check
    subject: str
    message: str


class Comparison(NamedTuple):
    """One balance on a chain, beside the books at the same block."""

    holding: Holding
    block: int
    chain: int
    books: int
    sent: int = 0
    """Submitted by our own transactions, which are not settled yet."""
    received: int = 0
    """Shown by logs to have come in, and not booked yet."""
    surplus_max: int | None = None
    """How much more may have come in with no trace. On EVM, coin does so without limit."""

    @property
    def gap(self) -> int:
        return self.chain - (self.books - self.sent + self.received)

    @property
    def agrees(self) -> bool:
        return self.gap >= 0 and (self.surplus_max is None or self.gap <= self.surplus_max)

    def difference(self) -> Difference:
        held = self.holding
        gap, chain, expected = (
            format_amount(units, held.decimals) for units in (abs(self.gap), self.chain, self.chain - self.gap)
        )
        message = (
            f"{gap} {held.asset} {'is missing from' if self.gap < 0 else 'too much is at'} {held.address}: "
            f"it holds {chain} at block {self.block}, and the books account for {expected}"
        )
        return Difference("chain", f"{held.account}/{held.asset}", message)

    def view(self) -> dict[str, Any]:
        held = self.holding
        amounts = {"chain": self.chain, "books": self.books, "unbooked": self.chain - self.books}
        where = {"account": held.account, "asset": held.asset, "address": held.address, "blockNumber": self.block}
        return where | {name: format_amount(units, held.decimals) for name, units in amounts.items()}


@dataclass
class Report:
    at: datetime
    differences: list[Difference] = field(default_factory=list)
    unknown: dict[str, str] = field(default_factory=dict)
    """By wallet: why it could not be compared with its chain."""
    comparisons: list[Comparison] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return "differ" if self.differences else "unknown" if self.unknown else "agree"

    def view(self) -> dict[str, Any]:
        return {
            "at": self.at,
            "verdict": self.verdict,
            "differences": [difference._asdict() for difference in sorted(self.differences)],
            "unknown": self.unknown,
            "holdings": sorted((c.view() for c in self.comparisons), key=lambda v: (v["account"], v["asset"])),
        }
