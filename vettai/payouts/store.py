"""Reading payouts, and the one function that changes them."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import get_args

import orjson

from vettai.db import Tx, columns
from vettai.errors import Unavailable
from vettai.ledger.journal import Entry, Reserve, free_reserves, post
from vettai.payouts.model import Payout, Status, view
from vettai.payouts.rules import entry_kind

COLUMNS = ", ".join(Payout._fields)

Change = tuple[Payout, Payout]
"""A payout as it was read, and as it is to be."""

followers: dict[str, Callable[[Tx, Sequence[Change]], Awaitable[None]]] = {}
"""By kind of payout, what a feature adds to the transaction that changes a status. It may only read and emit."""

_FIRST_CHANGEABLE = Payout._fields.index("status")
_CHANGE = """
    UPDATE payouts p SET
        wallet = c.wallet, status = c.status, reason = c.reason, needs_review = c.needs_review,
        cancelling = c.cancelling, slot = c.slot, tx_hash = c.tx_hash, block = c.block, fee = c.fee,
        facts = c.facts::jsonb, rejections = c.rejections, dead_slots = c.dead_slots,
        batch_limit = c.batch_limit, version = p.version + 1, updated_at = now(),
        not_before = now() + make_interval(secs => $1)
    FROM unnest(
        $2::bigint[], $3::int[], $4::text[], $5::text[], $6::text[], $7::boolean[], $8::boolean[],
        $9::bigint[], $10::text[], $11::bigint[], $12::numeric[], $13::text[], $14::int[], $15::int[],
        $16::int[]
    ) c (
        seq, version, wallet, status, reason, needs_review, cancelling, slot, tx_hash, block, fee, facts,
        rejections, dead_slots, batch_limit
    )
    WHERE p.seq = c.seq AND p.version = c.version
"""
_COUNT_PAID = """
    INSERT INTO paid_counts VALUES ($1, $2)
    ON CONFLICT (wallet) DO UPDATE SET count = paid_counts.count + excluded.count
"""


class Stale(Unavailable):
    """Something changed between reading and writing. Nothing was saved; read again."""

    def __init__(self) -> None:
        super().__init__("changed", "it changed just now; send the same request again")


async def select(tx: Tx, clause: str, *args: object) -> list[Payout]:
    """Payouts by a clause of our own SQL. Values always go in `args`."""
    return list(map(Payout._make, await tx.fetch(f"SELECT {COLUMNS} FROM payouts {clause}", *args)))


async def get(tx: Tx, payout_id: str, *, lock: bool = False) -> Payout | None:
    found = await select(tx, f"WHERE id = $1 {'FOR UPDATE' if lock else ''}", payout_id)
    return found[0] if found else None


async def page(tx: Tx, status: Status | None, review_only: bool, after_seq: int, limit: int) -> list[Payout]:
    clause = f"""
        WHERE seq > $1 AND ($2::text IS NULL OR status = $2) {"AND needs_review" if review_only else ""}
        ORDER BY seq LIMIT $3
    """
    return await select(tx, clause, after_seq, status, limit)


async def counts(tx: Tx) -> dict[str, int]:
    query = """
        SELECT status, count(*) FROM payouts WHERE status = ANY($1) GROUP BY status
        UNION ALL SELECT 'paid', coalesce(sum(count), 0)::bigint FROM paid_counts
        UNION ALL SELECT 'needsReview', count(*) FROM payouts WHERE needs_review
    """
    rows = await tx.fetch(query, [status for status in get_args(Status) if status != "paid"])
    return dict.fromkeys(get_args(Status), 0) | {row[0]: row[1] for row in rows}


async def change(
    tx: Tx,
    changes: Sequence[Change],
    *,
    entries: Iterable[Entry] = (),
    paid_from: str | None = None,
    delay_seconds: float | None = None,
) -> None:
    """Save payouts with all that follows from it: postings, reserves, events and wake-ups.

    Raises `Stale` if any has changed since it was read. `entries` are booked in the same statement as
    the payouts' own. `paid_from` is the account to credit when that is not the payout's wallet.
    """
    rows = [_row(old, new) for old, new in changes]
    if rows and await tx.execute(_CHANGE, delay_seconds, *columns(rows, 15)) != len(rows):
        raise Stale
    moved = [new for old, new in changes if new.status != old.status]
    paid = [payout for payout in moved if payout.status == "paid"]
    for wallet, count in sorted(Counter(payout.wallet for payout in paid).items()):
        await tx.execute(_COUNT_PAID, wallet, count)
    await post(tx, [*(_entry(payout, paid_from) for payout in paid), *entries])
    unpaid = (p for p in moved if p.status in ("failed", "cancelled") and p.reserve == "own")
    await free_reserves(tx, (Reserve(payout.debit, payout.asset, payout.amount) for payout in unpaid))
    for old, new in changes:
        if new.status != old.status:
            what: str = new.status
        elif new.needs_review != old.needs_review:
            what = "review" if new.needs_review else "review_cleared"
        else:
            continue
        announce(tx, new, what)
        level = "warning" if new.needs_review or new.status == "failed" else "info"
        tx.log(level, f"payout.{what}", payout=new.id, hash=new.tx_hash, reason=new.reason)
    for kind, follow in followers.items():
        if followed := [(old, new) for old, new in changes if new.kind == kind and new.status != old.status]:
            await follow(tx, followed)


def announce(tx: Tx, payout: Payout, what: str) -> None:
    tx.emit(f"payout.{what}", f"payout:{payout.id}", view(payout))
    if payout.status == "queued":
        tx.ring(f"signer:{payout.wallet}")


def _row(old: Payout, new: Payout) -> tuple[object, ...]:
    if new.facts is not None:
        new = new._replace(facts=orjson.dumps(new.facts).decode())  # type: ignore[arg-type]
    return (old.seq, old.version, new.wallet, *new[_FIRST_CHANGEABLE:])


def _entry(payout: Payout, paid_from: str | None) -> Entry:
    return Entry(
        entry_kind(payout),
        payout.id,
        payout.debit,
        paid_from or f"wallet:{payout.wallet}",
        payout.asset,
        payout.amount,
        payout.block,
        payout.user_id,
        from_reserve=payout.reserve is not None,
    )
