"""What an actor tells its supervisor about one run of itself."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar

import trio

from vettai.db import DatabaseUnavailable
from vettai.logs import log


class Life:
    def __init__(self, *, booting: bool) -> None:
        self.booting = booting
        """This is the process's start, at which a refusal stops it."""
        self.is_ready = trio.Event()
        self.progressed = False
        self.beat_at = trio.current_time()

    def ready(self) -> None:
        """The next actor may start."""
        self.is_ready.set()

    def beat(self) -> None:
        """Not hung. Every wait on a mailbox or a reply says this by itself."""
        self.beat_at = trio.current_time()

    def progress(self) -> None:
        """A whole round of work went well, so earlier crashes are forgiven."""
        self.progressed = True
        self.beat()


Actor = Callable[[Life], Awaitable[None]]

current_life: ContextVar[Life | None] = ContextVar("current_life", default=None)


def heartbeat() -> None:
    if life := current_life.get():
        life.beat()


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
        await trio.sleep(min(0.025 * 2 ** min(self.failures, 8), 1))
        heartbeat()

    def end(self) -> None:
        if self.cause:
            log.info("actor.resumed")
        self.cause, self.failures = None, 0
