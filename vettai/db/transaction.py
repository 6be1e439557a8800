"""What storage code sees of the database: one open transaction."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import asyncpg
import orjson

Row = asyncpg.Record
Clock = Callable[[], datetime]

# Held from the numbering of a transaction's events until its commit. So ids become visible in
# order, and a reader's cursor can never pass one that commits late. It is the last lock taken.
_APPEND_EVENTS = """
    WITH turn AS (SELECT pg_advisory_xact_lock(8789, 2))
    INSERT INTO events (type, subject, data)
    SELECT type, subject, data::json FROM turn, unnest($1::text[], $2::text[], $3::text[]) e(type, subject, data)
"""


def utc_now() -> datetime:
    return datetime.now(UTC)


class Tx:
    """Storage functions take this first. They run on the asyncio side, so they await nothing but it.

    A function is run again after a deadlock or a long wait for a lock: it must have no effect outside its transaction.
    """

    def __init__(self, connection: Any, clock: Clock) -> None:
        self._connection = connection
        self._events: list[tuple[str, str, str]] = []
        self.now = clock
        self.topics: set[str] = set()
        self.logs: list[tuple[str, str, dict[str, Any]]] = []

    async def fetch(self, query: str, *args: object) -> list[Row]:
        rows: list[Row] = await self._connection.fetch(query, *args)
        return rows

    async def fetchrow(self, query: str, *args: object) -> Row | None:
        row: Row | None = await self._connection.fetchrow(query, *args)
        return row

    async def fetchval(self, query: str, *args: object) -> Any:
        return await self._connection.fetchval(query, *args)

    async def execute(self, query: str, *args: object) -> int:
        """Run a statement, and return how many rows it touched."""
        count = (await self._connection.execute(query, *args)).rpartition(" ")[2]
        return int(count) if count.isdecimal() else 0

    def emit(self, event_type: str, subject: str, data: object) -> None:
        """Add an event about `subject` to the feed, if this transaction commits."""
        self._events.append((event_type, subject, orjson.dumps(data).decode()))
        self.topics.add("events")

    def ring(self, topic: str) -> None:
        """Wake the topic's subscribers, in every process, if this transaction commits."""
        self.topics.add(topic)

    def log(self, level: str, event: str, **fields: Any) -> None:
        """Write a log line, if this transaction commits."""
        self.logs.append((level, event, fields))

    async def append_events(self) -> None:
        if self._events:
            await self.execute(_APPEND_EVENTS, *columns(self._events, 3))
            self._events.clear()


def columns(rows: Iterable[Sequence[Any]], width: int) -> list[Sequence[Any]]:
    """Rows turned into one array per column, for `unnest`."""
    return list(zip(*rows, strict=True)) or [()] * width
