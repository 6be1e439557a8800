"""Compares a database's schema with what the first release's migrations make.

That release stored no checksums, so the schema is the only evidence of what it applied. `first_schema.json` lists the
objects that each of its migrations makes. Reading the catalog against that list needs no privilege, where replaying the
migrations would need a scratch schema.
"""

import json
import re
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import NamedTuple

from vettai.db.transaction import Tx

# It leaves out what an operator may tune, such as owners, grants, tablespaces and storage parameters.
_DESCRIBE = r"""
    WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema()),
    relations AS (SELECT * FROM pg_class WHERE relnamespace = (TABLE here))

    SELECT CASE relkind WHEN 'r' THEN 'table ' ELSE 'sequence ' END || relname AS name,
        CASE relpersistence WHEN 'p' THEN 'logged' ELSE 'unlogged' END AS definition
    FROM relations r WHERE relkind IN ('r', 'S')
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = r.oid AND deptype = 'i')

    -- The position matters, since some statements name no columns. A restore renumbers around dropped ones.
    UNION ALL SELECT 'column ' || relname || '.' || attname, concat_ws(' ',
        '#' || row_number() OVER (PARTITION BY attrelid ORDER BY attnum),
        format_type(atttypid, atttypmod),
        'COLLATE ' || nullif(collname, 'default'),
        CASE WHEN attnotnull THEN 'NOT NULL' END,
        CASE attgenerated WHEN '' THEN 'DEFAULT ' ELSE 'GENERATED ' END || pg_get_expr(adbin, adrelid, true),
        CASE attidentity WHEN 'a' THEN 'ALWAYS IDENTITY' WHEN 'd' THEN 'IDENTITY' END)
    FROM relations r JOIN pg_attribute ON attrelid = r.oid
        LEFT JOIN pg_collation c ON c.oid = attcollation
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped

    -- PostgreSQL 18 also lists each NOT NULL here.
    UNION ALL SELECT 'constraint ' || relname || '.' || conname, pg_get_constraintdef(c.oid, true)
    FROM relations r JOIN pg_constraint c ON conrelid = r.oid WHERE contype <> 'n'

    UNION ALL SELECT 'index ' || relname, concat_ws(' ',
        regexp_replace(pg_get_indexdef(r.oid, 0, true), ' WITH \(.*?\)', ''),
        CASE WHEN NOT indisvalid THEN 'INVALID' END)
    FROM relations r JOIN pg_index ON indexrelid = r.oid
    WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = r.oid AND contype IN ('p', 'u'))

    UNION ALL SELECT 'trigger ' || relname || '.' || tgname, concat_ws(' ',
        pg_get_triggerdef(t.oid, true), CASE WHEN tgenabled NOT IN ('O', 'A') THEN 'DISABLED' END)
    FROM relations r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal

    UNION ALL SELECT 'function ' || proname || '(' || pg_get_function_identity_arguments(p.oid) || ')',
        concat_ws(' ', 'RETURNS', pg_get_function_result(p.oid), 'LANGUAGE', lanname,
            CASE provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' END, 'AS', prosrc)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE pronamespace = (TABLE here)

    -- Before PostgreSQL 16, every column of a view is shown with its table.
    UNION ALL SELECT 'view ' || relname, regexp_replace(pg_get_viewdef(oid, true), '\w+\.', '', 'g')
    FROM relations WHERE relkind = 'v'
"""
# An insert that does not know of such a column fails.
_REQUIRED_COLUMN = re.compile(r"column (\w+)\..* NOT NULL")


class Difference(NamedTuple):
    name: str
    """Such as `column slots.payouts`."""
    expected: str | None
    found: str | None


def first_schema() -> dict[str, dict[str, str]]:
    """For each migration of the first release, the definitions of what it makes, by name."""
    text = resources.files("vettai.db").joinpath("first_schema.json").read_text(encoding="utf-8")
    objects: dict[str, dict[str, str]] = json.loads(text)
    return objects


async def describe(tx: Tx) -> dict[str, str]:
    """The definition of each object in the current schema, by name, in the same words on every PostgreSQL."""
    await tx.execute("SET LOCAL quote_all_identifiers = off")
    return {row["name"]: " ".join(row["definition"].split()) for row in await tx.fetch(_DESCRIBE)}


def differences(migrations: Iterable[Mapping[str, str]], found: Mapping[str, str]) -> list[Difference]:
    """What the migrations make and `found` lacks or defines otherwise.

    Anything more is taken to be the operator's own, unless it is a column that an insert into our table must fill.
    """
    expected = {name: definition for objects in migrations for name, definition in objects.items()}
    changed = [name for name in expected if found.get(name) != expected[name]]
    required = [
        name
        for name in sorted(found.keys() - expected.keys())
        if (column := _REQUIRED_COLUMN.fullmatch(f"{name} {found[name]}")) and f"table {column[1]}" in expected
    ]
    return [Difference(name, expected.get(name), found.get(name)) for name in changed + required]
