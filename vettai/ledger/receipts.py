"""Books money that arrives, exactly once."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from typing_extensions import TypedDict

from vettai.chains.model import Incoming
from vettai.chains.settings import Wallet
from vettai.db import Tx, columns
from vettai.ledger.accounts import HOUSE, UNEXPLAINED
from vettai.ledger.journal import Entry, post
from vettai.money import format_amount
from vettai.views import Amount

_BookedView = TypedDict(
    "_BookedView",
    {
        "id": str,
        "asset": str,
        "amount": Amount,
        "from": str | None,
        "txHash": str | None,
        "blockNumber": int,
        "outcome": str,
        "user": str | None,
    },
)
"""The data of a `receipt.booked` event."""


class Purpose(NamedTuple):
    """What an incoming payment is for, and the account that it credits."""

    outcome: str
    credit: str
    user_id: str | None = None


FUNDING = Purpose("funding", HOUSE)
_NO_LOG = Purpose("no_log", UNEXPLAINED)

Classifier = Callable[[Tx, Wallet, Sequence[Incoming]], Awaitable[Sequence[Purpose | None]]]
"""Gives each new payment its purpose, in the transaction that books it. None leaves it to the next classifier."""


async def _classify(
    tx: Tx, wallet: Wallet, payments: dict[str, Incoming], classifiers: Sequence[Classifier]
) -> dict[str, Purpose]:
    """Offer each classifier the payments that those before it left. What all of them leave is the house's funding."""
    purposes: dict[str, Purpose] = {}
    for classify in classifiers:
        left = [ref for ref in payments if ref not in purposes]
        found = await classify(tx, wallet, [payments[ref] for ref in left])
        purposes |= {ref: purpose for ref, purpose in zip(left, found, strict=True) if purpose}
    return dict.fromkeys(payments, FUNDING) | purposes


async def book_receipts(
    tx: Tx, wallet: Wallet, payments: Sequence[Incoming], classifiers: Sequence[Classifier]
) -> None:
    """Book the payments that are not booked yet. The caller must hold the wallet's cursor row."""
    if not payments:
        return
    by_ref = {f"{wallet.name}:{payment.ref}": payment for payment in payments}
    for row in await tx.fetch("SELECT ref FROM receipts WHERE ref = ANY($1)", list(by_ref)):
        del by_ref[row["ref"]]
    # Tokens that arrived with no log have no known sender, so they stay unexplained until a person reclassifies them.
    logged = {ref: payment for ref, payment in by_ref.items() if payment.tx_hash or not payment.holding.token}
    purposes = await _classify(tx, wallet, logged, classifiers)
    rows, entries = [], []
    for ref, payment in by_ref.items():
        outcome, credit, user = purposes.get(ref, _NO_LOG)
        holding, amount, block = payment.holding, payment.amount, payment.block
        source = (payment.sender, payment.memo, payment.tx_hash, block, payment.mined_at)
        rows.append((ref, holding.asset, amount, *source, outcome, credit))
        entries.append(Entry("receipt", ref, holding.account, credit, holding.asset, amount, block, user))
        booked: _BookedView = {
            "id": ref,
            "asset": holding.asset,
            "amount": format_amount(amount, holding.decimals),
            "from": payment.sender,
            "txHash": payment.tx_hash,
            "blockNumber": block,
            "outcome": outcome,
            "user": user,
        }
        tx.emit("receipt.booked", f"receipt:{ref}", booked)
    query = """
        INSERT INTO receipts (wallet, ref, asset, amount, sender, memo, tx_hash, block, mined_at, outcome, credit)
        SELECT $1, * FROM unnest(
            $2::text[], $3::text[], $4::numeric[], $5::text[], $6::bytea[], $7::text[], $8::bigint[],
            $9::timestamptz[], $10::text[], $11::text[]
        )
    """
    await tx.execute(query, wallet.name, *columns(rows, 10))
    await post(tx, entries)


async def lock_receipt(tx: Tx, ref: str) -> None:
    await tx.execute("SELECT FROM receipts WHERE ref = $1 FOR UPDATE", ref)


async def set_purpose(tx: Tx, ref: str, purpose: Purpose) -> None:
    """Record another purpose for a locked receipt. The caller posts the entry that moves its money."""
    query = "UPDATE receipts SET outcome = $2, credit = $3 WHERE ref = $1"
    await tx.execute(query, ref, purpose.outcome, purpose.credit)
