"""What our key sent without the database knowing. It pauses the wallet, and no payout repeats it unasked."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from vettai.chains.rail import Cursor, ForeignTransfer
from vettai.db import Row, Tx, columns
from vettai.ledger.accounts import HOUSE, UNEXPLAINED
from vettai.ledger.journal import Entry, post
from vettai.payouts import store, wallets
from vettai.payouts.model import Payout
from vettai.settings.chains import Wallet

_ADVICE = "a restored backup, a leaked key or a second deployment"


class Likeness(Enum):
    PROVEN = auto()
    """The transfer's memo names the payout, and the amounts agree."""
    SAME = auto()
    SPENT = auto()
    """A user's withdrawal, where the transfer may be an earlier one that already took that balance."""


class Match(NamedTuple):
    payout: Payout
    transfer: Row
    likeness: Likeness


async def check_key(tx: Tx, wallet: str, nonce: int | None, hashes: Sequence[str] = ()) -> bool:
    """Pause the wallet unless what the chain showed, before this transaction began, is all ours."""
    next_slot = await tx.fetchval("SELECT next_slot FROM wallets WHERE name = $1", wallet)
    if nonce is not None and nonce > next_slot:
        await wallets.quarantine(tx, wallet, f"the chain shows nonce {next_slot} used, but not by us: {_ADVICE}")
        return False
    if unknown := await _unknown(tx, wallet, hashes):
        await _pause_over(tx, wallet, unknown[0])
    return not unknown


async def record(tx: Tx, wallet: Wallet, cursor: Cursor, transfers: Sequence[ForeignTransfer]) -> None:
    unknown = set(await _unknown(tx, wallet.name, [transfer.tx_hash for transfer in transfers]))
    new = {each[:2]: each for each in reversed(transfers) if each.tx_hash in unknown}.values()
    rows, entries = [], []
    for each in new:
        # What the key sent before the first boot is the operator's own affair, and pays no payout.
        recent = each.block > cursor.opened_block
        rows.append((each if recent else each._replace(recipient=None))[:7])
        for held, amount in each.costs.items():
            ref, debit = f"{each.tx_hash}/{held.account}/{held.asset}", UNEXPLAINED if recent else HOUSE
            entries.append(Entry("foreign", ref, debit, held.account, held.asset, amount, each.block))
    query = """
        INSERT INTO foreign_transfers (wallet, tx_hash, position, block, asset, recipient, amount, names)
        SELECT $1, * FROM unnest($2::text[], $3::int[], $4::bigint[], $5::text[], $6::text[], $7::numeric[], $8::text[])
    """
    await tx.execute(query, wallet.name, *columns(rows, 7))
    await post(tx, entries)
    if alarming := [each.tx_hash for each in new if each.block > cursor.opened_block]:
        await _pause_over(tx, wallet.name, alarming[-1])


async def _unknown(tx: Tx, wallet: str, hashes: Sequence[str]) -> list[str]:
    query = """
        SELECT h FROM unnest($1::text[]) h
        WHERE NOT EXISTS (SELECT FROM attempts WHERE hash = h)
            AND NOT EXISTS (SELECT FROM foreign_transfers WHERE (wallet, tx_hash) = ($2, h))
    """
    return [row["h"] for row in await tx.fetch(query, hashes, wallet)] if hashes else []


async def _pause_over(tx: Tx, wallet: str, tx_hash: str) -> None:
    await wallets.quarantine(tx, wallet, f"the key sent {tx_hash}, which is not ours: {_ADVICE}")


async def find_matches(tx: Tx, payouts: Sequence[Payout]) -> list[Match]:
    """The payouts that a foreign transfer may already have paid. One transfer accounts for one payout."""
    query = "SELECT * FROM foreign_transfers WHERE payout IS NULL AND recipient = ANY($1) ORDER BY block, position"
    rows = await tx.fetch(query, [payout.recipient for payout in payouts]) if payouts else []
    candidates: dict[str, list[Payout]] = {row["recipient"]: [] for row in rows}
    for payout in payouts:
        if payout.recipient in candidates:
            candidates[payout.recipient].append(payout)
    matches, unmatched = [], []
    for row in rows:
        waiting = candidates[row["recipient"]]
        if same := next((each for each in waiting if _may_be(row, each)), None):
            proven = row["names"] == same.id and row["amount"] == same.amount
            matches.append(Match(same, row, Likeness.PROVEN if proven else Likeness.SAME))
            waiting.remove(same)
        elif not row["cleared"]:
            unmatched.append(row)
    for row in unmatched:
        waiting = candidates[row["recipient"]]
        matches += [Match(each, row, Likeness.SPENT) for each in waiting if _may_have_spent(row, each)]
        waiting[:] = [each for each in waiting if not _may_have_spent(row, each)]
    return matches


