"""Kills actors, and kills or freezes processes. Most kills wait for a kill point."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import wait
from functools import partial

from vettai.sandbox.drill.breakpoints import Action, Target
from vettai.sandbox.drill.environment import Environment
from vettai.sandbox.drill.instances import Instance
from vettai.sandbox.drill.launcher import ProcessInfo
from vettai.sandbox.drill.plan import KillPoint
from vettai.wallets.leases import LEASE_SECONDS

_AIMED_SHARE = 0.7
_FREEZE_SECONDS = LEASE_SECONDS + 1.5
_WAKING_SECONDS = 1


class Killer:
    """The first instance's process is never killed, only frozen, so that its memory can show a trend."""

    def __init__(self, env: Environment) -> None:
        self.by_kind = Counter[str]()
        self.by_point = Counter[str]()
        self.stopped_at: dict[str, float] = {}
        """By process id, when it was killed or frozen."""
        self.freezes: list[tuple[float, float]] = []
        """When each began and ended."""
        self._env = env
        self._lock = threading.Lock()
        self._thaws: list[threading.Timer] = []

    def kill_actor(self, _number: int, rng: random.Random) -> None:
        crash = rng.random() < 0.5

        def kill(target: Target) -> bool:
            return target.instance.kill_actor(rng.choice(target.actors), crash=crash)

        wait_seconds = 1.5 if rng.random() < _AIMED_SHARE else 0
        self._kill_once("crashed" if crash else "cancelled", kill, wait_seconds, rng)

    def kill_process(self, number: int, rng: random.Random) -> None:
        def kill(target: Target) -> bool:
            return target.instance is not self._env.instances[0] and self._note_stopped(target.instance.kill())

        # A kill point always finds a leader, whose wallets then wait out a lease. Only half aim, to leave time to pay.
        self._kill_once("sigkilled", kill, 0 if number % 2 else 2, rng)

    def freeze_process(self, _number: int, rng: random.Random) -> None:
        def freeze(target: Target) -> bool:
            if process := target.instance.freeze():
                self.freezes.append((time.monotonic(), time.monotonic() + _FREEZE_SECONDS))
                thaw = threading.Timer(_FREEZE_SECONDS, partial(self._thaw, target.instance, process))
                self._thaws.append(thaw)
                thaw.start()
            return self._note_stopped(process)

        self._kill_once("frozen", freeze, 2.5, rng)

    def wait_for_thaws(self) -> None:
        """Return once every frozen process has been woken, and has had time to finish what it was doing."""
        for thaw in self._thaws:
            thaw.join()
        for _, ended in self.freezes[-1:]:
            time.sleep(max(ended + _WAKING_SECONDS - time.monotonic(), 0))

    def _thaw(self, instance: Instance, process: ProcessInfo) -> None:
        del self.stopped_at[process.process_id]
        instance.thaw(process)

    def _note_stopped(self, process: ProcessInfo | None) -> bool:
        if process:
            self.stopped_at[process.process_id] = time.monotonic()
        return process is not None

    def _kill_once(self, kind: str, kill: Action, wait_seconds: float, rng: random.Random) -> None:
        """Kill at a random kill point if one is reached within `wait_seconds`, and otherwise in a random instance."""
        point, deadline = rng.choice(list(KillPoint)), time.monotonic() + wait_seconds
        while (left := deadline - time.monotonic()) > 0:
            outcome = self._env.breakpoints.add(point, kill)
            wait([outcome], left)
            if not outcome.cancel() and outcome.result():
                self._count(kind, point)
                return
        while not self._env.stop.is_set():
            instance = rng.choice(self._env.instances)
            if (process := instance.process_info) and kill(Target(instance, process.actors)):
                self._count(kind, None)
                return
            time.sleep(0.02)

    def _count(self, kind: str, point: KillPoint | None) -> None:
        with self._lock:
            self.by_kind[kind] += 1
            if point:
                self.by_point[point.value] += 1
