"""Kills actors and processes. Most kills lie in wait for a moment of a send."""

import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from vettai.payouts.wallets import LEASE_SECONDS
from vettai.sandbox.drill.launcher import Started
from vettai.sandbox.drill.plan import Moment, Plan
from vettai.sandbox.drill.seats import Seat

_AIMED_SHARE = 0.7
_FREEZE_SECONDS = LEASE_SECONDS + 1.5
_WAKING_SECONDS = 1


class Scene(NamedTuple):
    """Who is in the middle of a moment."""

    seat: Seat
    actors: Sequence[str]


Strike = Callable[[Scene], bool]
"""Says whether it hit anything."""


class Killer:
    """The first seat's process is never killed, only frozen, so that its memory can show a trend."""

    def __init__(self, plan: Plan, over: threading.Event) -> None:
        self.seats: list[Seat] = []
        self.counts = Counter[str]()
        self.moments = Counter[str]()
        self.stopped: dict[str, float] = {}
        """By process id, when it was killed or frozen."""
        self.frozen: list[tuple[float, float]] = []
        self._plan = plan
        self._over = over
        self._traps: defaultdict[Moment, list[tuple[Strike, Future[bool]]]] = defaultdict(list)
        self._lock = threading.Lock()
        self._thaws: list[threading.Timer] = []

    def reached(self, moment: Moment, scene: Scene) -> None:
        """The proxies call this, and hold up their message until it returns."""
        with self._lock:
            if not self._traps[moment]:
                return
            strike, sprung = self._traps[moment].pop(0)
        hit = False
        try:
            hit = strike(scene)
        finally:
            sprung.set_result(hit)

    def kill_actor(self, _number: int, dice: random.Random) -> None:
        crash = dice.random() < 0.5

        def strike(scene: Scene) -> bool:
            return scene.seat.kill_actor(dice.choice(scene.actors), crash=crash)

        wait_seconds = 1.5 if dice.random() < _AIMED_SHARE else 0
        self._hunt("crashed" if crash else "cancelled", strike, wait_seconds, dice)

    def kill_process(self, number: int, dice: random.Random) -> None:
        def strike(scene: Scene) -> bool:
            return scene.seat is not self.seats[0] and self._note_stopped(scene.seat.kill())

        # Each that hits a leader stops its wallets for a lease, so aiming them all would leave no time to pay.
        self._hunt("sigkilled", strike, 0 if number % 2 else 2, dice)

    def freeze_process(self, _number: int, dice: random.Random) -> None:
        def strike(scene: Scene) -> bool:
            if was := scene.seat.freeze():
                self.frozen.append((time.monotonic(), time.monotonic() + _FREEZE_SECONDS))
                self._thaws.append(thaw := threading.Timer(_FREEZE_SECONDS, partial(self._thaw, scene.seat, was)))
                thaw.start()
            return self._note_stopped(was)

        self._hunt("frozen", strike, 2.5, dice)

    def wait_for_thaws(self) -> None:
        """And then for the last to wake to do whatever harm it was about to."""
        for thaw in self._thaws:
            thaw.join()
        for _, ended in self.frozen[-1:]:
            time.sleep(max(ended + _WAKING_SECONDS - time.monotonic(), 0))

    def _thaw(self, seat: Seat, was: Started) -> None:
        del self.stopped[was.process_id]
        seat.thaw(was)

    def _note_stopped(self, was: Started | None) -> bool:
        if was:
            self.stopped[was.process_id] = time.monotonic()
        return was is not None

    def _hunt(self, kind: str, strike: Strike, wait_seconds: float, dice: random.Random) -> None:
        """Strike at a moment if one comes in time, and else at anyone, wherever they are."""
        moment, deadline = dice.choice(list(self._plan.moments)), time.monotonic() + wait_seconds
        while (left := deadline - time.monotonic()) > 0:
            if self._ambush(moment, strike, left):
                self._count(kind, moment)
                return
        while not self._over.is_set():
            seat = dice.choice(self.seats)
            if (started := seat.started) and strike(Scene(seat, started.actors)):
                self._count(kind, None)
                return
            time.sleep(0.02)

    def _ambush(self, moment: Moment, strike: Strike, seconds: float) -> bool:
        sprung = Future[bool]()
        with self._lock:
            self._traps[moment].append((strike, sprung))
        with suppress(TimeoutError):
            return sprung.result(seconds)
        with self._lock, suppress(ValueError):
            self._traps[moment].remove((strike, sprung))
            return False
        return sprung.result()

    def _count(self, kind: str, moment: Moment | None) -> None:
        with self._lock:
            self.counts[kind] += 1
            if moment:
                self.moments[moment.value] += 1
