"""The service as the drill runs it: unchanged, beside a task that takes orders to kill its actors."""

import os
import pkgutil
import signal
import sys
import time
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import trio

from supervisors.service import run_service
from supervisors.supervisor import Supervisor
from vettai.config import Config, load_config
from vettai.logs import configure_logs

# Many more, and the supervisor would give up, as it is meant to.
_KILLS_WITHOUT_PROGRESS_MAX = 3


class Started(NamedTuple):
    process_id: str
    actors: list[str]


class Order(NamedTuple):
    number: int
    actor: str
    crash: bool


class Done(NamedTuple):
    number: int
    killed: bool


class Recovery(NamedTuple):
    """From a kill until the work went on, by the monotonic clock, which processes share."""

    subject: str
    began: float
    ended: float


def launch(config_path: Path, log_path: Path, plant: str | None, pipe: "Connection[Any, Any]") -> None:
    # Ctrl-C is for the drill, which stops its processes in order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with log_path.open("a") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    if plant:
        pkgutil.resolve_name(plant)()
    config = load_config(config_path)
    configure_logs(config.log.level)
    trio.run(_serve, config, pipe)


async def _serve(config: Config, pipe: "Connection[Any, Any]") -> None:
    async with trio.open_nursery() as nursery:
        running = await nursery.start(run_service, config, str(config.database_url))
        killer = _Killer(running.supervisor, pipe)
        pipe.send(Started(running.db.process_id, list(killer.statistics())))
        while True:
            await trio.lowlevel.wait_readable(pipe.fileno())
            try:
                order: Order = pipe.recv()
            except (EOFError, OSError):
                os._exit(0)  # The drill is gone.
            pipe.send(Done(order.number, killer.kill(order, nursery)))


class _Killer:
    def __init__(self, supervisor: Supervisor, pipe: "Connection[Any, Any]") -> None:
        self._supervisor = supervisor
        self._pipe = pipe
        self._in_a_row = Counter[str]()
        self._lives_ended = Counter[str]()

    def statistics(self) -> dict[str, dict[str, Any]]:
        return {actor["name"]: actor for actor in self._supervisor.statistics()}

    def kill(self, order: Order, nursery: trio.Nursery) -> bool:
        name = order.actor
        actor = self.statistics()[name]
        if actor["state"] != "running" or actor["restarts"] < self._lives_ended[name]:
            return False
        if actor["working"]:
            self._in_a_row[name] = 0
        if self._in_a_row[name] >= _KILLS_WITHOUT_PROGRESS_MAX:
            return False
        self._in_a_row[name] += 1
        self._lives_ended[name] = actor["restarts"] + 1
        self._supervisor.kill(name, crash=order.crash)
        nursery.start_soon(self._time_recovery, name, self._lives_ended[name], time.monotonic())
        return True

    async def _time_recovery(self, name: str, life: int, began: float) -> None:
        """Of several kills in a row, the last is timed."""
        while self._lives_ended[name] == life:
            await trio.sleep(0.02)
            actor = self.statistics()[name]
            # A node actor that nobody asks anything has no round of work to finish.
            idle = name.startswith("node:") and actor["state"] == "running" and not actor["mailbox"]
            if actor["restarts"] >= life and (actor["working"] or idle):
                self._pipe.send(Recovery(name, began, time.monotonic()))
                return
