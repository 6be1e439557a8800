from pathlib import Path

from nacl.signing import SigningKey

from tests.payouts.faults import Script, until_wallet, writes_blocked
from tests.world import NIM, eventually, nimiq_recipient


async def books_reach_the_final_block(api, nimiq):
    await until_wallet(api, "nim", lambda wallet: wallet["booksBlock"] == nimiq.chain.final)
    assert -await api.balance("wallet:nim", "NIM") == nimiq.chain.balance(nimiq.address)


async def test_an_empty_page_at_the_first_boot_books_no_funding_twice(world):
    nimiq = world.nimiq(block_seconds=None, nim=0)
    nimiq.chain.pay_as("operator", nimiq.address, 100 * NIM)
    nimiq.chain.mine(2)
    script = Script(nimiq)
    script["getTransactionsByAddress"] = lambda _: {"data": [], "metadata": None}
    async with world.serve() as api:
        script.clear()
        nimiq.chain.finalize()
        await books_reach_the_final_block(api, nimiq)


async def test_what_the_key_sent_just_before_is_booked_once_and_pauses_nothing(world):
    nimiq = world.nimiq(block_seconds=None)
    nimiq.chain.pay(SigningKey(bytes.fromhex(Path(nimiq.wallet["key_file"]).read_text())), nimiq_recipient(), 5 * NIM)
    nimiq.chain.mine(2)
    async with world.serve() as api:
        # The watcher is cut off between booking it and moving its cursor, and so meets it again.
        async with writes_blocked(api.db, "alerts"):
            nimiq.chain.finalize()
            await eventually(lambda: api.sql("SELECT FROM journal WHERE kind = 'foreign'"))
            await eventually(lambda: api.sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted"))
        await books_reach_the_final_block(api, nimiq)
        assert not any(actor["restarts"] for actor in api.supervisor.statistics())
        assert not (await api.wallet("nim"))["paused"]
