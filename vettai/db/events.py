"""Reading the event feed. `Tx.emit` writes it."""

from datetime import datetime
from typing import Any, NamedTuple

from vettai.db.transaction import Tx


class Event(NamedTuple):
    id: int
    type: str
    at: datetime
    data: dict[str, Any]


def event_view(event: Event) -> dict[str, Any]:
    return event._asdict() | {"id": str(event.id)}


async def events_after(tx: Tx, cursor: int, limit: int) -> list[Event]:
    query = "SELECT id, type, at, data FROM events WHERE id > $1 ORDER BY id LIMIT $2"
    return [Event(*row) for row in await tx.fetch(query, cursor, limit)]


async def events_about(tx: Tx, subject: str) -> list[Event]:
    query = "SELECT id, type, at, data FROM events WHERE subject = $1 ORDER BY id"
    return [Event(*row) for row in await tx.fetch(query, subject)]


async def skip_event_ids(tx: Tx, count: int) -> None:
    query = "SELECT setval(s, nextval(s) + $1) FROM pg_get_serial_sequence('events', 'id') s"
    await tx.execute(query, count)
