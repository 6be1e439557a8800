"""Stores what the chain has proved. Each write is conditional, so two watchers book nothing twice."""

from collections.abc import Sequence

from vettai.chains.model import BalanceChanges, BookedBalances, Cursor, Incoming, Outcome, PollResult, SlotResult
from vettai.chains.settings import Holding, Wallet
from vettai.db import Tx
from vettai.db.alerts import set_alert
from vettai.ledger.accounts import HOUSE, UNEXPLAINED
from vettai.ledger.journal import Entry, booked_holdings, post
from vettai.ledger.receipts import Classifier, book_receipts
from vettai.money import split_evenly
from vettai.payouts import slots, store, transitions
from vettai.payouts.model import Change, Payout, expense_ref
from vettai.wallets import cursors
from vettai.wallets.store import wallet_state


async def settle(tx: Tx, wallet: Wallet, cursor: Cursor, results: Sequence[SlotResult]) -> None:
    """End slots, move their payouts on, and book what they paid and cost."""
    await cursors.lock_at(tx, wallet.name, cursor)
    relay_fees = await slots.end(tx, wallet.name, results)
    payouts = await slots.payouts_in(tx, wallet.name, list(relay_fees), lock=True)
    changes, entries = [], []
    for result in results:
        if result.slot not in relay_fees:
            continue
        carried, relay_fee = payouts[result.slot], relay_fees[result.slot]
        if not carried:
            ref, gas = expense_ref("", wallet.name, result.slot), wallet.gas
            entries.append(Entry("gas_spent", ref, HOUSE, gas.account, gas.asset, result.fee, result.block))
            continue
        for payout, fee in zip(carried, split_evenly(result.fee, len(carried)), strict=True):
            changes.append(Change(payout, transitions.settled(payout, result, fee)))
            entries.append(_expense("gas_spent", payout, result, wallet.gas, fee))
            if relay_fee and result.payouts[payout.id].outcome in (Outcome.PAID, Outcome.NEEDS_REVIEW):
                entries.append(_expense("relay_fee", payout, result, wallet.funds[wallet.coin], relay_fee))
    await store.change(tx, changes, entries=entries)
    await cursors.note_settled(tx, wallet.name, max(result.block for result in results))


def _expense(kind: str, payout: Payout, result: SlotResult, paid_from: Holding, amount: int) -> Entry:
    ref = expense_ref(payout.id, payout.wallet, result.slot)
    return Entry(kind, ref, HOUSE, paid_from.account, paid_from.asset, amount, result.block, payout.user_id)


async def note_progress(tx: Tx, wallet: Wallet, cursor: Cursor, poll: PollResult) -> None:
    """Store where live slots were seen, and flag or unflag their payouts. No money moves."""
    await cursors.lock_at(tx, wallet.name, cursor)
    await slots.note_seen(tx, wallet.name, poll.seen)
    if poll.reviews:
        live = [slot.number for slot in await slots.live_numbered(tx, wallet.name, list(poll.reviews))]
        changes = [
            Change(payout, payout._replace(needs_review=bool(poll.reviews[number]), reason=poll.reviews[number]))
            for number, payouts in (await slots.payouts_in(tx, wallet.name, live, lock=True)).items()
            for payout in payouts
        ]
        await store.change(tx, changes)


async def read_booked(tx: Tx, wallet: Wallet, final_block: int) -> BookedBalances | None:
    """Return None until the wallet's books are open."""
    state = await wallet_state(tx, wallet.name)
    if state.cursor is None:
        return None
    booked = await booked_holdings(tx, wallet.holdings)
    internal = await _internal_transfers(tx, wallet, state.cursor)
    # Its sender books a transfer between our wallets. Until then the receiver's balance cannot be compared.
    unsettled = {(p.debit, p.asset) for p in internal if p.status == "sending" or (p.block or 0) > final_block}
    first_live = await slots.first_live(tx, wallet.name)
    return BookedBalances(
        state.cursor,
        {holding: amount for holding, amount in booked.items() if (holding.account, holding.asset) not in unsettled},
        {str(payout.tx_hash) for payout in internal},
        state.next_slot if first_live is None else first_live,
    )


async def _internal_transfers(tx: Tx, wallet: Wallet, cursor: Cursor) -> list[Payout]:
    return await store.internal_transfers(tx, [holding.account for holding in wallet.holdings], cursor.books_block)


async def book_incoming(
    tx: Tx, wallet: Wallet, cursor: Cursor, incoming: Sequence[Incoming], classifiers: Sequence[Classifier]
) -> None:
    await cursors.lock_at(tx, wallet.name, cursor)
    internal = {payout.tx_hash for payout in await _internal_transfers(tx, wallet, cursor)}
    await book_receipts(tx, wallet, [each for each in incoming if each.tx_hash not in internal], classifiers)


async def book_changes(
    tx: Tx, wallet: Wallet, cursor: Cursor, changes: BalanceChanges, classifiers: Sequence[Classifier]
) -> None:
    """Book balance changes, and move the cursor past them."""
    await book_incoming(tx, wallet, cursor, changes.incoming, classifiers)
    block = changes.block
    entries = (
        Entry("missing", f"{held.account}/{held.asset}/{block}", UNEXPLAINED, held.account, held.asset, amount, block)
        for held, amount in changes.missing.items()
    )
    await post(tx, entries)
    await cursors.move(tx, wallet.name, block, changes.books_hash)
    await set_alert(tx, "books_behind", wallet.name, None)
