"""Reading the event feed. `Tx.emit` writes it."""

from datetime import datetime
from typing import NamedTuple

from typing_extensions import TypedDict

from vettai.db.transaction import Tx


class Event(NamedTuple):
    id: int
    type: str
    at: datetime
    data: dict[str, object]


class EventView(TypedDict):
    id: str
    type: str
    at: datetime
    data: dict[str, object]


def event_view(event: Event) -> EventView:
    return {"id": str(event.id), "type": event.type, "at": event.at, "data": event.data}


async def events_after(tx: Tx, cursor: int, limit: int) -> list[Event]:
    query = "SELECT id, type, at, data FROM events WHERE id > $1 ORDER BY id LIMIT $2"
    return [Event(*row) for row in await tx.fetch(query, cursor, limit)]


async def events_about(tx: Tx, subject: str) -> list[Event]:
    query = "SELECT id, type, at, data FROM events WHERE subject = $1 ORDER BY id"
    return [Event(*row) for row in await tx.fetch(query, subject)]


async def last_event_id(tx: Tx) -> int:
    """Return the id of the newest event, or 0 if there is none."""
    return int(await tx.fetchval("SELECT coalesce(max(id), 0) FROM events"))


async def skip_event_ids(tx: Tx, count: int) -> None:
    query = "SELECT setval(s, nextval(s) + $1) FROM pg_get_serial_sequence('events', 'id') s"
    await tx.execute(query, count)
