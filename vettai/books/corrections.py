"""Entries that a person makes. The journal is never edited: a correction is one more entry, with a reason."""

import re
from typing import Any, NamedTuple

from vettai.books.reconcile import make_due
from vettai.chains.families import family_of
from vettai.config import Config
from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Conflict, Invalid
from vettai.ledger.accounts import HOUSE, UNEXPLAINED, canonical_user, user_account
from vettai.ledger.assets import asset_decimals
from vettai.ledger.journal import Entry, post
from vettai.ledger.receipts import FUNDING, Purpose
from vettai.ledger.users import LockedBalances
from vettai.money import format_amount, parse_amount
from vettai.payouts import store, transitions
from vettai.payouts.model import Change
from vettai.shop import refunds

_USER = re.compile(r"user:(.+)", re.S)


class Correction(NamedTuple):
    """An amount that is taken from one account, `debit`, and given to another."""

    id: str
    debit: str
    credit: str
    asset: str
    amount: str


async def book_correction(
    tx: Tx, config: Config, correction: Correction, authority: Authority
) -> tuple[dict[str, Any], bool]:
    """Return it as callers see it, and whether it is new."""
    asset = correction.asset
    if (decimals := (await asset_decimals(tx)).get(asset)) is None:
        raise Invalid("unknown_asset", f"the books have no asset named {asset!r}")
    debit, credit = (_account(config, text, asset) for text in (correction.debit, correction.credit))
    if debit == credit:
        raise Invalid("same_account", "a correction moves money between two accounts")
    units = parse_amount(correction.amount, decimals)
    shown = {"id": correction.id, "from": debit, "to": credit, "asset": asset, "amount": format_amount(units, decimals)}
    await make_due(tx)
    query = "SELECT debit, credit, asset, amount FROM journal WHERE kind = 'correction' AND ref = $1"
    if (earlier := await tx.fetchrow(query, correction.id)) is not None:
        if tuple(earlier) != (debit, credit, asset, units):
            raise Conflict("id_conflict", f"the id {correction.id} already names a correction with other content")
        return shown, False
    await _move(tx, config, Entry("correction", correction.id, debit, credit, asset, units))
    await audit(tx, authority, "correction.book", f"correction:{correction.id}", **shown)
    tx.emit("correction.booked", f"correction:{correction.id}", shown)
    return shown, True


def _account(config: Config, text: str, asset: str) -> str:
    if user := _USER.fullmatch(text):
        return user_account(user[1])
    # A watcher that books any change of a balance by itself would undo a correction of its wallet's account.
    held = (wallet.gas for wallet in config.wallets.values() if not family_of(wallet).books_by_balance)
    allowed = [HOUSE, UNEXPLAINED, *(holding.account for holding in held if holding.asset == asset)]
    if text not in allowed:
        raise Invalid("invalid_account", f"expected {', '.join(allowed)} or user:ID, found {text!r}")
    return text


async def _move(tx: Tx, config: Config, entry: Entry) -> None:
    """Post an entry, unless it leaves the books worse than they were."""
    user = next((match[1] for match in map(_USER.fullmatch, (entry.credit, entry.debit)) if match), None)
    if entry.debit == HOUSE and user is not None:
        (await LockedBalances.lock(tx, config, [(entry.debit, entry.asset), (entry.credit, entry.asset)])).spend(entry)
    await post(tx, [entry._replace(user_id=user)])
    if UNEXPLAINED in (entry.debit, entry.credit):
        left = await tx.fetchval(
            "SELECT total FROM balances WHERE account = $1 AND asset = $2", UNEXPLAINED, entry.asset
        )
        if left < 0 if entry.debit == UNEXPLAINED else left > 0:
            raise Conflict("more_than_unexplained", "a correction may only bring the unexplained balance toward zero")


async def reclassify_receipt(
    tx: Tx, config: Config, ref: str, user: str | None, authority: Authority
) -> dict[str, Any]:
    """Say that a payment to us was a user's deposit, or with no user, the house's funding."""
    purpose = FUNDING if user is None else Purpose("deposit", user_account(user), canonical_user(user))
    await make_due(tx)
    receipt = await refunds.get(tx, ref, lock=True)
    shown = refunds.view(receipt._replace(outcome=purpose.outcome, credit=purpose.credit))
    if (receipt.outcome, receipt.credit) == (purpose.outcome, purpose.credit):
        return shown
    if await _end_refund(tx, receipt):
        shown["refundStatus"] = "cancelled"
    if receipt.credit != purpose.credit:
        query = "SELECT count(*) + 1 FROM journal WHERE kind = 'reclassified' AND starts_with(ref, $1)"
        move = f"{ref}/{await tx.fetchval(query, f'{ref}/')}"
        await _move(
            tx, config, Entry("reclassified", move, receipt.credit, purpose.credit, receipt.asset, receipt.amount)
        )
    await tx.execute("UPDATE receipts SET outcome = $2, credit = $3 WHERE ref = $1", ref, *purpose[:2])
    await audit(tx, authority, "receipt.reclassify", f"receipt:{ref}", was=receipt.credit, now=purpose.credit)
    tx.emit("receipt.reclassified", f"receipt:{ref}", shown)
    return shown


async def _end_refund(tx: Tx, receipt: refunds.Receipt) -> bool:
    """Whether it had a refund. A failed one is cancelled, or a retry would give the same money away again."""
    refund = await store.get(tx, receipt.refund_id, lock=True) if receipt.refund_id else None
    if refund and refund.status == "failed":
        await store.change(tx, [Change(refund, transitions.cancelled(refund, "its receipt was reclassified"))])
    elif refund and refund.status != "cancelled":
        raise Conflict("refunded", f"the receipt has the refund {refund.id}, which is {refund.status}")
    return refund is not None
