"""Who did what by hand, and why. A record commits with the act itself."""

from datetime import datetime
from typing import Any, NamedTuple

from vettai.db.transaction import Tx


class Authority(NamedTuple):
    who: str
    why: str


class AuditRecord(NamedTuple):
    id: int
    at: datetime
    who: str
    why: str
    action: str
    subject: str
    detail: dict[str, Any]


async def audit(tx: Tx, authority: Authority, action: str, subject: str, **detail: str | None) -> int:
    """Returns the record's id."""
    query = "INSERT INTO audit_log (who, why, action, subject, detail) VALUES ($1, $2, $3, $4, $5) RETURNING id"
    record: int = await tx.fetchval(query, *authority, action, subject, detail)
    tx.log("info", "audit", who=authority.who, why=authority.why, action=action, subject=subject)
    return record


async def audit_records(tx: Tx, subject: str | None, after_id: int, limit: int) -> list[AuditRecord]:
    query = "SELECT * FROM audit_log WHERE ($1::text IS NULL OR subject = $1) AND id > $2 ORDER BY id LIMIT $3"
    return list(map(AuditRecord._make, await tx.fetch(query, subject, after_id, limit)))
