"""Conditions that need a person. Each is announced once, and stays listed until it ends."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from vettai.db.transaction import Tx


class Alert(NamedTuple):
    kind: str
    subject: str
    message: str
    since: datetime


async def set_alert(tx: Tx, kind: str, subject: str, message: str | None) -> None:
    """Raise or reword an alert, or end it when there is no message."""
    data = {"kind": kind, "subject": subject, "message": message}
    if message is None:
        if await tx.execute("DELETE FROM alerts WHERE kind = $1 AND subject = $2", kind, subject):
            tx.emit("alert.cleared", f"alert:{kind}", data)
            tx.log("info", "alert.cleared", kind=kind, subject=subject)
        return
    query = """
        INSERT INTO alerts (kind, subject, message) VALUES ($1, $2, $3)
        ON CONFLICT (kind, subject) DO UPDATE SET message = excluded.message RETURNING xmax = 0
    """
    if await tx.fetchval(query, kind, subject, message):
        tx.emit("alert.raised", f"alert:{kind}", data)
        tx.log("error", "alert.raised", **data)


async def replace_alerts(tx: Tx, kind: str, messages: Mapping[str, str]) -> None:
    """Make `messages`, by subject, the only open alerts of this kind."""
    rows = await tx.fetch("SELECT subject, message FROM alerts WHERE kind = $1", kind)
    current = {row["subject"]: row["message"] for row in rows}
    for subject in sorted({*current, *messages}):
        if current.get(subject) != messages.get(subject):
            await set_alert(tx, kind, subject, messages.get(subject))


async def open_alerts(tx: Tx) -> list[Alert]:
    rows = await tx.fetch("SELECT kind, subject, message, since FROM alerts ORDER BY since LIMIT 1000")
    return [Alert(*row) for row in rows]
