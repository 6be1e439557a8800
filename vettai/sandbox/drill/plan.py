"""What a drill is to do."""

import random
from dataclasses import dataclass
from enum import StrEnum, auto

_SECONDS_MIN = 12
# What two cores keep up with.
_KILLS_PER_SECOND, _PAYOUTS_PER_SECOND, _SECONDS_PER_PROCESS_KILL = 13, 130, 3.8


class KillPoint(StrEnum):
    """The steps of a payout at which a kill is most likely to do harm."""

    CLAIMED = auto()
    """The signer has read the queue, and has written nothing."""
    RECORDING = auto()
    """The commit of signed bytes is on its way to the database."""
    RECORDED = auto()
    """The database has committed them, and the signer has not heard."""
    BROADCASTING = auto()
    """The bytes are on their way to the node."""
    BROADCAST = auto()
    """The node has the bytes, and the signer has not heard."""
    SETTLED = auto()
    """The database has committed a slot's end, and the watcher has not heard."""


@dataclass(frozen=True)
class Plan:
    seed: int
    kills: int = 0
    process_kills: int = 0
    freezes: int = 0
    payouts: int = 0
    restores: int = 0
    instances: int = 3
    plant: str | None = None
    """A `module:function` that each service process calls before it starts. Tests plant bugs with it."""

    @property
    def seconds(self) -> float:
        """How long the faults last, on a machine that keeps up."""
        return max(
            _SECONDS_MIN,
            self.kills / _KILLS_PER_SECOND,
            self.payouts / _PAYOUTS_PER_SECOND,
            self.process_kills * _SECONDS_PER_PROCESS_KILL,
        )

    def rng(self, *purpose: object) -> random.Random:
        """A generator seeded for one purpose, so that the order in which threads run changes no choice."""
        return random.Random(repr((self.seed, *purpose)))
