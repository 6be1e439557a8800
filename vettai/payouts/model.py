"""What is owed, and how callers see it."""

import hashlib
from datetime import datetime
from typing import Any, Literal, NamedTuple

from vettai.addresses import rail_of
from vettai.chains.rail import Facts
from vettai.ledger.accounts import HOUSE
from vettai.money import format_amount
from vettai.settings.chains import EvmNetwork, NimiqNetwork

Status = Literal["held", "queued", "sending", "paid", "failed", "cancelled"]

ReserveKind = Literal["own", "shared"]
"""Paying consumes either. Failing frees only a payout's own; a shared one stays with whatever took it."""

# With its prefix, an id of this length fills a Nimiq memo.
_MINTED_ID_LENGTH_MAX = 57


class NewPayout(NamedTuple):
    id: str
    wallet: str
    asset: str
    decimals: int
    recipient: str
    amount: int
    kind: str = "payout"
    debit: str = HOUSE
    reserve: ReserveKind | None = None
    user_id: str | None = None
    route: Facts | None = None
    budget: str | None = None
    ip: bytes | None = None
    """From `parse_ip`. Intake stores only its hash, and fills that in below."""
    ip_hash: bytes | None = None


class Payout(NamedTuple):
    """A row of `payouts`."""

    seq: int
    version: int
    id: str
    wallet: str
    asset: str
    decimals: int
    recipient: str
    amount: int
    kind: str
    debit: str
    reserve: ReserveKind | None
    user_id: str | None
    route: Facts | None
    budget: str | None
    ip_hash: bytes | None
    created_at: datetime
    lifted: list[str]
    status: Status
    reason: str | None
    needs_review: bool
    cancelling: bool
    slot: int | None
    tx_hash: str | None
    block: int | None
    fee: int
    facts: Facts | None
    rejections: int
    dead_slots: int
    batch_limit: int | None


def mint_id(kind: str, key: str) -> str:
    """An id for a payout that the service itself owes. No caller's id can hold a tilde."""
    minted = f"{kind}~{key}"
    if len(minted) <= _MINTED_ID_LENGTH_MAX:
        return minted
    return f"{minted[:24]}~{hashlib.sha256(minted.encode()).hexdigest()[:32]}"


def view(payout: Payout) -> dict[str, Any]:
    network = EvmNetwork if rail_of(payout.recipient) == "evm" else NimiqNetwork
    return {
        "id": payout.id,
        "kind": payout.kind,
        "asset": payout.asset,
        "to": payout.recipient,
        "amount": format_amount(payout.amount, payout.decimals),
        "budget": payout.budget,
        "status": payout.status,
        "needsReview": payout.needs_review,
        "reason": payout.reason,
        "txHash": payout.tx_hash,
        "blockNumber": payout.block,
        "fee": format_amount(payout.fee, network.coin_decimals),
        "createdAt": payout.created_at,
    }
