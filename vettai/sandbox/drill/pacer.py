"""Spreads the requests and the kills evenly over a drill's length."""

import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from vettai.sandbox.drill.plan import Plan

Step = Callable[[int, random.Random], None]


class Pacer:
    """Runs streams of steps in threads. No stream gets far ahead of the slowest, so kills always find work."""

    def __init__(self, plan: Plan, stop: threading.Event) -> None:
        self._stop = stop
        self._plan = plan
        self._lead_seconds = max(3, plan.seconds / 50)
        self._started = time.monotonic()
        self._pending: dict[str, set[float]] = {}
        """By stream, the times at which its waiting and running steps were due."""
        self._lock = threading.Lock()
        self._pools: list[ThreadPoolExecutor] = []
        self._steps: list[Future[None]] = []

    def add(self, stream: str, count: int, step: Step, *, threads: int) -> None:
        """Schedule `count` calls of `step(number, rng)`, and return at once."""
        self._pools.append(pool := ThreadPoolExecutor(threads, stream))
        self._pending[stream] = set()
        for number in range(count):
            due = (number + 0.5) / count * self._plan.seconds
            self._steps.append(pool.submit(self._run_when_due, stream, number, due, step))

    def finished(self) -> bool:
        """Whether every step has run, or the drill was stopped. Raises whatever a step raised."""
        while self._steps and self._steps[-1].done():
            self._steps.pop().result()
        return not self._steps or self._stop.is_set()

    def close(self) -> None:
        self._stop.set()
        for pool in self._pools:
            pool.shutdown()
        self.finished()

    def _run_when_due(self, stream: str, number: int, due: float, step: Step) -> None:
        with self._lock:
            self._pending[stream].add(due)
        try:
            self._stop.wait(self._started + due - time.monotonic())
            while self._earliest_pending() < due - self._lead_seconds and not self._stop.wait(0.05):
                pass
            if not self._stop.is_set():
                step(number, self._plan.rng(stream, number))
        except BaseException:
            self._stop.set()
            raise
        finally:
            with self._lock:
                self._pending[stream].remove(due)

    def _earliest_pending(self) -> float:
        with self._lock:
            return min(due for steps in list(self._pending.values()) for due in steps)
