"""The record of which cluster, database and timeline the data lives in. The view `database_location` compares them."""

from typing import NamedTuple

from vettai.db import Tx

_RECORD = """
    UPDATE database_identity SET (cluster_id, database_oid, table_oid, timeline)
        = (SELECT cluster_id, database_oid, table_oid, timeline FROM database_location)
"""


class Location(NamedTuple):
    recorded: bool
    """The data is where the record says."""
    restore_sign: str | None
    """Why it seems to have come from a backup. There is none at a first boot, or after a trusted fail-over."""


async def read(tx: Tx) -> Location:
    [row] = await tx.fetch("SELECT recorded, restore_sign FROM database_location")
    return Location(**row)


async def lock(tx: Tx) -> Location:
    """Read the location under a lock, so that only one process acts on a change."""
    await tx.execute("SELECT FROM database_identity FOR UPDATE")
    return await read(tx)


async def record(tx: Tx) -> None:
    await tx.execute(_RECORD)


async def set_trusts_standby(tx: Tx, trusted: bool) -> None:
    await tx.execute("UPDATE database_identity SET trusts_standby = $1", trusted)
