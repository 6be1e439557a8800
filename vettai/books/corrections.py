"""Entries that a person makes. The journal is never edited: a correction is one more entry, with a reason."""

import re
from typing import Any, NamedTuple

from vettai.books.reconcile import make_due
from vettai.config import Config
from vettai.db import Row, Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Conflict, Invalid, NotFound
from vettai.ledger.accounts import HOUSE, UNEXPLAINED, canonical_user, user_account
from vettai.ledger.assets import asset_decimals
from vettai.ledger.journal import Entry, post
from vettai.ledger.receipts import FUNDING, Purpose
from vettai.money import format_amount, parse_amount
from vettai.payouts import store
from vettai.payouts.model import mint_id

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
    await _move(tx, "correction", correction.id, debit, credit, asset, units)
    await audit(tx, authority, "correction.book", f"correction:{correction.id}", **shown)
    tx.emit("correction.booked", f"correction:{correction.id}", shown)
    return shown, True


def _account(config: Config, text: str, asset: str) -> str:
    if user := _USER.fullmatch(text):
        return user_account(user[1])
    # An EVM watcher books any change of a balance by itself, and would undo a correction of its account.
    held = (wallet.gas for wallet in config.wallets.values() if wallet.network.kind == "nimiq")
    allowed = [HOUSE, UNEXPLAINED, *(holding.account for holding in held if holding.asset == asset)]
    if text not in allowed:
        raise Invalid("invalid_account", f"expected {', '.join(allowed)} or user:ID, found {text!r}")
    return text


async def _move(tx: Tx, kind: str, ref: str, debit: str, credit: str, asset: str, units: int) -> None:
    """Post an entry, unless it leaves the books worse. The totals are read under the posting's own locks."""
    user = next((match[1] for match in map(_USER.fullmatch, (credit, debit)) if match), None)
    await post(tx, [Entry(kind, ref, debit, credit, asset, units, user_id=user)])
    query = """
        SELECT account, total FROM balances JOIN assets ON symbol = asset
        WHERE asset = $1 AND account = ANY($2) AND (chain IS NOT NULL OR account = $3)
    """
    totals = {row["account"]: row["total"] for row in await tx.fetch(query, asset, [debit, credit], UNEXPLAINED)}
    if (debit == UNEXPLAINED and totals[debit] < 0) or (credit == UNEXPLAINED and totals[credit] > 0):
        raise Conflict("more_than_unexplained", "a correction may only bring the unexplained balance toward zero")
    if debit == HOUSE and _USER.fullmatch(credit) and totals.get(HOUSE, 0) < 0:
        raise Conflict("insufficient_funds", "the house does not have this amount to give")


async def reclassify_receipt(tx: Tx, seq: int, user: str | None, authority: Authority) -> dict[str, Any]:
    """Say that a payment to us was a user's deposit, or with no user, the house's funding."""
    purpose = FUNDING if user is None else Purpose("deposit", user_account(user), canonical_user(user))
    await make_due(tx)
    query = """
        SELECT ref, asset, amount, decimals, outcome, credit FROM receipts JOIN assets ON symbol = asset
        WHERE seq = $1 FOR UPDATE OF receipts
    """
    if (receipt := await tx.fetchrow(query, seq)) is None:
        raise NotFound("not_found", "no receipt has this id")
    amount = format_amount(receipt["amount"], receipt["decimals"])
    shown = {"id": str(seq), "asset": receipt["asset"], "amount": amount, "outcome": purpose.outcome}
    shown["user"] = purpose.user_id
    if (receipt["outcome"], receipt["credit"]) != (purpose.outcome, purpose.credit):
        await _reassign(tx, seq, receipt, purpose)
        subject = f"receipt:{receipt['ref']}"
        await audit(tx, authority, "receipt.reclassify", subject, was=receipt["credit"], now=purpose.credit)
        tx.emit("receipt.reclassified", subject, shown)
    return shown


async def _reassign(tx: Tx, seq: int, receipt: Row, purpose: Purpose) -> None:
    refund = await store.get(tx, mint_id("refund", str(seq)), lock=True)
    if refund and refund.status not in ("cancelled", "failed"):
        raise Conflict("refunded", f"the receipt has the refund {refund.id}, which is {refund.status}")
    if receipt["credit"] != purpose.credit:
        query = "SELECT count(*) + 1 FROM journal WHERE kind = 'reclassified' AND starts_with(ref, $1)"
        ref = f"{seq}/{await tx.fetchval(query, f'{seq}/')}"
        await _move(tx, "reclassified", ref, receipt["credit"], purpose.credit, receipt["asset"], receipt["amount"])
    await tx.execute("UPDATE receipts SET outcome = $2, credit = $3 WHERE seq = $1", seq, *purpose[:2])
