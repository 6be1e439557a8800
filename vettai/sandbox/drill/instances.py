"""One instance of the service. Whenever its process dies, a new one is started, as under systemd."""

import itertools
import multiprocessing
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Self

from vettai.sandbox.drill import launcher
from vettai.sandbox.drill.launcher import KillReply, KillRequest, ProcessInfo, Recovery
from vettai.sandbox.processes import free_port

_REPLY_SECONDS_MAX = 60

# Forked from a process that has done the imports, so that hundreds of restarts cost little.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([launcher.__name__])


class Instance:
    def __init__(self, directory: Path, name: str, plant: str | None) -> None:
        self.port = free_port()
        self.config = directory / f"{name}.toml"
        self.log = directory / f"{name}.log"
        self.process_info: ProcessInfo | None = None
        """None while the process is starting, frozen or dead."""
        self.recoveries: list[Recovery] = []
        self.exits: list[int | None] = []
        """The statuses of processes that ended by themselves."""
        self._plant = plant
        self._process: BaseProcess
        self._pipe: Connection[Any, Any]
        self._replies: dict[int, queue.SimpleQueue[bool]] = {}
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._may_start = threading.Lock()
        self._exited = threading.Event()
        self._restarter = threading.Thread(target=self._restart_on_exit, daemon=True)

    def __enter__(self) -> Self:
        self._spawn()
        self._restarter.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()
            self._process.kill()
        self._restarter.join()

    def kill_actor(self, actor: str, *, crash: bool) -> bool:
        """Ask the process to kill an actor. Returns False if it declined, or died or was frozen before replying."""
        number = next(self._numbers)
        reply = self._replies[number] = queue.SimpleQueue()
        try:
            with self._lock:
                if not self.process_info:
                    return False
                self._pipe.send(KillRequest(number, actor, crash))
            return reply.get(timeout=_REPLY_SECONDS_MAX)
        except (OSError, queue.Empty):
            return False
        finally:
            del self._replies[number]

    def kill(self) -> ProcessInfo | None:
        """SIGKILL the process and return what it was, or None if it was not running."""
        with self._lock:
            was, self.process_info = self.process_info, None
            if was:
                self._process.kill()
            return was

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """SIGKILL the process, and start no other for the length of the block."""
        with self._may_start:
            self._process.kill()
            self._exited.wait()
            yield

    def freeze(self) -> ProcessInfo | None:
        """SIGSTOP the process and return what `thaw` needs, or None if it was not running."""
        with self._lock:
            was, self.process_info = self.process_info, None
            if was:
                self._signal(signal.SIGSTOP)
                self._abandon_requests()
            return was

    def thaw(self, was: ProcessInfo) -> None:
        with self._lock:
            self._signal(signal.SIGCONT)
            self.process_info = was

    def resident_megabytes(self) -> float | None:
        command = ["ps", "-o", "rss=", "-p", str(self._process.pid)]
        with suppress(OSError, ValueError):
            return int(subprocess.run(command, capture_output=True).stdout) / 1024
        return None

    def _abandon_requests(self) -> None:
        for reply in list(self._replies.values()):
            reply.put(False)

    def _signal(self, number: signal.Signals) -> None:
        if self._process.pid and self._process.is_alive():
            os.kill(self._process.pid, number)

    def _spawn(self) -> None:
        self._exited.clear()
        self._pipe, theirs = _CONTEXT.Pipe()
        with theirs:
            self._process = _CONTEXT.Process(target=launcher.launch, args=(self.config, self.log, self._plant, theirs))
            self._process.start()

    def _restart_on_exit(self) -> None:
        while True:
            with suppress(EOFError, OSError):
                while True:
                    self._receive(self._pipe.recv())
            self._process.join()
            with self._lock:
                self.process_info = None
                self._abandon_requests()
                self._pipe.close()
                if self._process.exitcode != -signal.SIGKILL:
                    self.exits.append(self._process.exitcode)
                self._exited.set()
            with self._may_start, self._lock:
                if self._closed.is_set():
                    return
                self._spawn()

    def _receive(self, message: ProcessInfo | KillReply | Recovery) -> None:
        if isinstance(message, ProcessInfo):
            self.process_info = message
        elif isinstance(message, Recovery):
            self.recoveries.append(message)
        elif reply := self._replies.get(message.number):
            reply.put(message.killed)
