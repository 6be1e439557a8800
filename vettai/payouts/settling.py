"""Writes down what the chain has proved. Each write is conditional, so two watchers book nothing twice."""

from collections.abc import Sequence

from vettai.chains.rail import Books, Cursor, Fate, ForeignTransfer, Incoming, Movements, Outcome, Sighting
from vettai.db import Tx, columns
from vettai.db.alerts import set_alert
from vettai.ledger.accounts import HOUSE, UNEXPLAINED
from vettai.ledger.journal import Entry, booked_holdings, post
from vettai.ledger.receipts import Classifier, book_receipts
from vettai.money import split_evenly
from vettai.payouts import foreign, rules, slots, store, wallets
from vettai.payouts.model import Payout
from vettai.settings.chains import Wallet

_END_SLOTS = """
    UPDATE slots s SET live = false, tx_hash = f.tx_hash, block = f.block
    FROM unnest($2::bigint[], $3::text[], $4::bigint[]) f (number, tx_hash, block)
    WHERE s.wallet = $1 AND s.number = f.number AND s.live
    RETURNING s.number, s.coin_extra
"""
_ADOPT = """
    INSERT INTO attempts (hash, wallet, slot, number, noop, block)
    SELECT $3, $1, $2, max(number) + 1, false, $4 FROM attempts WHERE wallet = $1 AND slot = $2
"""


async def _lock_cursor(tx: Tx, wallet: Wallet, cursor: Cursor) -> None:
    """One watcher writes at a time, and only from the cursor that it read."""
    query = "SELECT books_block FROM cursors WHERE wallet = $1 FOR UPDATE"
    if await tx.fetchval(query, wallet.name) != cursor.books_block:
        raise store.Stale


async def note_foreign(
    tx: Tx, wallet: Wallet, cursor: Cursor, transfers: Sequence[ForeignTransfer], next_slot: int | None
) -> None:
    """Commit this before the fates, so that a payout which they free meets the transfer that displaced it."""
    await _lock_cursor(tx, wallet, cursor)
    await foreign.record(tx, wallet, cursor, transfers)
    await _note_settled(tx, wallet, max(transfer.block for transfer in transfers))
    if next_slot is not None:
        query = "UPDATE wallets SET next_slot = greatest(next_slot, $2) WHERE name = $1"
        await tx.execute(query, wallet.name, next_slot)


async def settle(tx: Tx, wallet: Wallet, cursor: Cursor, fates: Sequence[Fate]) -> None:
    """End slots, move their payouts on, and book what they paid and cost."""
    await _lock_cursor(tx, wallet, cursor)
    rows = await tx.fetch(_END_SLOTS, wallet.name, *columns([fate[:3] for fate in fates], 3))
    coin_extra = {row["number"]: row["coin_extra"] for row in rows}
    payouts = await slots.payouts_in(tx, wallet.name, list(coin_extra), lock=True)
    changes, entries = [], []
    for fate in fates:
        if fate.slot not in coin_extra:
            continue
        if fate.adopted:
            await tx.execute(_ADOPT, wallet.name, fate.slot, fate.tx_hash, fate.block)
        carried = payouts[fate.slot]
        for payout, fee in zip(carried, split_evenly(fate.fee, len(carried)), strict=True):
            verdict = fate.verdicts[payout.id]
            changes.append((payout, rules.settled(payout, fate, verdict, fee)))
            entries.append(_expense("gas_spent", payout, fate, wallet.gas.account, wallet.coin, fee))
            if verdict.outcome in (Outcome.PAID, Outcome.DOUBTFUL) and (extra := coin_extra[fate.slot]):
                account = wallet.funds[wallet.coin].account
                entries.append(_expense("relay_fee", payout, fate, account, wallet.coin, extra))
    await store.change(tx, changes, entries=entries)
    await _note_settled(tx, wallet, max(fate.block for fate in fates))


