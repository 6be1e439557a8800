"""A place for one service process. Whenever that dies, another takes the seat, as under systemd."""

import itertools
import multiprocessing
import os
import queue
import signal
import subprocess
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Self

from vettai.sandbox.drill import launcher
from vettai.sandbox.drill.launcher import Done, Order, Recovery, Started
from vettai.sandbox.processes import free_port

_ANSWER_SECONDS = 2

# Forked from a process that has done the imports, so that hundreds of restarts cost little.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([launcher.__name__])


class Seat:
    def __init__(self, directory: Path, name: str, plant: str | None) -> None:
        self.port = free_port()
        self.config = directory / f"{name}.toml"
        self.log = directory / f"{name}.log"
        self.started: Started | None = None
        """None while the process is starting, frozen or dead."""
        self.recoveries: list[Recovery] = []
        self.exits: list[int | None] = []
        """The statuses of processes that ended by themselves."""
        self._plant = plant
        self._process: BaseProcess
        self._pipe: Connection[Any, Any]
        self._answers: dict[int, queue.SimpleQueue[bool]] = {}
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._spawn()
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()
            self._process.kill()
        self._keeper.join()

    def kill_actor(self, actor: str, *, crash: bool) -> bool:
        """Whether the process confirmed it."""
        number = next(self._numbers)
        answer = self._answers[number] = queue.SimpleQueue()
        try:
            with self._lock:
                if not self.started:
                    return False
                self._pipe.send(Order(number, actor, crash))
            return answer.get(timeout=_ANSWER_SECONDS)
        except (OSError, queue.Empty):
            return False
        finally:
            del self._answers[number]

    def kill(self) -> Started | None:
        """SIGKILL the process, if it is up, and say which it was."""
        with self._lock:
            was, self.started = self.started, None
            if was:
                self._process.kill()
            return was

    def freeze(self) -> Started | None:
        with self._lock:
            was, self.started = self.started, None
            if was:
                self._signal(signal.SIGSTOP)
            return was

    def thaw(self, was: Started) -> None:
        with self._lock:
            self._signal(signal.SIGCONT)
            self.started = was

    def resident_megabytes(self) -> float | None:
        command = ["ps", "-o", "rss=", "-p", str(self._process.pid)]
        with suppress(OSError, ValueError):
            return int(subprocess.run(command, capture_output=True).stdout) / 1024
        return None

    def _signal(self, number: signal.Signals) -> None:
        if self._process.pid and self._process.is_alive():
            os.kill(self._process.pid, number)

    def _spawn(self) -> None:
        self._pipe, theirs = _CONTEXT.Pipe()
        with theirs:
            self._process = _CONTEXT.Process(target=launcher.launch, args=(self.config, self.log, self._plant, theirs))
            self._process.start()

    def _keep(self) -> None:
        while True:
            with suppress(EOFError, OSError):
                while True:
                    self._hear(self._pipe.recv())
            self._process.join()
            for answer in list(self._answers.values()):
                answer.put(False)
            with self._lock:
                self.started = None
                self._pipe.close()
                if self._process.exitcode != -signal.SIGKILL:
                    self.exits.append(self._process.exitcode)
                if self._closed.is_set():
                    return
                self._spawn()

    def _hear(self, message: Started | Done | Recovery) -> None:
        if isinstance(message, Started):
            self.started = message
        elif isinstance(message, Recovery):
            self.recoveries.append(message)
        elif answer := self._answers.get(message.number):
            answer.put(message.killed)
