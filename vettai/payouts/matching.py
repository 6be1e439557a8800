"""Compares unsigned payouts with foreign transfers, so that none repeats a payment that the database has forgotten."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from vettai.db import Tx
from vettai.ledger.accounts import UNEXPLAINED
from vettai.payouts import rows, store, transitions
from vettai.payouts.model import Change, Payout
from vettai.wallets import foreign
from vettai.wallets.foreign import StoredTransfer


class MatchKind(Enum):
    PROVEN = auto()
    """The transfer's memo names the payout, and the amounts agree."""
    LOOKALIKE = auto()
    """It could be the payout's payment, but nothing proves that."""
    BALANCE_SPENT = auto()
    """The payout is a user's withdrawal, and the transfer may be an earlier one that already took that balance."""


class Match(NamedTuple):
    payout: Payout
    transfer: StoredTransfer
    kind: MatchKind


def match_transfers(payouts: Sequence[Payout], transfers: Sequence[StoredTransfer]) -> list[Match]:
    """Find the payouts that these transfers may already have paid. One transfer accounts for one payout."""
    candidates: dict[str, list[Payout]] = {transfer.recipient: [] for transfer in transfers}
    for payout in payouts:
        if payout.recipient in candidates:
            candidates[payout.recipient].append(payout)
    matches, unmatched = [], []
    for transfer in transfers:
        waiting = candidates[transfer.recipient]
        if same := next((each for each in waiting if _may_be(transfer, each)), None):
            proven = transfer.payout_id == same.id and transfer.amount == same.amount
            matches.append(Match(same, transfer, MatchKind.PROVEN if proven else MatchKind.LOOKALIKE))
            waiting.remove(same)
        elif not transfer.cleared:
            unmatched.append(transfer)
    for transfer in unmatched:
        waiting = candidates[transfer.recipient]
        matches += [
            Match(each, transfer, MatchKind.BALANCE_SPENT) for each in waiting if _may_have_spent(transfer, each)
        ]
        waiting[:] = [each for each in waiting if not _may_have_spent(transfer, each)]
    return matches


def _may_be(transfer: StoredTransfer, payout: Payout) -> bool:
    if _dismissal(transfer) in payout.overrides:
        return False
    if transfer.payout_id is not None:
        # A cancelled refund is made again under its first id, two tildes and a number.
        return transfer.payout_id.partition("~~")[0] == payout.id.partition("~~")[0]
    return transfer.amount == payout.amount and transfer.asset in (None, payout.asset)


def _may_have_spent(transfer: StoredTransfer, payout: Payout) -> bool:
    same_asset = transfer.asset in (None, payout.asset)
    return payout.reserve is not None and same_asset and _dismissal(transfer) not in payout.overrides


def _dismissal(transfer: StoredTransfer) -> str:
    """The override by which a person says that this one transfer was not a payout's payment."""
    return f"foreign:{transfer.tx_hash}:{transfer.position}"


async def find_matches(tx: Tx, payouts: Sequence[Payout]) -> list[Match]:
    return match_transfers(payouts, await foreign.unmatched(tx, [payout.recipient for payout in payouts]))


async def find_all_matches(tx: Tx, wallet: str) -> list[Match]:
    """Search a paused wallet's whole queue. A running signer asks only about the payouts that it is about to sign."""
    clause = """
        WHERE status = 'queued' AND wallet = $1
            AND recipient IN (SELECT recipient COLLATE "C" FROM unmatched_recipients)
        ORDER BY seq LIMIT 10000
    """
    return await find_matches(tx, await rows.select(tx, clause, wallet))


async def apply_matches(tx: Tx, matches: Sequence[Match]) -> None:
    """Mark a payout paid if a memo proves it, and hold any other for a person."""
    await foreign.match(tx, {m.payout.seq: m.transfer for m in matches if m.kind is not MatchKind.BALANCE_SPENT})
    # The transfer was booked as unexplained when it was found. An adopted one now has its explanation.
    await store.change(tx, [Change(match.payout, _matched(match)) for match in matches], paid_from=UNEXPLAINED)


def _matched(match: Match) -> Payout:
    transfer = match.transfer
    if match.kind is MatchKind.PROVEN:
        return transitions.adopted(match.payout, transfer.tx_hash, transfer.block)
    did = "paid it" if match.kind is MatchKind.LOOKALIKE else "paid out this user's balance"
    reason = f"transaction {transfer.tx_hash}, which is not ours, may already have {did}"
    return transitions.suspected(match.payout, reason)


async def dismiss(tx: Tx, payout: Payout) -> None:
    """Record that the transfer over which a payout is held did not pay it. Other transfers still might have."""
    if transfer := await foreign.unmatch(tx, payout.seq):
        await store.add_override(tx, payout, _dismissal(transfer))
    else:
        await foreign.clear_recipient(tx, payout.recipient)
