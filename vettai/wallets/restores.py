"""Notices that the database came from a backup, by where PostgreSQL says that its data lives."""

from collections.abc import Sequence

from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Conflict
from vettai.wallets import identity, quarantine
from vettai.wallets.leases import LeaseLost


async def notice_restore(tx: Tx) -> None:
    """Do what `vettai restored` does if the data has moved since it was last seen, and record where it is."""
    if (await identity.read(tx)).recorded:
        return
    if sign := (await identity.lock(tx)).restore_sign:
        await quarantine.declare_restored(tx, Authority("vettai", sign))
    else:
        await identity.record(tx)


async def check_database(tx: Tx, configured: Sequence[str]) -> None:
    """Notice a restore, for a process whose config has these wallets."""
    await notice_restore(tx)
    await quarantine.note_configured(tx, configured)


async def require_no_restore(tx: Tx) -> None:
    """Raise `LeaseLost` on a restored database. A backup from the present epoch holds the present lease too."""
    if (await identity.read(tx)).restore_sign:
        raise LeaseLost


async def declare_moved(tx: Tx, by: Authority) -> str | None:
    """Accept the data's new place as holding every commit. Return what would have been taken for a restore."""
    sign = (await identity.lock(tx)).restore_sign
    await identity.record(tx)
    await audit(tx, by, "database.moved", "database", sign=sign)
    return sign


async def trust_standby(tx: Tx, trusted: bool, by: Authority) -> None:
    """Say whether the promotion of a streaming standby is a fail-over that lost nothing, or a restore."""
    await notice_restore(tx)
    if trusted and not await tx.fetchval("SELECT current_setting('synchronous_standby_names')"):
        raise Conflict("no_synchronous_standby", "synchronous_standby_names is empty, so a standby can lack commits")
    await identity.set_trusts_standby(tx, trusted)
    await audit(tx, by, "database.standby", "database", trust="trusted" if trusted else "untrusted")
