"""The pool, and the statements that its connections keep."""

import asyncpg
import pytest
import trio
import trio.testing

from tests.processes.servers import pgbouncer
from vettai.db import DatabaseUnavailable, open_database


async def run(db, query, *args):
    return [tuple(row) for row in await db.write(lambda tx: tx.fetch(query, *args))]


async def script(db, text):
    await db.write(lambda tx: tx.execute(text))


async def kept(db):
    rows = await run(db, "SELECT statement FROM pg_prepared_statements WHERE statement !~ 'pg_prepared'")
    return [statement for (statement,) in rows]


async def test_a_direct_connection_prepares_a_statement_once_and_never_keeps_a_batch(world):
    async with world.database() as db:
        for number in range(3):
            assert await run(db, "SELECT $1::int", number) == [(number,)]
        assert await run(db, "SELECT cardinality($1::int[])", list(range(100))) == [(100,)]
        assert [text for text in await kept(db) if "$1::int" in text] == ["SELECT $1::int"]


async def test_no_statement_is_kept_behind_a_pooler(world, cluster):
    def through(pooler):
        return world.database_url.replace(str(cluster.sockets), str(pooler.sockets))

    with pgbouncer(cluster) as pooled:
        async with world.database(), open_database(through(pooled)) as db:
            assert await run(db, "SELECT $1::int", 1) == [(1,)]
            assert await run(db, "SELECT count(*) FROM pg_prepared_statements") == [(0,)]


async def test_the_statements_that_are_kept_are_bounded(world, monkeypatch):
    monkeypatch.setattr("vettai.db.connection._STATEMENTS_MAX", 3)
    async with world.database() as db:
        for number in range(10):
            await run(db, f"SELECT {number}")
        assert sorted(await kept(db)) == ["SELECT 7", "SELECT 8", "SELECT 9"]


async def test_a_kept_statement_outlives_another_processs_migration(world):
    async with world.database() as old, world.database() as new:
        await script(new, "CREATE TABLE things (n int); INSERT INTO things VALUES (1)")
        assert await run(old, "SELECT * FROM things") == [(1,)]
        assert await run(old, "SELECT n FROM things") == [(1,)]
        await script(new, "ALTER TABLE things ALTER n TYPE numeric, ADD name text DEFAULT 'a'")
        assert await run(old, "SELECT * FROM things") == [(1, "a")]
        assert await run(old, "SELECT n FROM things") == [(1,)]


async def test_a_statement_whose_parameter_changed_its_type_fails_only_once(world):
    async with world.database() as db:
        await script(db, "CREATE TABLE things (n int)")
        await run(db, "INSERT INTO things VALUES ($1)", 1)
        await script(db, "ALTER TABLE things ALTER n TYPE bigint")
        with pytest.raises(asyncpg.DataError):
            await run(db, "INSERT INTO things VALUES ($1)", 2**40)
        await run(db, "INSERT INTO things VALUES ($1)", 2**40)


async def test_a_plan_for_a_tiny_table_does_not_outlive_its_growth(world, monkeypatch):
    async def scans_of_the_whole_table(tx):
        count = "SELECT pg_stat_get_xact_numscans('things'::regclass)"
        before = await tx.fetchval(count)
        await tx.fetch("SELECT * FROM things WHERE n = 1")
        return await tx.fetchval(count) - before

    monkeypatch.setattr("vettai.db.connection._PLAN_SECONDS_MAX", 3600)
    async with world.database() as db:
        await script(db, "CREATE TABLE things (n int PRIMARY KEY) WITH (autovacuum_enabled = off)")
        await script(db, "INSERT INTO things VALUES (1); ANALYZE things")
        assert await db.read(scans_of_the_whole_table) == 1
        await script(db, "INSERT INTO things SELECT generate_series(2, 5000)")
        assert await db.read(scans_of_the_whole_table) == 1
        monkeypatch.setattr("vettai.db.connection._PLAN_SECONDS_MAX", 0)
        assert await db.read(scans_of_the_whole_table) == 0


async def test_arrays_that_are_declared_and_others_come_back_as_they_went(world):
    async with world.database() as db:
        [(now, today)] = await run(db, "SELECT now(), current_date")
        values = {"bool": True, "bytea": b"\0", "date": today, "float8": 0.5, "int4": -1, "int8": 2**62}
        values |= {"numeric": 2**255, "timestamptz": now, "int2": 7, "jsonb": {"a": 1}}
        for name, value in values.items():
            assert await run(db, f"SELECT $1::{name}[]", [value, None]) == [([value, None],)]


async def test_a_full_pool_is_an_outage_and_a_deadline_frees_its_connection(world):
    busy = trio.Event()

    async def hog(tx):
        await tx.execute("SET LOCAL statement_timeout = 0")
        busy.set()
        await tx.execute("SELECT pg_sleep(30)")

    async def times_out(work, seconds):
        with pytest.raises(DatabaseUnavailable) as caught:
            await db.write(work, seconds=seconds)
        assert isinstance(caught.value.cause, TimeoutError)

    async with world.database(), open_database(world.database_url, pool_size=1) as db:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(times_out, hog, 2)
            await busy.wait()
            await times_out(lambda tx: tx.execute("SELECT 1"), 0.1)
        assert await run(db, "SELECT 1") == [(1,)]


async def test_a_connection_that_the_server_closed_while_idle_is_replaced(world):
    async with world.database() as db, world.database() as other:
        [(pid,)] = await run(db, "SELECT pg_backend_pid()")
        assert await run(other, "SELECT pg_terminate_backend($1, 10000)", pid) == [(True,)]
        await trio.testing.wait_all_tasks_blocked()
        assert await run(db, "SELECT pg_backend_pid()") != [(pid,)]
