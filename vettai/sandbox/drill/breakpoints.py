"""Runs an action while a service process is held at a kill point."""

import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from vettai.sandbox.drill.instances import Instance
from vettai.sandbox.drill.plan import KillPoint


class Target(NamedTuple):
    """An instance, and those of its actors among which a kill chooses."""

    instance: Instance
    actors: list[str]


Action = Callable[[Target], bool]
"""Returns whether it did what it was meant to."""


class Breakpoints:
    def __init__(self) -> None:
        self._waiting: defaultdict[KillPoint, list[tuple[Action, Future[bool]]]] = defaultdict(list)
        self._lock = threading.Lock()

    def add(self, point: KillPoint, action: Action) -> Future[bool]:
        """Run `action` once, when a process next reaches `point`. Cancel the future to withdraw it."""
        outcome = Future[bool]()
        with self._lock:
            self._waiting[point].append((action, outcome))
        return outcome

    def reached(self, point: KillPoint, target: Target) -> None:
        """Run the oldest action that waits for `point`. The calling proxy holds its message until this returns."""
        with self._lock:
            while True:
                if not self._waiting[point]:
                    return
                action, outcome = self._waiting[point].pop(0)
                if outcome.set_running_or_notify_cancel():
                    break
        try:
            outcome.set_result(action(target))
        except Exception as error:
            outcome.set_exception(error)
