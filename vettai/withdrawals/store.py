"""Making, reading and changing withdrawals."""

from collections.abc import Sequence
from typing import NamedTuple

from vettai.config import Config
from vettai.db import Tx, columns
from vettai.errors import Conflict
from vettai.payouts.admission.allowances import today
from vettai.payouts.intake import create_payouts
from vettai.payouts.model import NewPayout, Payout
from vettai.payouts.store import Stale
from vettai.withdrawals.model import Delivery, Withdrawal, view

_SELECT = f"""
    SELECT {", ".join(f"p.{name}" for name in Payout._fields)}, w.chain_id, w.conversion_id,
        {", ".join(f"w.{name}" for name in Delivery._fields)}
    FROM withdrawals w JOIN payouts p ON p.seq = w.payout
"""
_INSERT = """
    INSERT INTO withdrawals (payout, user_id, chain_id, conversion_id, watched, usd, day)
    SELECT *, $7 FROM unnest($1::bigint[], $2::text[], $3::bigint[], $4::text[], $5::boolean[], $6::numeric[])
"""
_CHANGE = f"""
    UPDATE withdrawals w SET {", ".join(f"{name} = c.{name}" for name in Delivery._fields)}
    FROM unnest(
        $1::bigint[], $2::boolean[], $3::numeric[], $4::boolean[], $5::bigint[], $6::text[], $7::bigint[], $8::int[],
        $9::text[], $10::numeric[], $11::numeric[], $12::text[]
    ) c (payout, was_watched, was_delivered, {", ".join(Delivery._fields)})
    WHERE w.payout = c.payout AND w.watched = c.was_watched AND w.delivered IS NOT DISTINCT FROM c.was_delivered
"""

Change = tuple[Withdrawal, Delivery]
"""A withdrawal as it was read, and its delivery as it is to be."""


class NewWithdrawal(NamedTuple):
    payout: NewPayout
    chain_id: int
    conversion_id: str | None = None
    usd: int = 0

    def require_same(self, stored: Withdrawal) -> Withdrawal:
        asked = (self.payout.asset, self.payout.amount, self.payout.recipient, self.chain_id)
        if asked != (stored.payout.asset, stored.payout.amount, stored.payout.recipient, stored.chain_id):
            raise Conflict("id_conflict", "this was asked before, with other content")
        return stored


async def select(tx: Tx, clause: str, *args: object) -> list[Withdrawal]:
    """Withdrawals `w`, joined with their payouts `p`, by a clause of our own SQL."""
    width = len(Payout._fields)
    return [
        Withdrawal(Payout._make(row[:width]), row[width], row[width + 1], Delivery._make(row[width + 2 :]))
        for row in map(tuple, await tx.fetch(f"{_SELECT} {clause}", *args))
    ]


async def find(tx: Tx, ids: Sequence[str]) -> dict[str, Withdrawal]:
    return {each.payout.id: each for each in await select(tx, "WHERE p.id = ANY($1)", ids)}


async def history(tx: Tx, user: str, before_seq: int | None, limit: int) -> list[Withdrawal]:
    """What the user asked for, newest first."""
    clause = """
        WHERE w.user_id = $1 AND w.conversion_id IS NULL AND ($2::bigint IS NULL OR w.payout < $2)
        ORDER BY w.payout DESC LIMIT $3
    """
    return await select(tx, clause, user, before_seq, limit)


async def create(tx: Tx, config: Config, requests: Sequence[NewWithdrawal]) -> list[Withdrawal]:
    """Store withdrawals whose reserve this transaction holds. All must be new, or a reserve would be doubled."""
    taken = await create_payouts(tx, config, [request.payout for request in requests])
    if not all(created for _, created in taken):
        raise Conflict("id_conflict", "the same request was taken just now")
    made = [
        Withdrawal(payout, request.chain_id, request.conversion_id, Delivery(watched=payout.route is not None))
        for request, (payout, _) in zip(requests, taken, strict=True)
    ]
    rows = [(w.payout.seq, w.payout.user_id, w.chain_id, w.conversion_id, w.delivery.watched) for w in made]
    await tx.execute(_INSERT, *columns(rows, 5), [request.usd for request in requests], today(tx))
    for withdrawal in made:
        announce(tx, withdrawal)
    return made


async def change(tx: Tx, changes: Sequence[Change]) -> None:
    """Save deliveries, with their events. No money moves. Raises `Stale` if another process saved one first."""
    rows = [(old.payout.seq, old.delivery.watched, old.delivery.delivered, *new) for old, new in changes]
    if await tx.execute(_CHANGE, *columns(rows, 12)) != len(rows):
        raise Stale
    for old, delivery in changes:
        new = old._replace(delivery=delivery)
        if new.delivered != old.delivered:
            announce(tx, new)
            level = "info" if new.status == "delivered" else "error"
            amounts = {"delivered": str(new.delivered), "expected": str(new.payout.amount)}
            tx.log(level, f"withdrawal.{new.status}", payout=new.payout.id, hash=delivery.arrival_hash, **amounts)
        if delivery.anomaly and not old.delivery.anomaly:
            tx.log("error", "withdrawal.anomaly", payout=new.payout.id, anomaly=delivery.anomaly)


def announce(tx: Tx, withdrawal: Withdrawal) -> None:
    tx.emit(f"withdrawal.{withdrawal.status}", f"payout:{withdrawal.payout.id}", view(withdrawal))