def _may_be(transfer: Row, payout: Payout) -> bool:
    if _dismissal(transfer) in payout.lifted:
        return False
    if transfer["names"] is not None:
        # A cancelled refund is made again under its first id, two tildes and a number.
        return bool(transfer["names"].partition("~~")[0] == payout.id.partition("~~")[0])
    return bool(transfer["amount"] == payout.amount and transfer["asset"] in (None, payout.asset))


def _may_have_spent(transfer: Row, payout: Payout) -> bool:
    same_asset = transfer["asset"] in (None, payout.asset)
    return payout.reserve is not None and same_asset and _dismissal(transfer) not in payout.lifted


def _dismissal(transfer: Row) -> str:
    """In a payout's `lifted` once a person has said that this one transfer was not its payment."""
    return f"foreign:{transfer['tx_hash']}:{transfer['position']}"


async def apply_matches(tx: Tx, matches: Sequence[Match]) -> None:
    """Adopt a transfer whose memo proves it. Hold any other payout for a person."""
    query = """
        UPDATE foreign_transfers f SET payout = m.payout
        FROM unnest($1::text[], $2::text[], $3::int[], $4::bigint[]) m (wallet, tx_hash, position, payout)
        WHERE (f.wallet, f.tx_hash, f.position) = (m.wallet, m.tx_hash, m.position) AND f.payout IS NULL
    """
    keys = [
        (transfer["wallet"], transfer["tx_hash"], transfer["position"], payout.seq)
        for payout, transfer, likeness in matches
        if likeness is not Likeness.SPENT
    ]
    if await tx.execute(query, *columns(keys, 4)) != len(keys):
        raise store.Stale
    # The transfer was booked as unexplained when it was found. An adopted one now has its explanation.
    await store.change(tx, [(match.payout, _matched(match)) for match in matches], paid_from=UNEXPLAINED)


def _matched(match: Match) -> Payout:
    payout, transfer, likeness = match
    if likeness is Likeness.PROVEN:
        return payout._replace(status="paid", tx_hash=transfer["tx_hash"], block=transfer["block"], reason=None)
    did = "paid it" if likeness is Likeness.SAME else "paid out this user's balance"
    reason = f"transaction {transfer['tx_hash']}, which is not ours, may already have {did}"
    return payout._replace(status="held", needs_review=True, reason=reason)


async def find_all_matches(tx: Tx, wallet: str) -> list[Match]:
    """Among a whole queue. A running signer asks only about the payouts that it is about to sign."""
    clause = """
        WHERE status = 'queued' AND wallet = $1
            AND recipient IN (SELECT recipient COLLATE "C" FROM foreign_transfers WHERE payout IS NULL)
        ORDER BY seq LIMIT 10000
    """
    return await find_matches(tx, await store.select(tx, clause, wallet))


async def matched_transfer(tx: Tx, payout: Payout) -> Row | None:
    """The transfer of this payout's own amount that it is held over."""
    query = "SELECT tx_hash, block FROM foreign_transfers WHERE payout = $1 AND amount = $2"
    return await tx.fetchrow(query, payout.seq, payout.amount)


async def dismiss(tx: Tx, payout: Payout) -> None:
    """A person has said that what the payout is held over did not pay it. Other transfers still might have."""
    query = "UPDATE foreign_transfers SET payout = NULL WHERE payout = $1 RETURNING tx_hash, position"
    if transfer := await tx.fetchrow(query, payout.seq):
        await tx.execute(
            "UPDATE payouts SET lifted = lifted || $2::text WHERE seq = $1", payout.seq, _dismissal(transfer)
        )
    else:
        query = "UPDATE foreign_transfers SET cleared = true WHERE recipient = $1 AND payout IS NULL"
        await tx.execute(query, payout.recipient)
