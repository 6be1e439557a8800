"""Listing what came in, and sending back what bought nothing."""

from datetime import datetime
from typing import Annotated, NamedTuple, get_args

from pydantic import Field
from typing_extensions import TypedDict

from vettai.config import Config
from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Conflict, NotFound
from vettai.ledger.receipts import lock_receipt
from vettai.money import format_amount
from vettai.payouts.intake import Submitted, create_payouts, parse_recipient, wallet_of
from vettai.payouts.model import NewPayout, Status, mint_id
from vettai.shop.rules import UnpaidReason, order_id_in
from vettai.views import Amount
from vettai.wallets import foreign

_REFUNDABLE_OUTCOMES = get_args(UnpaidReason)
_HASH_DIGITS = 44  # As many as fit in an id, with room for a number.
_REPEAT_MARK = "~~"
_FIRST_ID = f"""(('{mint_id("refund", "")}' || left(r.tx_hash, {_HASH_DIGITS})) COLLATE "C")"""
# A cancelled refund that has a block did move money, though a person ruled that it was not the payment. So it is not
# sent again.
_UNREFUNDED = "(p.id IS NULL OR (p.status = 'cancelled' AND p.block IS NULL))"
_SELECT = f"""
    SELECT r.seq, ref, r.wallet, r.asset, r.decimals, r.amount, sender, memo, r.tx_hash, r.block, mined_at, outcome,
        credit, p.id, p.status, {_UNREFUNDED}
    FROM booked_receipts r LEFT JOIN LATERAL (
        SELECT (array_agg(id ORDER BY seq DESC))[1] AS id FROM payout_summaries
        WHERE id >= {_FIRST_ID} AND id < {_FIRST_ID} || '{_REPEAT_MARK}~'
    ) newest ON true LEFT JOIN payout_summaries p ON p.id = newest.id
"""


class Receipt(NamedTuple):
    seq: int
    ref: str
    wallet: str
    asset: str
    decimals: int
    amount: int
    sender: str | None
    memo: bytes
    tx_hash: str | None
    block: int
    mined_at: datetime | None
    outcome: str
    credit: str
    refund_id: str | None
    refund_status: Status | None
    unrefunded: bool
    """It has had no refund, or the newest was cancelled before it could move money."""

    @property
    def may_be_funding(self) -> bool:
        return self.outcome == "unknown_memo" and not self.memo


ReceiptView = TypedDict(
    "ReceiptView",
    {
        "id": str,
        "wallet": str,
        "asset": str,
        "amount": Amount,
        "from": str | None,
        "memo": Annotated[str, Field(description="A stranger's bytes, read as UTF-8")],
        "memoHex": str,
        "orderId": str | None,
        "txHash": str | None,
        "blockNumber": int,
        "minedAt": datetime | None,
        "outcome": str,
        "account": Annotated[str, Field(description="The ledger account that it is credited to")],
        "mayBeFunding": bool,
        "refundId": str | None,
        "refundStatus": Status | None,
    },
)


def refund_id(tx_hash: str) -> str:
    """Derive a refund's id from the hash of the payment, so that it is the same after a backup is restored."""
    return mint_id("refund", tx_hash[:_HASH_DIGITS])


async def get(tx: Tx, ref: str, *, lock: bool = False) -> Receipt:
    if lock:
        # The lock is a statement of its own, so that the read below sees a refund made by whoever held it.
        await lock_receipt(tx, ref)
    if (row := await tx.fetchrow(f"{_SELECT} WHERE ref = $1", ref)) is None:
        raise NotFound("not_found", "no receipt has this id")
    return Receipt._make(row)


async def page(tx: Tx, outcome: str | None, refundable_only: bool, after_seq: int, limit: int) -> list[Receipt]:
    query = f"""
        {_SELECT} WHERE r.seq > $1 AND ($2::text IS NULL OR outcome = $2)
            AND (NOT $3 OR (outcome = ANY($4) AND {_UNREFUNDED}))
        ORDER BY r.seq LIMIT $5
    """
    return list(
        map(Receipt._make, await tx.fetch(query, after_seq, outcome, refundable_only, _REFUNDABLE_OUTCOMES, limit))
    )


async def refund(tx: Tx, config: Config, authority: Authority, ref: str, even_if_funding: bool) -> Submitted:
    """Create a payout of a receipt's whole amount to its sender.

    A repeat returns the same payout, unless that was cancelled.
    """
    receipt = await get(tx, ref, lock=True)
    if receipt.outcome not in _REFUNDABLE_OUTCOMES or receipt.sender is None:
        raise Conflict("not_refundable", f"only money that bought nothing is refunded, and this is {receipt.outcome}")
    if receipt.may_be_funding and not (even_if_funding or receipt.refund_id):
        detail = 'it has no memo, so it may be your own top-up; if it is not, add "evenIfFunding": true'
        raise Conflict("may_be_funding", detail)
    # After a rotation the money is with the asset's new wallet, not with the one that received it.
    wallet = wallet_of(config, receipt.asset)
    payout_id, sender = await _payout_id(tx, receipt), parse_recipient(config, wallet, receipt.sender)
    request = NewPayout(payout_id, wallet, receipt.asset, sender, receipt.amount, kind="refund", debit=receipt.credit)
    [submitted] = await create_payouts(tx, config, [request])
    if submitted.created:
        await audit(tx, authority, "receipt.refund", f"receipt:{ref}", payout=request.id)
    return submitted


async def _payout_id(tx: Tx, receipt: Receipt) -> str:
    if not receipt.unrefunded:
        return str(receipt.refund_id)
    first = refund_id(str(receipt.tx_hash))
    # After a restore, the chain may hold a refund that the database lacks. Reusing its id makes intake adopt that
    # transaction instead of sending another.
    for transfer in await foreign.unmatched(tx, [str(receipt.sender)]):
        if transfer.payout_id and transfer.payout_id.startswith(first):
            return transfer.payout_id
    if receipt.refund_id is None:
        return first
    return f"{first}{_REPEAT_MARK}{int(receipt.refund_id.partition(_REPEAT_MARK)[2] or 1) + 1}"


def view(receipt: Receipt) -> ReceiptView:
    return {
        "id": receipt.ref,
        "wallet": receipt.wallet,
        "asset": receipt.asset,
        "amount": format_amount(receipt.amount, receipt.decimals),
        "from": receipt.sender,
        "memo": receipt.memo.decode(errors="replace"),
        "memoHex": receipt.memo.hex(),
        "orderId": None if receipt.outcome == "unknown_memo" else order_id_in(receipt.memo),
        "txHash": receipt.tx_hash,
        "blockNumber": receipt.block,
        "minedAt": receipt.mined_at,
        "outcome": receipt.outcome,
        "account": receipt.credit,
        "mayBeFunding": receipt.may_be_funding,
        "refundId": receipt.refund_id,
        "refundStatus": receipt.refund_status,
    }
