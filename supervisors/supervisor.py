"""Starts actors in order, restarts each alone, and stops them in reverse."""

import os
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple, cast

import structlog
import trio

from actors.context import Actor, ActorContext, current_context
from vettai.api.services import ActorState, ActorView
from vettai.errors import Refusal, leaves
from vettai.logs import log


class Child(NamedTuple):
    name: str
    run: Actor
    mailbox: Sized = ()


@dataclass(frozen=True)
class RestartPolicy:
    restarts_max: int = 10
    """In a row, with no progress between them."""
    backoff_seconds_min: float = 0.05
    backoff_seconds_max: float = 5
    hang_seconds: float = 60
    stop_seconds: float = 25


class GaveUp(Refusal):
    """An actor kept crashing. The process exits, and leaves the rest to its own supervisor."""


class Killed(Exception):
    """Raised inside an actor that was asked to crash."""


def _abort() -> None:
    # Trio cannot end a shielded task. Recovery survives SIGKILL, so this loses nothing.
    os._exit(70)


class _Keeper:
    """Keeps one child alive."""

    def __init__(self, child: Child, policy: RestartPolicy, abort: Callable[[], None]) -> None:
        self.child = child
        self.state: ActorState = "starting"
        self.restarts = 0
        self.last_error: str | None = None
        self.context = ActorContext(booting=True)
        self._policy = policy
        self._abort = abort
        self._keeping = trio.CancelScope(shield=True)
        self._stopped = trio.Event()
        self._end_now = trio.Event()
        self._crash = False

    async def keep(self, failed: Callable[[BaseException], None]) -> None:
        """Run the child until `stop`. A cancellation from outside does not end it, so children stop in order."""
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(actor=self.child.name)
        try:
            with self._keeping:
                await self._restart_for_ever()
        except Exception as error:
            failed(error)
        finally:
            self.state = "stopped"
            self._stopped.set()

    async def _restart_for_ever(self) -> None:
        in_a_row = 0
        while True:
            error = await self._run_once()
            if error and self.context.booting and not self.context.is_ready.is_set():
                raise error
            self.last_error = repr(error) if error else "it stopped"
            in_a_row = 1 if self.context.progressed else in_a_row + 1
            log.error("actor.crashed", in_a_row=in_a_row, exc_info=error)
            if in_a_row > self._policy.restarts_max:
                raise GaveUp(f"{self.child.name} crashed {in_a_row} times in a row: {self.last_error}")
            self.state = "restarting"
            backoff = self._policy.backoff_seconds_min * 2 ** (in_a_row - 1)
            await trio.sleep(min(backoff, self._policy.backoff_seconds_max))
            self.restarts += 1
            self.context, self._end_now = ActorContext(booting=False), trio.Event()

    async def _run_once(self) -> Exception | None:
        current_context.set(self.context)
        self.state = "running"
        ended = trio.Event()
        errors: list[Exception] = []
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._watch, nursery.cancel_scope, ended)
                try:
                    await self.child.run(self.context)
                finally:
                    ended.set()
                    nursery.cancel_scope.cancel()
        except* Exception as group:
            errors = cast(list[Exception], leaves(group))
        return ExceptionGroup(self.child.name, errors) if len(errors) > 1 else next(iter(errors), None)

    async def _watch(self, scope: trio.CancelScope, ended: trio.Event) -> None:
        try:
            while not self._end_now.is_set():
                if trio.current_time() - self.context.beat_at >= self._policy.hang_seconds:
                    raise TimeoutError(f"hung for {self._policy.hang_seconds:g} s")
                with trio.move_on_at(self.context.beat_at + self._policy.hang_seconds):
                    await self._end_now.wait()
            if self._crash:
                raise Killed
        finally:
            scope.cancel()
            with trio.move_on_after(self._policy.stop_seconds, shield=True):
                await ended.wait()
            if not ended.is_set():
                log.critical("actor.stuck")
                self._abort()

    def kill(self, *, crash: bool) -> None:
        self._crash = crash
        self._end_now.set()

    async def stop(self) -> None:
        self._keeping.cancel()
        await self._stopped.wait()


class Supervisor:
    def __init__(self, policy: RestartPolicy | None = None, abort: Callable[[], None] = _abort) -> None:
        self._policy = policy or RestartPolicy()
        self._abort = abort
        self._keepers: dict[str, _Keeper] = {}

    async def run(
        self, children: Sequence[Child], task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
    ) -> None:
        """Run until cancelled. Raises `GaveUp`, or whatever kept a child from starting."""
        failures: list[BaseException] = []
        running = trio.CancelScope()

        def failed(error: BaseException) -> None:
            failures.append(error)
            running.cancel()

        async with trio.open_nursery() as nursery:
            try:
                with running:
                    for child in children:
                        keeper = self._keepers[child.name] = _Keeper(child, self._policy, self._abort)
                        nursery.start_soon(keeper.keep, failed, name=child.name)
                        await keeper.context.is_ready.wait()
                    task_status.started()
                    await trio.sleep_forever()
            finally:
                with trio.CancelScope(shield=True):
                    for keeper in reversed(self._keepers.values()):
                        await keeper.stop()
        raise failures[0]

    def kill(self, name: str, *, crash: bool = False) -> None:
        """End an actor at whatever it awaits, as a cancellation or as a crash. It is restarted."""
        self._keepers[name].kill(crash=crash)

    def statistics(self) -> list[ActorView]:
        return [
            {
                "name": name,
                "state": keeper.state,
                "restarts": keeper.restarts,
                "working": keeper.state == "running" and keeper.context.progressed,
                "mailbox": len(keeper.child.mailbox),
                "lastError": keeper.last_error,
            }
            for name, keeper in self._keepers.items()
        ]
