"""Slots and their attempts. Signed bytes are stored here before they go anywhere else."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, cast

from vettai.chains.rail import Attempt, Draft, Funds, Position, Signed, Slot, Survey
from vettai.db import Tx, columns
from vettai.payouts import rules, store
from vettai.payouts.model import Payout
from vettai.payouts.queue import EVACUATION
from vettai.payouts.wallets import Lease, hold_lease
from vettai.settings.chains import Holding, Wallet

SignedDraft = tuple[Draft, Signed]

_INSERT_SLOTS = """
    INSERT INTO slots (wallet, number, asset, amount, coin_extra, fee_max, last_block, payouts)
    SELECT $1, * FROM unnest(
        $2::bigint[], $3::text[], $4::numeric[], $5::numeric[], $6::numeric[], $7::bigint[], $8::int[]
    )
"""
_INSERT_ATTEMPTS = """
    INSERT INTO attempts (wallet, block, hash, slot, number, raw, noop)
    SELECT $1, $2, * FROM unnest($3::text[], $4::bigint[], $5::int[], $6::bytea[], $7::boolean[])
"""
# Statistics taken while nothing was in flight say that nothing is live. Trusting them, a plain join compares
# every slot with every attempt. The offset keeps this one a lookup for each slot.
_SLOTS_AND_ATTEMPTS = "slots s, LATERAL (SELECT * FROM attempts WHERE wallet = s.wallet AND slot = s.number OFFSET 0) a"


class Room(NamedTuple):
    funds: Funds
    in_flight: int


async def record_slots(tx: Tx, lease: Lease, block: int, signed: Sequence[SignedDraft]) -> None:
    """Take the next slots, store their first attempts and claim their payouts, all or nothing."""
    next_slot, paused = await hold_lease(tx, lease)
    if [draft.slot for draft, _ in signed] != list(range(next_slot, next_slot + len(signed))):
        raise store.Stale
    await tx.execute("UPDATE wallets SET next_slot = next_slot + $2 WHERE name = $1", lease.wallet, len(signed))
    slots, changes = [], []
    for draft, (tx_hash, _) in signed:
        payouts = cast(Sequence[Payout], draft.payments)
        if paused and any(payout.kind != EVACUATION for payout in payouts):
            raise store.Stale
        amount = sum(payout.amount for payout in payouts)
        costs = (amount, draft.coin_extra, draft.fee_max)
        slots.append((draft.slot, payouts[0].asset, *costs, draft.last_block, len(payouts)))
        changes += [(payout, rules.signed(payout, draft.slot, tx_hash, draft.facts)) for payout in payouts]
    await tx.execute(_INSERT_SLOTS, lease.wallet, *columns(slots, 7))
    attempts = [(attempt.hash, draft.slot, 1, attempt.raw, False) for draft, attempt in signed]
    await tx.execute(_INSERT_ATTEMPTS, lease.wallet, block, *columns(attempts, 5))
    await store.change(tx, changes)


async def record_replacements(
    tx: Tx, lease: Lease, block: int, slots: Sequence[Slot], signed: Sequence[SignedDraft]
) -> None:
    """Store one more attempt for each of some slots that are still live."""
    await hold_lease(tx, lease)
    query = """
        UPDATE slots s SET fee_max = greatest(s.fee_max, n.fee_max)
        FROM unnest($2::bigint[], $3::numeric[]) n (number, fee_max)
        WHERE s.wallet = $1 AND s.number = n.number AND s.live
    """
    fees = [(draft.slot, draft.fee_max) for draft, _ in signed]
    if await tx.execute(query, lease.wallet, *columns(fees, 2)) != len(signed):
        raise store.Stale
    by_number = {slot.number: slot for slot in slots}
    attempts, changes = [], []
    for draft, (tx_hash, raw) in signed:
        slot = by_number[draft.slot]
        attempts.append((tx_hash, slot.number, len(slot.attempts) + 1, raw, draft.noop))
        for payout in cast(Sequence[Payout], slot.payments):
            tx.log("info", "payout.replaced", payout=payout.id, hash=tx_hash, noop=draft.noop)
            if not draft.noop:
                changes.append((payout, payout._replace(tx_hash=tx_hash)))
    await tx.execute(_INSERT_ATTEMPTS, lease.wallet, block, *columns(attempts, 5))
    await store.change(tx, changes)


async def stored_bytes(tx: Tx, lease: Lease, numbers: Sequence[int] | None) -> list[Signed]:
    """The bytes to resend for these slots, or else for all that are live and in no block, in order.

    It writes, so what it reads is durable before it is sent.
    """
    await hold_lease(tx, lease)
    query = f"""
        SELECT DISTINCT ON (s.number) a.hash, a.raw
        FROM {_SLOTS_AND_ATTEMPTS}
        WHERE s.wallet = $1 AND a.raw IS NOT NULL AND (s.live OR a.hash = s.tx_hash)
            AND {"s.live AND s.block IS NULL" if numbers is None else "s.number = ANY($2)"}
        ORDER BY s.number, a.number DESC
    """
    return list(map(Signed._make, await tx.fetch(query, lease.wallet, *([] if numbers is None else [numbers]))))


async def room(tx: Tx, wallet: Wallet, survey: Survey) -> Room:
    """The surveyed balances, less all that was not yet mined at the surveyed block."""
    unmined, bound = ("number >= $2", survey.nonce)
    if survey.nonce is None:
        unmined, bound = ("(block IS NULL OR block > $2)", survey.block)
    query = f"""
        SELECT asset, sum(amount), sum(coin_extra), sum(fee_max), count(*) FROM slots
        WHERE wallet = $1 AND live AND {unmined} GROUP BY asset
    """
    left, in_flight = Counter[Holding](survey.balances), 0
    for asset, amount, coin_extra, fee_max, count in await tx.fetch(query, wallet.name, bound):
        left[wallet.funds[asset]] -= amount
        left[wallet.funds[wallet.coin]] -= coin_extra
        left[wallet.gas] -= fee_max
        in_flight += count
    return Room(Funds(left), in_flight)


async def first_live_slot(tx: Tx, wallet: str) -> int | None:
    number: int | None = await tx.fetchval("SELECT min(number) FROM slots WHERE wallet = $1 AND live", wallet)
    return number


async def count_unmined(tx: Tx, wallet: str, limit: int) -> int:
    """How many payouts, in up to `limit` slots, were signed just now and are in no block yet."""
    query = """
        SELECT coalesce(sum(payouts), 0) FROM (
            SELECT payouts FROM slots
            WHERE wallet = $1 AND live AND block IS NULL AND created_at > now() - interval '15 seconds' LIMIT $2
        ) recent
    """
    return int(await tx.fetchval(query, wallet, limit))


async def slots_to_watch(tx: Tx, wallet: str, position: Position, books_block: int) -> list[Slot]:
    """Live slots, without those that were seen in a block and can only be waiting for it to be final.

    A rail with no nonce cannot tell that a slot has left its block, so it gets all when the final block moves.
    """
    everything = position.nonce is None and position.final > books_block
    clause = "($2 OR s.block IS NULL OR s.block <= $3 OR s.number >= $4)"
    return await _live_slots(tx, wallet, clause, everything, position.final, position.nonce)


async def slots_numbered(tx: Tx, wallet: str, numbers: Sequence[int]) -> list[Slot]:
    return await _live_slots(tx, wallet, "s.number = ANY($2)", numbers)


async def payouts_in(tx: Tx, wallet: str, numbers: Sequence[int], *, lock: bool = False) -> dict[int, list[Payout]]:
    clause = f"WHERE wallet = $1 AND slot = ANY($2) AND status = 'sending' ORDER BY seq {'FOR UPDATE' if lock else ''}"
    payouts = defaultdict(list)
    for payout in await store.select(tx, clause, wallet, numbers):
        payouts[cast(int, payout.slot)].append(payout)
    return payouts


async def _live_slots(tx: Tx, wallet: str, clause: str, *args: object) -> list[Slot]:
    query = f"""
        SELECT s.number, s.last_block, s.block,
            a.hash, a.raw, a.noop, a.block, extract(epoch FROM now() - a.created_at)::float8
        FROM {_SLOTS_AND_ATTEMPTS}
        WHERE s.wallet = $1 AND s.live AND {clause} ORDER BY s.number, a.number
    """
    attempts = defaultdict(list)
    for row in map(tuple, await tx.fetch(query, wallet, *args)):
        attempts[row[:3]].append(Attempt._make(row[3:]))
    if not attempts:
        return []
    payouts = await payouts_in(tx, wallet, [number for number, _, _ in attempts])
    return [
        Slot(
            number,
            last_block,
            seen_block,
            tried,
            payouts[number],
            any(p.needs_review for p in payouts[number]),
        )
        for (number, last_block, seen_block), tried in attempts.items()
    ]
