"""Brings a database up to this program's schema, and refuses one that other migrations made."""

import hashlib
from importlib import resources

import asyncpg

from vettai.db import Database, Tx, schema
from vettai.db.locks import BOOT_LOCK
from vettai.errors import Refusal

MIGRATION_SECONDS_MAX = 3600

# What a database can answer to a sound script: no privilege, no schema, a name that is taken, rows that do not fit,
# or someone's view on a column that it alters.
_REJECTIONS = (
    asyncpg.SyntaxOrAccessError,
    asyncpg.InvalidSchemaNameError,
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.DependentObjectsStillExistError,
    asyncpg.FeatureNotSupportedError,
)
_MIGRATIONS_COLUMNS = """
    SELECT attname FROM pg_attribute
    WHERE attrelid = to_regclass(quote_ident(current_schema()) || '.migrations') AND attnum > 0
"""


def read_scripts() -> dict[str, str]:
    """This program's migrations, by file name. Reading as text turns every line ending into a line feed."""
    files = resources.files("vettai.db").joinpath("migrations").iterdir()
    return {file.name: file.read_text(encoding="utf-8") for file in files if file.name.endswith(".sql")}


def checksum(script: str) -> str:
    return hashlib.sha256(script.encode()).hexdigest()


async def migrate(db: Database) -> None:
    """Apply the missing migrations in one transaction. Safe from several processes at once."""
    await db.write(apply_migrations, read_scripts(), seconds=MIGRATION_SECONDS_MAX)


async def take_boot_turn(tx: Tx) -> None:
    """Processes that start together go one at a time."""
    await tx.execute(f"SELECT {BOOT_LOCK}")


async def apply_migrations(tx: Tx, scripts: dict[str, str]) -> list[str]:
    """Run the scripts that the database lacks, and return their names. Raise `Refusal` if it ran any others."""
    version = await tx.fetchval("SELECT current_setting('server_version_num')::int / 10000")
    if version < 15:
        raise Refusal.mismatch("database.url", "PostgreSQL 15 or later", f"PostgreSQL {version}")
    if await tx.fetchval("SELECT current_setting('fsync') = 'off'"):
        tx.log("warning", "database.fsync_off", risk="a power cut can lose commits and pay twice")
    await take_boot_turn(tx)
    applied = await _read_checksums(tx)
    _refuse_other_scripts(applied, scripts)
    if unrecorded := sorted(name for name, stored in applied.items() if stored is None):
        await _refuse_other_schema(tx, unrecorded)
        for name in unrecorded:
            await tx.execute("UPDATE migrations SET checksum = $2 WHERE name = $1", name, checksum(scripts[name]))
        tx.log("info", "database.verified", migrations=len(unrecorded))
    missing = sorted(scripts.keys() - applied.keys())
    for name in missing:
        await _change_schema(tx, f"apply migration {name}", scripts[name])
        await tx.execute("INSERT INTO migrations (name, checksum) VALUES ($1, $2)", name, checksum(scripts[name]))
        tx.log("info", "database.migrated", migration=name)
    return missing


async def _read_checksums(tx: Tx) -> dict[str, str | None]:
    """The applied migrations, with no checksum where the first release applied them."""
    # Not IF NOT EXISTS, which asks for the privilege even when there is nothing to do.
    columns = {row["attname"] for row in await tx.fetch(_MIGRATIONS_COLUMNS)}
    if not {"name", "at"} <= columns:
        create = "CREATE TABLE migrations (name text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())"
        await _change_schema(tx, "create the table migrations", create)
    if "checksum" not in columns:
        await _change_schema(tx, "record checksums", "ALTER TABLE migrations ADD checksum text")
    return {row["name"]: row["checksum"] for row in await tx.fetch("SELECT name, checksum FROM migrations")}


async def _change_schema(tx: Tx, purpose: str, script: str) -> None:
    try:
        await tx.execute(script)
    except _REJECTIONS as error:
        cause = str(error).partition("\n")[0]
        raise _refusal(f"cannot {purpose}: {cause}; correct that and start again") from None


def _refuse_other_scripts(applied: dict[str, str | None], scripts: dict[str, str]) -> None:
    if unknown := applied.keys() - scripts.keys():
        found = f"a newer one, with migration {max(unknown)}; upgrade Vettai"
        raise Refusal.mismatch("database.url", f"a schema up to {max(scripts)}", found)
    for name, stored in sorted(applied.items()):
        if stored not in (None, checksum(scripts[name])):
            raise _refusal(
                f"migration {name} is not the one that this database applied; "
                "undo any edit of that file, or run the version that applied it"
            )


async def _refuse_other_schema(tx: Tx, migrations: list[str]) -> None:
    known = schema.first_schema()
    if unknown := set(migrations) - known.keys():
        raise _refusal(f"migration {min(unknown)} was applied with no checksum; run the version that applied it")
    if differences := schema.differences((known[name] for name in migrations), await schema.describe(tx)):
        name, expected, found = differences[0]
        fault = "is missing" if found is None else f"should be `{expected}`" if expected else "should not be there"
        others = f" (the first of {len(differences)} differences)" if differences[1:] else ""
        raise _refusal(
            f"the schema is not what its migrations make: {name} {fault}{others}; "
            "repair it, or run the version that made it"
        )


def _refusal(reason: str) -> Refusal:
    return Refusal(f"database.url: {reason} (see docs/upgrading.md)")
