"""What a drill is to do, and the pace at which it does it."""

import random
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum, auto

# What two cores keep up with.
_KILLS_PER_SECOND, _PAYOUTS_PER_SECOND, _SECONDS_PER_PROCESS_KILL = 13, 130, 3.8


class Moment(StrEnum):
    """The steps of a payout at which a kill is most likely to do harm."""

    CLAIMED = auto()
    """The signer has read the queue, and has written nothing."""
    RECORDING = auto()
    """The commit of signed bytes is on its way to the database."""
    RECORDED = auto()
    """The database has committed them, and the signer has not heard."""
    BROADCASTING = auto()
    BROADCAST = auto()
    """The node has the bytes, and the signer has not heard."""
    SETTLED = auto()
    """The database has committed a slot's end, and the watcher has not heard."""


@dataclass(frozen=True)
class Plan:
    seed: int
    kills: int
    process_kills: int
    freezes: int
    payouts: int
    seconds_min: float = 12
    faults: Collection[str] | None = None
    """By name. None stands for all, here and below."""
    assets: Collection[str] | None = None
    features: Collection[str] | None = None
    moments: Collection[Moment] = tuple(Moment)
    patience_seconds: float = 45
    """How long the healed service may go without getting anywhere."""
    plant: str | None = None
    """A `module:function` that each service process calls before it starts. Tests plant bugs with it."""

    @property
    def seconds(self) -> float:
        return max(
            self.seconds_min,
            self.kills / _KILLS_PER_SECOND,
            self.payouts / _PAYOUTS_PER_SECOND,
            self.process_kills * _SECONDS_PER_PROCESS_KILL,
        )

    def dice(self, *purpose: object) -> random.Random:
        """Each purpose has numbers of its own, so that how threads interleave changes no choice."""
        return random.Random(repr((self.seed, *purpose)))


class Pace:
    """Spreads streams of steps over the drill. None runs far ahead of another, so kills always find work."""

    def __init__(self, plan: Plan, over: threading.Event) -> None:
        self._over = over
        self._plan = plan
        self._lead_seconds = max(3, plan.seconds / 50)
        self._started = time.monotonic()
        self._behind: dict[str, set[float]] = {}
        self._lock = threading.Lock()
        self._pools: list[ThreadPoolExecutor] = []
        self._steps: list[Future[None]] = []

    def add(self, stream: str, count: int, step: Callable[[int, random.Random], None], *, threads: int) -> None:
        """Begin to run `step(number, dice)` so many times."""
        self._pools.append(pool := ThreadPoolExecutor(threads, stream))
        self._behind[stream] = set()
        for number in range(count):
            due = (number + 0.5) / count * self._plan.seconds
            self._steps.append(pool.submit(self._take, stream, number, due, step))

    def finished(self) -> bool:
        """Raises whatever a step raised."""
        while self._steps and self._steps[-1].done():
            self._steps.pop().result()
        return not self._steps or self._over.is_set()

    def close(self) -> None:
        self._over.set()
        for pool in self._pools:
            pool.shutdown()
        self.finished()

    def _take(self, stream: str, number: int, due: float, step: Callable[[int, random.Random], None]) -> None:
        with self._lock:
            self._behind[stream].add(due)
        try:
            self._over.wait(self._started + due - time.monotonic())
            while self._slowest() < due - self._lead_seconds and not self._over.wait(0.05):
                pass
            if not self._over.is_set():
                step(number, self._plan.dice(stream, number))
        except BaseException:
            self._over.set()
            raise
        finally:
            with self._lock:
                self._behind[stream].remove(due)

    def _slowest(self) -> float:
        with self._lock:
            return min(due for steps in list(self._behind.values()) for due in steps)