async def _note_settled(tx: Tx, wallet: Wallet, block: int) -> None:
    query = "UPDATE cursors SET settled_block = greatest(settled_block, $2) WHERE wallet = $1"
    await tx.execute(query, wallet.name, block)


def _expense(kind: str, payout: Payout, fate: Fate, account: str, coin: str, amount: int) -> Entry:
    ref = rules.expense_ref(payout.id, payout.wallet, fate.slot)
    return Entry(kind, ref, HOUSE, account, coin, amount, fate.block, payout.user_id)


async def note_progress(tx: Tx, wallet: Wallet, cursor: Cursor, sighting: Sighting) -> None:
    """Store where live slots were seen, and flag or unflag their payouts. No money moves."""
    await _lock_cursor(tx, wallet, cursor)
    query = """
        UPDATE slots s SET block = n.block FROM unnest($2::bigint[], $3::bigint[]) n (number, block)
        WHERE s.wallet = $1 AND s.number = n.number AND s.live
    """
    await tx.execute(query, wallet.name, *columns(sighting.seen.items(), 2))
    if sighting.doubts:
        live = [slot.number for slot in await slots.slots_numbered(tx, wallet.name, list(sighting.doubts))]
        changes = [
            (
                payout,
                payout._replace(needs_review=bool(sighting.doubts[number]), reason=sighting.doubts[number]),
            )
            for number, payouts in (await slots.payouts_in(tx, wallet.name, live, lock=True)).items()
            for payout in payouts
        ]
        await store.change(tx, changes)


async def read_books(tx: Tx, wallet: Wallet, final: int) -> Books | None:
    state = await wallets.wallet_state(tx, wallet.name)
    if state.cursor is None:
        return None
    booked = await booked_holdings(tx, wallet.holdings)
    internal = await _internal_transfers(tx, wallet, state.cursor)
    # Its sender books a transfer between our wallets. Until then the receiver's balance cannot be compared.
    unsettled = {(p.debit, p.asset) for p in internal if p.status == "sending" or (p.block or 0) > final}
    first_live = await slots.first_live_slot(tx, wallet.name)
    return Books(
        state.cursor,
        {holding: amount for holding, amount in booked.items() if (holding.account, holding.asset) not in unsettled},
        {str(payout.tx_hash) for payout in internal},
        state.next_slot if first_live is None else first_live,
    )


async def _internal_transfers(tx: Tx, wallet: Wallet, cursor: Cursor) -> list[Payout]:
    clause = """
        WHERE debit LIKE 'wallet:%' AND debit = ANY($1) AND status IN ('sending', 'paid')
            AND (block IS NULL OR block > $2)
    """
    accounts = [holding.account for holding in wallet.holdings]
    return await store.select(tx, clause, accounts, cursor.books_block)


async def receive(tx: Tx, wallet: Wallet, cursor: Cursor, incoming: Sequence[Incoming], classify: Classifier) -> None:
    await _lock_cursor(tx, wallet, cursor)
    internal = {payout.tx_hash for payout in await _internal_transfers(tx, wallet, cursor)}
    await book_receipts(tx, wallet, [each for each in incoming if each.tx_hash not in internal], classify)


async def close_books(
    tx: Tx,
    wallet: Wallet,
    cursor: Cursor,
    movements: Movements,
    last: Sequence[Incoming],
    classify: Classifier,
) -> None:
    """Book the last of the movements and move the cursor past them all."""
    await receive(tx, wallet, cursor, last, classify)
    block = movements.block
    entries = (
        Entry(
            "missing",
            f"{held.account}/{held.asset}/{block}",
            UNEXPLAINED,
            held.account,
            held.asset,
            amount,
            block,
        )
        for held, amount in movements.missing.items()
    )
    await post(tx, entries)
    query = "UPDATE cursors SET books_block = $2, books_hash = $3 WHERE wallet = $1"
    await tx.execute(query, wallet.name, block, movements.hash)
    await set_alert(tx, "books_behind", wallet.name, None)
