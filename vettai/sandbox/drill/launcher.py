"""Runs in each service process: the unchanged service, and a task that kills its actors when the drill asks."""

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

from supervisors.service import run_service, tune_collector
from supervisors.supervisor import Supervisor
from vettai.api.services import ActorView
from vettai.config import Config, load_config
from vettai.logs import configure_logs

# Stays within the supervisor's restart budget, past which the process exits.
_KILLS_WITHOUT_PROGRESS_MAX = 3


class ProcessInfo(NamedTuple):
    process_id: str
    actors: list[str]


class KillRequest(NamedTuple):
    number: int
    actor: str
    crash: bool


class KillReply(NamedTuple):
    number: int
    killed: bool


class Recovery(NamedTuple):
    """The time from a kill until work went on. Both ends are on the monotonic clock, which processes share."""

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
    tune_collector()
    trio.run(_serve, config, pipe)


async def _serve(config: Config, pipe: "Connection[Any, Any]") -> None:
    async with trio.open_nursery() as nursery:
        running = await nursery.start(run_service, config, str(config.database_url))
        killer = _ActorKiller(running.supervisor, pipe)
        pipe.send(ProcessInfo(running.db.process_id, list(killer.statistics())))
        while True:
            await trio.lowlevel.wait_readable(pipe.fileno())
            try:
                request: KillRequest = pipe.recv()
            except (EOFError, OSError):
                os._exit(0)  # The drill is gone.
            pipe.send(KillReply(request.number, killer.kill(request, nursery)))


class _ActorKiller:
    def __init__(self, supervisor: Supervisor, pipe: "Connection[Any, Any]") -> None:
        self._supervisor = supervisor
        self._pipe = pipe
        self._in_a_row = Counter[str]()
        self._restarts_due = Counter[str]()

    def statistics(self) -> dict[str, ActorView]:
        return {actor["name"]: actor for actor in self._supervisor.statistics()}

    def kill(self, request: KillRequest, nursery: trio.Nursery) -> bool:
        name = request.actor
        actor = self.statistics()[name]
        if actor["state"] != "running" or actor["restarts"] < self._restarts_due[name]:
            return False
        if actor["working"]:
            self._in_a_row[name] = 0
        if self._in_a_row[name] >= _KILLS_WITHOUT_PROGRESS_MAX:
            return False
        self._in_a_row[name] += 1
        self._restarts_due[name] = actor["restarts"] + 1
        self._supervisor.kill(name, crash=request.crash)
        nursery.start_soon(self._time_recovery, name, self._restarts_due[name], time.monotonic())
        return True

    async def _time_recovery(self, name: str, restarts: int, began: float) -> None:
        """Send a `Recovery` once the actor works again, unless it is killed again first."""
        while self._restarts_due[name] == restarts:
            await trio.sleep(0.02)
            actor = self.statistics()[name]
            # A node actor that nobody asks anything has no round of work to finish.
            idle = name.startswith("node:") and actor["state"] == "running" and not actor["mailbox"]
            if actor["restarts"] >= restarts and (actor["working"] or idle):
                self._pipe.send(Recovery(name, began, time.monotonic()))
                return
