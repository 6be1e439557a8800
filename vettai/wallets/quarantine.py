"""Keeps a wallet paused while its key may have sent transactions that the chain has yet to show us."""

from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.db.events import skip_event_ids
from vettai.errors import Conflict
from vettai.wallets import store
from vettai.wallets.store import END_UNKNOWN

# More than any database makes between two backups.
_EVENT_ID_JUMP = 10**12


async def begin(tx: Tx, name: str, reason: str) -> None:
    await store.pause(tx, name, reason)
    query = "UPDATE wallets SET quarantine = $2, quarantined_at = now() WHERE name = $1 AND quarantine IS NULL"
    await tx.execute(query, name, END_UNKNOWN)


async def declare_restored(tx: Tx, by: Authority) -> list[str]:
    """Quarantine every wallet afresh, because the database came from a backup. Return their names."""
    names = [row["name"] for row in await tx.fetch("SELECT name FROM wallets ORDER BY name")]
    for name in names:
        await store.pause(tx, name, "the database was restored from a backup")
    await tx.execute("UPDATE wallets SET quarantine = $1, quarantined_at = now(), epoch = epoch + 1", END_UNKNOWN)
    # Readers hold cursors from the events that were lost. New events must come after those.
    await skip_event_ids(tx, _EVENT_ID_JUMP)
    await audit(tx, by, "database.restored", "database")
    return names


async def set_end_block(tx: Tx, name: str, end_block: int) -> None:
    query = "UPDATE wallets SET quarantine = $2 WHERE name = $1 AND quarantine = $3"
    await tx.execute(query, name, end_block, END_UNKNOWN)


async def end(tx: Tx, name: str, end_block: int) -> None:
    """End the quarantine whose last block is now booked. The wallet stays paused until a person resumes it."""
    await tx.execute("UPDATE wallets SET quarantine = NULL WHERE name = $1 AND quarantine = $2", name, end_block)


async def require_none(tx: Tx, name: str) -> None:
    if quarantine := (await store.wallet_state(tx, name)).quarantine:
        when = (
            "the node shows a block mined since, and nothing pending"
            if quarantine.end_block is None
            else f"block {quarantine.end_block} is final"
        )
        raise Conflict("quarantined", f"what the key sent without this database is not known until {when}")
