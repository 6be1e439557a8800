"""When an address is topped up, and by how much."""

from typing import NamedTuple

from vettai.settings.gas import TopUpTarget


class History(NamedTuple):
    """The top-ups of one address so far."""

    made: int = 0
    last_day: int = 0
    paid_block: int = 0
    in_flight: bool = False
    stopped: bool = False


def amount_due(tank: TopUpTarget, history: History, balance: int, block: int, user_top_ups_daily: int) -> int:
    """Up to the target, given the balance at `block`. One from before the last top-up says nothing."""
    if history.in_flight or history.stopped or block < history.paid_block or balance >= tank.level.floor:
        return 0
    if tank.user is not None and history.last_day >= user_top_ups_daily:
        return 0
    return tank.level.target - balance
