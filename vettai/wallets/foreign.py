"""What a key sent without this database knowing. Finding any of it quarantines the wallet."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vettai.chains.model import Cursor, ForeignTransfer, KeyUse
from vettai.db import Tx, Unnest, columns
from vettai.errors import Stale
from vettai.ledger.accounts import HOUSE, UNEXPLAINED
from vettai.ledger.journal import Entry, post
from vettai.wallets import cursors, quarantine
from vettai.wallets.store import wallet_state

_ADVICE = "a restored backup, a leaked key or a second deployment"

_COLUMNS = "wallet, tx_hash, position, block, asset, recipient, amount, names AS payout_id, cleared"
_FOUND = Unnest(
    2,
    tx_hash="text",
    position="int",
    block="bigint",
    asset="text",
    recipient="text",
    amount="numeric",
    payout_id="text",
)
_INSERT = f"""
    INSERT INTO foreign_transfers (wallet, tx_hash, position, block, asset, recipient, amount, names)
    SELECT $1, * FROM {_FOUND}
"""
_MATCH = """
    UPDATE foreign_transfers f SET payout = m.payout
    FROM unnest($1::text[], $2::text[], $3::int[], $4::bigint[]) m (wallet, tx_hash, position, payout)
    WHERE (f.wallet, f.tx_hash, f.position) = (m.wallet, m.tx_hash, m.position) AND f.payout IS NULL
"""


class StoredTransfer(NamedTuple):
    """A row of `foreign_transfers`."""

    wallet: str
    tx_hash: str
    position: int
    block: int
    asset: str | None
    """None if the call does not say."""
    recipient: str
    amount: int
    payout_id: str | None
    """The payout that its memo names."""
    cleared: bool
    """A person has seen to its recipient's balance."""


async def check_key(tx: Tx, wallet: str, use: KeyUse) -> None:
    """Quarantine the wallet unless all of this is ours. The chain must have been read before this transaction began."""
    next_slot = (await wallet_state(tx, wallet)).next_slot
    if use.slots_used > next_slot:
        await quarantine.begin(tx, wallet, f"the chain shows nonce {next_slot} used, but not by us: {_ADVICE}")
    elif unknown := await _unrecorded(tx, wallet, use.hashes):
        await _quarantine_over(tx, wallet, unknown[0])


async def record(
    tx: Tx, wallet: str, cursor: Cursor, transfers: Sequence[ForeignTransfer], slots_explained: int
) -> None:
    """Store and book the transfers that are new, and move the wallet's next slot past those that they used."""
    await cursors.lock_at(tx, wallet, cursor)
    unknown = set(await _unrecorded(tx, wallet, [transfer.tx_hash for transfer in transfers]))
    new = {(each.tx_hash, each.position): each for each in reversed(transfers) if each.tx_hash in unknown}.values()
    rows, entries = [], []
    for each in new:
        # What the key sent before the first boot is the operator's own affair, and pays no payout.
        recent = each.block > cursor.opened_block
        rows.append(each if recent else each._replace(recipient=None))
        for held, amount in each.costs.items():
            ref, debit = f"{each.tx_hash}/{held.account}/{held.asset}", UNEXPLAINED if recent else HOUSE
            entries.append(Entry("foreign", ref, debit, held.account, held.asset, amount, each.block))
    await tx.execute(_INSERT, wallet, *_FOUND.of(rows))
    await post(tx, entries)
    if alarming := [each.tx_hash for each in new if each.block > cursor.opened_block]:
        await _quarantine_over(tx, wallet, alarming[-1])
    await cursors.note_settled(tx, wallet, max(transfer.block for transfer in transfers))
    await tx.execute("UPDATE wallets SET next_slot = $2 WHERE name = $1 AND next_slot < $2", wallet, slots_explained)


async def not_ours(tx: Tx, hashes: Sequence[str]) -> list[str]:
    """Those of the hashes that are no attempt of ours, in order."""
    query = "SELECT h FROM unnest($1::text[]) h WHERE NOT EXISTS (SELECT FROM signed_hashes WHERE hash = h)"
    return [row["h"] for row in await tx.fetch(query, hashes)] if hashes else []


async def _unrecorded(tx: Tx, wallet: str, hashes: Sequence[str]) -> list[str]:
    if not (foreign := await not_ours(tx, hashes)):
        return []
    query = "SELECT tx_hash FROM foreign_transfers WHERE wallet = $1 AND tx_hash = ANY($2)"
    recorded = {row["tx_hash"] for row in await tx.fetch(query, wallet, foreign)}
    return [tx_hash for tx_hash in foreign if tx_hash not in recorded]


async def _quarantine_over(tx: Tx, wallet: str, tx_hash: str) -> None:
    await quarantine.begin(tx, wallet, f"the key sent {tx_hash}, which is not ours: {_ADVICE}")


async def unmatched(tx: Tx, recipients: Sequence[str]) -> list[StoredTransfer]:
    """The transfers to these recipients that no payout is matched with, oldest first."""
    query = f"""
        SELECT {_COLUMNS} FROM foreign_transfers WHERE payout IS NULL AND recipient = ANY($1) ORDER BY block, position
    """
    return [StoredTransfer(**row) for row in await tx.fetch(query, recipients)] if recipients else []


async def match(tx: Tx, transfers: Mapping[int, StoredTransfer]) -> None:
    """Match each transfer with a payout, given by its `seq`. Raises `Stale` if one has been matched meanwhile."""
    rows = [(each.wallet, each.tx_hash, each.position, seq) for seq, each in transfers.items()]
    if await tx.execute(_MATCH, *columns(rows, 4)) != len(rows):
        raise Stale


async def matched_with(tx: Tx, payout_seq: int) -> StoredTransfer | None:
    row = await tx.fetchrow(f"SELECT {_COLUMNS} FROM foreign_transfers WHERE payout = $1", payout_seq)
    return StoredTransfer(**row) if row else None


async def unmatch(tx: Tx, payout_seq: int) -> StoredTransfer | None:
    """Free the transfer that a payout is matched with, if any, and return it."""
    query = f"UPDATE foreign_transfers SET payout = NULL WHERE payout = $1 RETURNING {_COLUMNS}"
    row = await tx.fetchrow(query, payout_seq)
    return StoredTransfer(**row) if row else None


async def clear_recipient(tx: Tx, recipient: str) -> None:
    """Record that a person has seen to the balance of the user at this address."""
    await tx.execute("UPDATE foreign_transfers SET cleared = true WHERE recipient = $1 AND payout IS NULL", recipient)


async def payouts_matched_with(tx: Tx, hashes: Sequence[str]) -> list[int]:
    """The `seq` of each payout that is matched with one of these transactions."""
    query = "SELECT payout FROM foreign_transfers WHERE tx_hash = ANY($1) AND payout IS NOT NULL"
    return [row["payout"] for row in await tx.fetch(query, hashes)]
