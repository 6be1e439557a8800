"""When an address is topped up, and by how much."""

from typing import NamedTuple

from vettai.settings.gas import TopUpTarget


class PastTopUps(NamedTuple):
    """The top-ups of one address so far."""

    total: int = 0
    in_last_day: int = 0
    paid_block: int = 0
    in_flight: bool = False
    stopped: bool = False


def amount_due(target: TopUpTarget, past: PastTopUps, balance: int, block: int, user_top_ups_daily: int) -> int:
    """Return the amount that brings `balance` up to its target level, or 0 if no top-up is due.

    `block` is where the balance was read. A balance from before the last top-up was paid is ignored.
    """
    if past.in_flight or past.stopped or block < past.paid_block or balance >= target.level.floor:
        return 0
    if target.user is not None and past.in_last_day >= user_top_ups_daily:
        return 0
    return target.level.target - balance
