"""Listing what came in, and sending back what bought nothing."""

from datetime import datetime
from typing import Any, NamedTuple, get_args

from vettai.config import Config
from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Conflict, NotFound
from vettai.money import format_amount
from vettai.payouts.intake import Submitted, create_payouts, parse_recipient, wallet_of
from vettai.payouts.model import NewPayout, mint_id
from vettai.shop.rules import Miss, order_id_in
from vettai.wallets import foreign

_MISSES = get_args(Miss)
_HASH_DIGITS = 44  # As many as fit in an id, with room for a number.
_AGAIN = "~~"
_FIRST_ID = f"""(('{mint_id("refund", "")}' || left(r.tx_hash, {_HASH_DIGITS})) COLLATE "C")"""
# A cancelled payout has a block only if a final transaction moved something, which a person could not call its payment.
_UNREFUNDED = "(p.id IS NULL OR (p.status = 'cancelled' AND p.block IS NULL))"
_SELECT = f"""
    SELECT r.seq, ref, r.wallet, r.asset, a.decimals, r.amount, sender, memo, r.tx_hash, r.block, mined_at, outcome,
        credit, p.id, p.status, {_UNREFUNDED}
    FROM receipts r JOIN assets a ON a.symbol = r.asset LEFT JOIN LATERAL (
        SELECT (array_agg(id ORDER BY seq DESC))[1] AS id FROM payout_summaries
        WHERE id >= {_FIRST_ID} AND id < {_FIRST_ID} || '{_AGAIN}~'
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
    refund_status: str | None
    unrefunded: bool
    """It has had no refund, or the newest was cancelled before it could move money."""

    @property
    def may_be_funding(self) -> bool:
        return self.outcome == "unknown_memo" and not self.memo


def refund_id(tx_hash: str) -> str:
    """Named by the chain, so that its memo still names it after a backup is restored."""
    return mint_id("refund", tx_hash[:_HASH_DIGITS])


async def get(tx: Tx, ref: str, *, lock: bool = False) -> Receipt:
    if lock:
        # By itself, so that the read below sees a refund made by whoever held the lock.
        await tx.execute("SELECT FROM receipts WHERE ref = $1 FOR UPDATE", ref)
    if (row := await tx.fetchrow(f"{_SELECT} WHERE ref = $1", ref)) is None:
        raise NotFound("not_found", "no receipt has this id")
    return Receipt._make(row)


async def page(tx: Tx, outcome: str | None, refundable_only: bool, after_seq: int, limit: int) -> list[Receipt]:
    query = f"""
        {_SELECT} WHERE r.seq > $1 AND ($2::text IS NULL OR outcome = $2)
            AND (NOT $3 OR (outcome = ANY($4) AND {_UNREFUNDED}))
        ORDER BY r.seq LIMIT $5
    """
    return list(map(Receipt._make, await tx.fetch(query, after_seq, outcome, refundable_only, _MISSES, limit)))


async def refund(tx: Tx, config: Config, authority: Authority, ref: str, even_if_funding: bool) -> Submitted:
    """Owe a receipt's whole amount to its sender. A second call finds the first's payout, unless that was cancelled."""
    receipt = await get(tx, ref, lock=True)
    if receipt.outcome not in _MISSES or receipt.sender is None:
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
    # The chain may hold a refund that a restored backup has forgotten. Under its id, it is adopted and not sent again.
    for transfer in await foreign.unmatched(tx, [str(receipt.sender)]):
        if transfer.payout_id and transfer.payout_id.startswith(first):
            return transfer.payout_id
    if receipt.refund_id is None:
        return first
    return f"{first}{_AGAIN}{int(receipt.refund_id.partition(_AGAIN)[2] or 1) + 1}"


def view(receipt: Receipt) -> dict[str, Any]:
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
