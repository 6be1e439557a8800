"""What to offer for gas. Pure rules."""

from typing import NamedTuple

# An attempt that pays the going rate and still waits is raised only this far above it. The cause is
# then something else, and raising without end would give the ceiling away once that cause passed.
_TIP_OVER_MARKET_MAX = 3


class Fees(NamedTuple):
    """Wei per gas. A legacy transaction has one price, given here as both."""

    cap: int
    tip: int
    legacy: bool = False


class Market(NamedTuple):
    """The going rate. On a legacy market `tip` is the whole price and `base` is zero."""

    base: int
    tip: int
    legacy: bool
    ceiling: int

    @property
    def price(self) -> int:
        return self.base + self.tip


def offer(market: Market) -> Fees | None:
    """Fees for a first attempt, or none while the going rate is above the ceiling."""
    if market.price > market.ceiling:
        return None
    return Fees(min(2 * market.base + market.tip, market.ceiling), market.tip, market.legacy)


def needs_bump(fees: Fees, market: Market, *, passed_over: bool) -> bool:
    """`passed_over` says that it was next in line, and that blocks were mined without it."""
    if fees.cap < market.price or fees.tip < market.tip:
        return True
    return passed_over and fees.tip <= _TIP_OVER_MARKET_MAX * market.tip


def bump(fees: Fees, market: Market) -> Fees | None:
    """Fees that every client accepts as a replacement, or none if they would pass the ceiling."""
    # Clients want more than a tenth more, on both numbers.
    cap_min, tip_min = (value + value // 8 + 1 for value in (fees.cap, fees.tip))
    if cap_min > market.ceiling:
        return None
    cap = min(max(cap_min, 2 * market.base + market.tip), market.ceiling)
    return Fees(cap, cap if fees.legacy else min(max(tip_min, market.tip), cap), fees.legacy)
