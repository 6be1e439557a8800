"""Entries that a person makes. The journal is never edited: a correction is one more entry, with a reason."""

import re
from typing import NamedTuple

from typing_extensions import TypedDict

from vettai.books.reconcile import make_due
from vettai.chains.families import family_of
from vettai.config import Config
from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Conflict, Invalid
from vettai.ledger.accounts import HOUSE, UNEXPLAINED, canonical_user, user_account
from vettai.ledger.assets import asset_decimals
from vettai.ledger.journal import Entry, account_totals, count_entries, find_entries, post
from vettai.ledger.receipts import FUNDING, Purpose, set_purpose
from vettai.ledger.users import BalanceKey, LockedBalances
from vettai.money import format_amount, parse_amount
from vettai.payouts import store, transitions
from vettai.payouts.model import Change
from vettai.shop import refunds
from vettai.views import Amount

_USER = re.compile(r"user:(.+)", re.S)


class Correction(NamedTuple):
    """An amount that is taken from one account, `debit`, and given to another."""

    id: str
    debit: str
    credit: str
    asset: str
    amount: str


CorrectionView = TypedDict("CorrectionView", {"id": str, "from": str, "to": str, "asset": str, "amount": Amount})


class BookedCorrection(NamedTuple):
    view: CorrectionView
    created: bool


async def book_correction(tx: Tx, config: Config, correction: Correction, authority: Authority) -> BookedCorrection:
    """Book a correction once. Raises `Conflict` if its id has other content, or if `_move` refuses it."""
    asset = correction.asset
    if (decimals := (await asset_decimals(tx)).get(asset)) is None:
        raise Invalid("unknown_asset", f"the books have no asset named {asset!r}")
    debit, credit = (_account(config, text, asset) for text in (correction.debit, correction.credit))
    if debit == credit:
        raise Invalid("same_account", "a correction moves money between two accounts")
    units = parse_amount(correction.amount, decimals)
    shown: CorrectionView = {
        "id": correction.id,
        "from": debit,
        "to": credit,
        "asset": asset,
        "amount": format_amount(units, decimals),
    }
    await make_due(tx)
    entry = Entry("correction", correction.id, debit, credit, asset, units)
    if earlier := await find_entries(tx, [entry.key]):
        if not earlier[0].entry.same_movement(entry):
            raise Conflict("id_conflict", f"the id {correction.id} already names a correction with other content")
        return BookedCorrection(shown, created=False)
    await _move(tx, config, entry)
    await audit(tx, authority, "correction.book", f"correction:{correction.id}", **shown)
    tx.emit("correction.booked", f"correction:{correction.id}", shown)
    return BookedCorrection(shown, created=True)


def _account(config: Config, text: str, asset: str) -> str:
    if user := _USER.fullmatch(text):
        return user_account(user[1])
    # Where the watcher books by balance, it would undo a correction of the wallet's account, so none is allowed.
    held = (wallet.gas for wallet in config.wallets.values() if not family_of(wallet).books_by_balance)
    allowed = [HOUSE, UNEXPLAINED, *(holding.account for holding in held if holding.asset == asset)]
    if text not in allowed:
        raise Invalid("invalid_account", f"expected {', '.join(allowed)} or user:ID, found {text!r}")
    return text


async def _move(tx: Tx, config: Config, entry: Entry) -> None:
    """Post an entry. Raises `Conflict` if it overdraws an account, or takes `unexplained` away from zero."""
    user = next((match[1] for match in map(_USER.fullmatch, (entry.credit, entry.debit)) if match), None)
    if entry.debit == HOUSE and user is not None:
        keys = [BalanceKey(account, entry.asset) for account in (entry.debit, entry.credit)]
        (await LockedBalances.lock(tx, config, keys)).spend(entry)
    await post(tx, [entry._replace(user_id=user)])
    if UNEXPLAINED in (entry.debit, entry.credit):
        [left] = (each.total for each in await account_totals(tx, UNEXPLAINED) if each.asset == entry.asset)
        if left < 0 if entry.debit == UNEXPLAINED else left > 0:
            raise Conflict("more_than_unexplained", "a correction may only bring the unexplained balance toward zero")


async def reclassify_receipt(
    tx: Tx, config: Config, ref: str, user: str | None, authority: Authority
) -> refunds.ReceiptView:
    """Make a receipt a user's deposit, or the house's funding if `user` is None. A repeat changes nothing."""
    purpose = FUNDING if user is None else Purpose("deposit", user_account(user), canonical_user(user))
    await make_due(tx)
    receipt = await refunds.get(tx, ref, lock=True)
    shown = refunds.view(receipt._replace(outcome=purpose.outcome, credit=purpose.credit))
    if (receipt.outcome, receipt.credit) == (purpose.outcome, purpose.credit):
        return shown
    if await _end_refund(tx, receipt):
        shown["refundStatus"] = "cancelled"
    if receipt.credit != purpose.credit:
        earlier_moves = await count_entries(tx, "reclassified", f"{ref}/")
        move = f"{ref}/{earlier_moves + 1}"
        await _move(
            tx, config, Entry("reclassified", move, receipt.credit, purpose.credit, receipt.asset, receipt.amount)
        )
    await set_purpose(tx, ref, purpose)
    await audit(tx, authority, "receipt.reclassify", f"receipt:{ref}", was=receipt.credit, now=purpose.credit)
    tx.emit("receipt.reclassified", f"receipt:{ref}", shown)
    return shown


async def _end_refund(tx: Tx, receipt: refunds.Receipt) -> bool:
    """Return whether the receipt had a refund. Raises `Conflict` if that is paid or may still be.

    A failed refund is cancelled, or else a retry of it would give the same money away again.
    """
    refund = await store.get(tx, receipt.refund_id, lock=True) if receipt.refund_id else None
    if refund and refund.status == "failed":
        await store.change(tx, [Change(refund, transitions.cancelled(refund, "its receipt was reclassified"))])
    elif refund and refund.status != "cancelled":
        raise Conflict("refunded", f"the receipt has the refund {refund.id}, which is {refund.status}")
    return refund is not None
