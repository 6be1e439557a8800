"""Everything that ever happened to one payout."""

from typing import NamedTuple

from vettai.db import Row, Tx
from vettai.db.audit import AuditRecord, audit_records
from vettai.db.events import Event, events_about
from vettai.payouts.model import Payout
from vettai.payouts.rules import entry_kind, expense_ref

_ATTEMPTS = """
    SELECT a.hash, a.wallet, a.slot, a.noop, a.created_at, s.live, s.tx_hash IS NOT DISTINCT FROM a.hash AS won
    FROM attempts a JOIN slots s ON (s.wallet, s.number) = (a.wallet, a.slot)
    WHERE (a.wallet, a.slot) IN (SELECT wallet, slot FROM attempts WHERE hash = ANY($1))
    ORDER BY a.created_at, a.number
"""
_ENTRIES = """
    SELECT at, kind, debit, credit, asset, amount, decimals, block FROM journal JOIN assets ON symbol = asset
    WHERE (kind, ref) = ($1, $2) OR (kind IN ('gas_spent', 'relay_fee') AND ref = ANY($3)) ORDER BY id
"""


class History(NamedTuple):
    events: list[Event]
    attempts: list[Row]
    entries: list[Row]
    audit: list[AuditRecord]


async def payout_history(tx: Tx, payout: Payout) -> History:
    subject = f"payout:{payout.id}"
    events = await events_about(tx, subject)
    attempts = await tx.fetch(_ATTEMPTS, [event.data["txHash"] for event in events])
    expenses = [expense_ref(payout.id, attempt["wallet"], attempt["slot"]) for attempt in attempts]
    entries = await tx.fetch(_ENTRIES, entry_kind(payout), payout.id, expenses)
    return History(events, attempts, entries, await audit_records(tx, subject, 0, 1000))
