from tests.payouts.fakes import FakeNimiq
from tests.payouts.faults import restarted_actors, writes_blocked
from tests.world import NIM, eventually, nimiq_recipient

# The watcher is the one that waits after it has written its cursor.
CUT_OFF_WATCHER = """
    SELECT pg_terminate_backend(pid) FROM pg_locks
    WHERE NOT granted AND pid IN (
        SELECT pid FROM pg_locks WHERE relation = 'cursors'::regclass AND mode = 'RowExclusiveLock'
    )
"""


async def test_an_empty_page_at_the_first_boot_books_no_funding_twice(world):
    nimiq = FakeNimiq(world, nim=0)
    nimiq.chain.pay_as("operator", nimiq.address, 100 * NIM)
    nimiq.chain.mine(2)
    nimiq.node.rewrites["getTransactionsByAddress"] = lambda _: {"data": [], "metadata": None}
    async with nimiq.serve() as api:
        nimiq.node.rewrites.clear()
        nimiq.chain.finalize()
        await nimiq.books_match(api)


async def test_what_the_key_sent_just_before_is_booked_once_and_pauses_nothing(world):
    nimiq = FakeNimiq(world)
    nimiq.chain.pay(nimiq.key, nimiq_recipient(), 5 * NIM)
    nimiq.chain.mine(2)
    async with nimiq.serve() as api:
        # The watcher is cut off between booking it and moving its cursor, and so meets it again.
        async with writes_blocked(api.db, "alerts"):
            nimiq.chain.finalize()
            await eventually(lambda: api.sql("SELECT FROM journal WHERE kind = 'foreign'"))
            await eventually(lambda: api.sql(CUT_OFF_WATCHER))
        await nimiq.books_match(api)
        assert restarted_actors(api) == []
        assert not (await api.wallet("nim"))["paused"]
