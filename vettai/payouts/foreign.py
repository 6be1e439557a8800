"""What our key sent without the database knowing. It pauses the wallet, and no payout repeats it unasked."""

from collections.abc import Sequence
from typing import NamedTuple

from vettai.chains.rail import Cursor, ForeignTransfer
from vettai.db import Tx, columns
from vettai.ledger.accounts import HOUSE, UNEXPLAINED
from vettai.ledger.journal import Entry, post
from vettai.payouts import store, wallets
from vettai.payouts.model import Payout
from vettai.settings.chains import Wallet

GATE = "foreign_transfer"
"""In a payout's `lifted` once a person has said that the transfer it resembles is not its payment."""

_ADVICE = "a restored backup, a leaked key or a second deployment"


class Match(NamedTuple):
    payout: Payout
    wallet: str
    tx_hash: str
    position: int
    block: int
    proven: bool
    """Its memo names the payout, and the recipient and amount agree."""


async def check_key(tx: Tx, wallet: str, nonce: int | None, hashes: Sequence[str] = ()) -> bool:
    """Pause the wallet unless what the chain showed, before this transaction began, is all ours."""
    next_slot = await tx.fetchval("SELECT next_slot FROM wallets WHERE name = $1", wallet)
    if nonce is not None and nonce > next_slot:
        await wallets.quarantine(tx, wallet, f"the chain shows nonce {next_slot} used, but not by us: {_ADVICE}")
        return False
    if unknown := await _unknown(tx, hashes):
        await _pause_over(tx, wallet, unknown[0])
    return not unknown


async def record(tx: Tx, wallet: Wallet, cursor: Cursor, transfers: Sequence[ForeignTransfer]) -> None:
    unknown = set(await _unknown(tx, [transfer.tx_hash for transfer in transfers]))
    transfers = [transfer for transfer in transfers if transfer.tx_hash in unknown]
    recent = [transfer for transfer in transfers if transfer.block > cursor.opened_block]
    if recent:
        await _pause_over(tx, wallet.name, recent[0].tx_hash)
        query = """
            INSERT INTO foreign_transfers (wallet, tx_hash, position, block, asset, recipient, amount, names)
            SELECT $1, * FROM unnest(
                $2::text[], $3::int[], $4::bigint[], $5::text[], $6::text[], $7::numeric[], $8::text[]
            )
        """
        await tx.execute(query, wallet.name, *columns([transfer[:7] for transfer in recent], 7))
    entries = []
    for each in transfers:
        # What the key sent before the first boot is the operator's own affair.
        debit = UNEXPLAINED if each.block > cursor.opened_block else HOUSE
        entries.append(Entry("foreign", each.tx_hash, debit, wallet.gas.account, wallet.coin, each.cost, each.block))
    await post(tx, entries)


async def _unknown(tx: Tx, hashes: Sequence[str]) -> list[str]:
    query = """
        SELECT h FROM unnest($1::text[]) h
        WHERE NOT EXISTS (SELECT FROM attempts WHERE hash = h)
            AND NOT EXISTS (SELECT FROM foreign_transfers WHERE tx_hash = h)
    """
    return [row["h"] for row in await tx.fetch(query, hashes)] if hashes else []


async def _pause_over(tx: Tx, wallet: str, tx_hash: str) -> None:
    await wallets.quarantine(tx, wallet, f"the key sent {tx_hash}, which is not ours: {_ADVICE}")


async def find_matches(tx: Tx, payouts: Sequence[Payout]) -> list[Match]:
    """The payouts that a foreign transfer may already have paid. One transfer accounts for one payout."""
    query = "SELECT * FROM foreign_transfers WHERE payout IS NULL AND recipient = ANY($1) ORDER BY block, position"
    rows = await tx.fetch(query, [payout.recipient for payout in payouts]) if payouts else []
    candidates: dict[str, list[Payout]] = {row["recipient"]: [] for row in rows}
    for payout in payouts:
        if payout.recipient in candidates and GATE not in payout.lifted:
            candidates[payout.recipient].append(payout)
    matches = []
    for row in rows:
        for payout in candidates[row["recipient"]]:
            same = row["amount"] == payout.amount and row["asset"] in (None, payout.asset)
            if row["names"] == payout.id or (row["names"] is None and same):
                proven = same and row["names"] is not None
                matches.append(Match(payout, row["wallet"], row["tx_hash"], row["position"], row["block"], proven))
                candidates[row["recipient"]].remove(payout)
                break
    return matches


async def apply_matches(tx: Tx, matches: Sequence[Match]) -> None:
    """Adopt a transfer whose memo proves it. Hold any other payout for a person."""
    query = """
        UPDATE foreign_transfers f SET payout = m.payout
        FROM unnest($1::text[], $2::text[], $3::int[], $4::bigint[]) m (wallet, tx_hash, position, payout)
        WHERE (f.wallet, f.tx_hash, f.position) = (m.wallet, m.tx_hash, m.position) AND f.payout IS NULL
    """
    keys = [(match.wallet, match.tx_hash, match.position, match.payout.seq) for match in matches]
    if await tx.execute(query, *columns(keys, 4)) != len(matches):
        raise store.Stale
    # The transfer was booked as unexplained when it was found. An adopted one now has its explanation.
    await store.change(tx, [(match.payout, _matched(match)) for match in matches], paid_from=UNEXPLAINED)


def _matched(match: Match) -> Payout:
    if match.proven:
        return match.payout._replace(status="paid", tx_hash=match.tx_hash, block=match.block, reason=None)
    reason = f"transaction {match.tx_hash}, which is not ours, may already have paid it"
    return match.payout._replace(status="held", needs_review=True, reason=reason)


async def find_all_matches(tx: Tx, wallet: str) -> list[Match]:
    """Among a whole queue. A running signer asks only about the payouts that it is about to sign."""
    clause = """
        WHERE status = 'queued' AND wallet = $1
            AND recipient IN (SELECT recipient COLLATE "C" FROM foreign_transfers WHERE payout IS NULL)
        ORDER BY seq LIMIT 10000
    """
    return await find_matches(tx, await store.select(tx, clause, wallet))


async def matched_transaction(tx: Tx, payout: Payout) -> tuple[str, int]:
    [row] = await tx.fetch("SELECT tx_hash, block FROM foreign_transfers WHERE payout = $1", payout.seq)
    return row["tx_hash"], row["block"]


async def unmatch(tx: Tx, payout: Payout) -> None:
    await tx.execute("UPDATE foreign_transfers SET payout = NULL WHERE payout = $1", payout.seq)
