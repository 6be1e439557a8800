"""Who did what by hand, and why. A record commits with the act itself."""

from datetime import datetime
from typing import NamedTuple

from typing_extensions import TypedDict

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
    detail: dict[str, str | None]


class AuditView(TypedDict):
    id: str
    at: datetime
    who: str
    why: str
    action: str
    subject: str
    detail: dict[str, str | None]


def audit_view(record: AuditRecord) -> AuditView:
    return {
        "id": str(record.id),
        "at": record.at,
        "who": record.who,
        "why": record.why,
        "action": record.action,
        "subject": record.subject,
        "detail": record.detail,
    }


async def audit(tx: Tx, authority: Authority, action: str, subject: str, **detail: str | None) -> int:
    """Record an act in the transaction that performs it, and return the record's id."""
    query = "INSERT INTO audit_log (who, why, action, subject, detail) VALUES ($1, $2, $3, $4, $5) RETURNING id"
    record: int = await tx.fetchval(query, authority.who, authority.why, action, subject, detail)
    tx.log("info", "audit", who=authority.who, why=authority.why, action=action, subject=subject)
    return record


async def audit_records(tx: Tx, subject: str | None, after_id: int, limit: int) -> list[AuditRecord]:
    query = "SELECT * FROM audit_log WHERE ($1::text IS NULL OR subject = $1) AND id > $2 ORDER BY id LIMIT $3"
    return list(map(AuditRecord._make, await tx.fetch(query, subject, after_id, limit)))
