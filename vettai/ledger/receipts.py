"""Books money that arrives, exactly once."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from vettai.chains.rail import Incoming
from vettai.db import Tx, columns
from vettai.ledger.accounts import HOUSE, UNEXPLAINED
from vettai.ledger.journal import Entry, post
from vettai.money import format_amount
from vettai.settings.chains import Wallet


class Purpose(NamedTuple):
    """What a payment turned out to be, and whose the money is."""

    outcome: str
    credit: str
    user_id: str | None = None


FUNDING = Purpose("funding", HOUSE)
_NO_LOG = Purpose("no_log", UNEXPLAINED)

Classifier = Callable[[Tx, Wallet, Sequence[Incoming]], Awaitable[list[Purpose]]]
"""Gives each new payment its purpose, in the transaction that books it."""


async def all_funding(_tx: Tx, _wallet: Wallet, payments: Sequence[Incoming]) -> list[Purpose]:
    return [FUNDING] * len(payments)


async def book_receipts(tx: Tx, wallet: Wallet, payments: Sequence[Incoming], classify: Classifier) -> None:
    """Book those not booked yet. The caller holds the wallet's cursor row."""
    if not payments:
        return
    by_ref = {f"{wallet.name}:{payment.ref}": payment for payment in payments}
    for row in await tx.fetch("SELECT ref FROM receipts WHERE ref = ANY($1)", list(by_ref)):
        del by_ref[row["ref"]]
    # Tokens that came with no log may be anybody's deposit, so they are nobody's until a person says.
    logged = {ref: payment for ref, payment in by_ref.items() if payment.tx_hash or not payment.holding.token}
    purposes = dict(zip(logged, await classify(tx, wallet, list(logged.values())), strict=True))
    rows, entries = [], []
    for ref, payment in by_ref.items():
        outcome, credit, user = purposes.get(ref, _NO_LOG)
        holding, amount, block = payment.holding, payment.amount, payment.block
        source = (payment.sender, payment.memo, payment.tx_hash, block, payment.mined_at)
        rows.append((ref, holding.asset, amount, *source, outcome, credit))
        entries.append(Entry("receipt", ref, holding.account, credit, holding.asset, amount, block, user))
        data = {"id": ref, "asset": holding.asset, "amount": format_amount(amount, holding.decimals)}
        origin = {"from": payment.sender, "txHash": payment.tx_hash, "blockNumber": block}
        tx.emit("receipt.booked", f"receipt:{ref}", data | origin | {"outcome": outcome, "user": user})
    query = """
        INSERT INTO receipts (wallet, ref, asset, amount, sender, memo, tx_hash, block, mined_at, outcome, credit)
        SELECT $1, * FROM unnest(
            $2::text[], $3::text[], $4::numeric[], $5::text[], $6::bytea[], $7::text[], $8::bigint[],
            $9::timestamptz[], $10::text[], $11::text[]
        )
    """
    await tx.execute(query, wallet.name, *columns(rows, 10))
    await post(tx, entries)
