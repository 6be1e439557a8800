"""How far each wallet's chain has been booked. The row's lock makes the watchers' writes go one at a time."""

from vettai.chains.model import Cursor, Opening
from vettai.db import Tx
from vettai.errors import Stale
from vettai.ledger.accounts import HOUSE
from vettai.ledger.journal import Entry, post
from vettai.wallets.leases import Lease, hold_lease


async def open_books(tx: Tx, lease: Lease, opening: Opening) -> None:
    """Adopt the chain as it is, with its balances as the house's. Only a wallet's first boot does this."""
    await hold_lease(tx, lease)
    query = "UPDATE wallets SET next_slot = $2 WHERE name = $1 AND next_slot IS NULL"
    if not await tx.execute(query, lease.wallet, opening.next_slot):
        return
    cursor, block = opening.cursor, opening.cursor.books_block
    query = (
        "INSERT INTO cursors (wallet, opened_block, settled_block, books_block, books_hash) VALUES ($1, $2, $3, $4, $5)"
    )
    await tx.execute(query, lease.wallet, cursor.opened_block, cursor.settled_block, block, cursor.books_hash)
    entries = (
        Entry("opening", f"{held.account}/{held.asset}", held.account, HOUSE, held.asset, amount, block)
        for held, amount in opening.balances.items()
    )
    await post(tx, entries)
    tx.log("info", "wallet.opened", block=block, next_slot=opening.next_slot)
    tx.notify(f"watcher:{lease.wallet}")


async def lock(tx: Tx, wallet: str) -> int | None:
    """Lock the cursor until the commit. Return its `books_block`, or None if the books are not open."""
    block: int | None = await tx.fetchval("SELECT books_block FROM cursors WHERE wallet = $1 FOR UPDATE", wallet)
    return block


async def lock_at(tx: Tx, wallet: str, cursor: Cursor) -> None:
    """Lock the cursor until the commit. Raises `Stale` if it has moved since it was read."""
    if await lock(tx, wallet) != cursor.books_block:
        raise Stale


async def note_settled(tx: Tx, wallet: str, block: int) -> None:
    await tx.execute("UPDATE cursors SET settled_block = greatest(settled_block, $2) WHERE wallet = $1", wallet, block)


async def move(tx: Tx, wallet: str, books_block: int, books_hash: str | None) -> None:
    query = "UPDATE cursors SET books_block = $2, books_hash = $3 WHERE wallet = $1"
    await tx.execute(query, wallet, books_block, books_hash)
