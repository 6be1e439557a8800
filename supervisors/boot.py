"""Makes a database ready for a config."""

from contextlib import suppress

import trio

from vettai.config import Config
from vettai.db import Database, DatabaseUnavailable, Tx
from vettai.db.migrate import MIGRATION_SECONDS_MAX, apply_migrations, migrate, read_scripts, take_boot_turn
from vettai.errors import Refusal
from vettai.ledger.assets import register_assets
from vettai.logs import log
from vettai.payouts.store import refuse_stranding
from vettai.wallets.store import register_wallets


async def prepare_database(db: Database, config: Config | None, *, wait_seconds: float = 0) -> None:
    """Migrate, and check the config against what is stored. A server that is not up yet is waited for."""
    deadline = trio.current_time() + wait_seconds
    while True:
        try:
            await migrate(db)
            if config:
                await db.write(_register, config)
            return
        except DatabaseUnavailable as error:
            if error.permanent or trio.current_time() >= deadline:
                raise Refusal.mismatch("database.url", "a database that answers", repr(error.cause)) from None
            log.warning("database.waiting", cause=repr(error.cause))
        await trio.sleep(1)


async def rehearse_boot(db: Database, config: Config) -> list[str]:
    """Do what `prepare_database` does, and roll it back. Return the migrations that it would apply."""
    missing: list[str] = []

    async def rehearse(tx: Tx) -> None:
        missing[:] = await apply_migrations(tx, scripts)
        await _register(tx, config)
        raise _RollBack

    scripts = read_scripts()
    with suppress(_RollBack):
        await db.write(rehearse, seconds=MIGRATION_SECONDS_MAX)
    return missing


class _RollBack(Exception):
    """Ends a transaction with nothing saved."""


async def _register(tx: Tx, config: Config) -> None:
    await take_boot_turn(tx)
    await register_wallets(tx, config)
    await refuse_stranding(tx, config)
    await register_assets(tx, config)
