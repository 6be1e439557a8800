from tests.payouts.fakes import FakeNimiq
from tests.payouts.faults import count, restarted_actors, until_reason, until_wallet, writes_blocked
from tests.world import NIM, eventually, nimiq_recipient
from vettai.config import parse_config
from vettai.db.audit import Authority
from vettai.wallets import adoption
from vettai.wallets.quarantine import declare_restored

BY = Authority("tests", "a test")

# The watcher is the one that waits after it has written its cursor.
CUT_OFF_WATCHER = """
    SELECT pg_terminate_backend(pid) FROM pg_locks
    WHERE NOT granted AND pid IN (
        SELECT pid FROM pg_locks WHERE relation = 'cursors'::regclass AND mode = 'RowExclusiveLock'
    )
"""


async def adopt(world, db):
    await db.write(adoption.adopt, parse_config(world._document(0), world.directory).wallets["nim"], BY)


async def test_an_empty_page_at_the_first_boot_books_no_funding_twice(world):
    nimiq = FakeNimiq(world, nim=0)
    nimiq.chain.pay_as("operator", nimiq.address, 100 * NIM)
    nimiq.chain.mine(2)
    nimiq.node.rewrites["getTransactionsByAddress"] = lambda _: {"data": [], "metadata": None}
    async with nimiq.serve(wait=False) as api:
        await until_wallet(api, "nim", lambda wallet: "a balance but no history" in wallet["reason"])
        await adopt(world, api.db)
        await api.ready("nim")
        nimiq.node.rewrites.clear()
        nimiq.chain.finalize()
        await nimiq.books_match(api)


async def test_what_the_key_sent_just_before_is_booked_once_and_pauses_nothing(world):
    nimiq = FakeNimiq(world)
    nimiq.chain.pay(nimiq.key, nimiq_recipient(), 5 * NIM)
    nimiq.chain.mine(2)
    async with world.database() as db:
        await adopt(world, db)
    async with nimiq.serve() as api:
        # The watcher is cut off between booking it and moving its cursor, and so meets it again.
        async with writes_blocked(api.db, "alerts"):
            nimiq.chain.finalize()
            await eventually(lambda: api.sql("SELECT FROM journal WHERE kind = 'foreign'"))
            await eventually(lambda: api.sql(CUT_OFF_WATCHER))
        await nimiq.books_match(api)
        assert restarted_actors(api) == []
        assert not (await api.wallet("nim"))["paused"]


async def test_a_key_that_sent_long_ago_waits_to_be_adopted_and_a_restore_takes_an_adoption_back(world):
    nimiq = FakeNimiq(world)
    nimiq.chain.pay(nimiq.key, nimiq_recipient(), 5 * NIM)
    nimiq.chain.finalize()
    for _ in range(30):  # More than the first page of its history.
        nimiq.chain.pay_as("operator", nimiq.address, NIM)
        nimiq.chain.mine()
    nimiq.chain.finalize()
    async with world.database() as db:
        await adopt(world, db)
        await db.write(declare_restored, BY)
    async with nimiq.serve(wait=False) as api:
        await api.pay("p", "NIM", "1")
        await until_reason(api, "p", "has sent transactions")
        assert await count(api, "cursors") == await count(api, "attempts") == 0
        await adopt(world, api.db)
        await nimiq.finalize_until(api, paid=1)
