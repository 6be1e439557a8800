"""Brings a database up to this program's schema."""

from importlib import resources

from vettai.db.bridge import Database
from vettai.db.transaction import Tx
from vettai.errors import Refusal

_SECONDS_MAX = 3600


async def migrate(db: Database) -> None:
    """Apply the missing migrations in one transaction. Safe from several processes at once."""
    files = resources.files("vettai.db").joinpath("migrations").iterdir()
    scripts = {file.name: file.read_text(encoding="utf-8") for file in files if file.name.endswith(".sql")}
    await db.write(_apply, scripts, seconds=_SECONDS_MAX)


async def take_boot_turn(tx: Tx) -> None:
    """Processes that start together go one at a time."""
    await tx.execute("SELECT pg_advisory_xact_lock(8789, 1)")


async def _apply(tx: Tx, scripts: dict[str, str]) -> None:
    version = await tx.fetchval("SELECT current_setting('server_version_num')::int / 10000")
    if version < 15:
        raise Refusal.mismatch("database.url", "PostgreSQL 15 or later", f"PostgreSQL {version}")
    if await tx.fetchval("SELECT current_setting('fsync') = 'off'"):
        tx.log("warning", "database.fsync_off", risk="a power cut can lose commits and pay twice")
    await take_boot_turn(tx)
    await tx.execute(
        "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())"
    )
    applied = {row["name"] for row in await tx.fetch("SELECT name FROM migrations")}
    if unknown := applied - scripts.keys():
        found = f"a newer one, with migration {max(unknown)}; upgrade Vettai"
        raise Refusal.mismatch("database.url", f"a schema up to {max(scripts)}", found)
    for name in sorted(scripts.keys() - applied):
        await tx.execute(scripts[name])
        await tx.execute("INSERT INTO migrations (name) VALUES ($1)", name)
        tx.log("info", "database.migrated", migration=name)
