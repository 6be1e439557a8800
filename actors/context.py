"""How one run of an actor reports to its supervisor, and waits out an outage."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar

import trio

from vettai.db import DatabaseUnavailable
from vettai.logs import log

_BACKOFF_SECONDS_MAX = 1


class ActorContext:
    def __init__(self, *, booting: bool) -> None:
        self.booting = booting
        """This is the process's start, at which a refusal stops it."""
        self.is_ready = trio.Event()
        self.progressed = False
        self.beat_at = trio.current_time()

    def ready(self) -> None:
        """Let the next actor start."""
        self.is_ready.set()

    def beat(self) -> None:
        """Show that the actor is not hung. Every wait on a mailbox or a reply does this by itself."""
        self.beat_at = trio.current_time()

    def progress(self) -> None:
        """Report a whole round of work, which resets the restart budget."""
        self.progressed = True
        self.beat()


Actor = Callable[[ActorContext], Awaitable[None]]

current_context: ContextVar[ActorContext | None] = ContextVar("current_context", default=None)


def heartbeat() -> None:
    if context := current_context.get():
        context.beat()


class Outage:
    """Waits out a node or a database that is down: logs each new cause once, and backs off."""

    def __init__(self) -> None:
        self.cause: str | None = None
        self.failures = 0

    async def wait(self, error: BaseException) -> None:
        cause = f"the database: {error.cause!r}" if isinstance(error, DatabaseUnavailable) else str(error)
        if cause != self.cause:
            log.warning("actor.waiting", cause=cause)
        self.cause = cause
        self.failures += 1
        await trio.sleep(min(0.025 * 2 ** min(self.failures, 8), _BACKOFF_SECONDS_MAX))
        heartbeat()

    def end(self) -> None:
        if self.cause:
            log.info("actor.resumed")
        self.cause, self.failures = None, 0
