"""What geth does and anvil does not: it prices by demand, counts a sender's whole pool, and forgets old state."""

import pytest

from tests.nodes.audit import assert_books_agree, reconcile, transfers_out
from tests.payouts.faults import admin, evm_books_match, nothing_unexplained, pay_all, until_counts
from tests.world import ETHER, USDC, eventually, evm_recipient, in_thread
from vettai.sandbox.evm import RpcError

STATES_KEPT = 128


async def test_a_payout_that_full_blocks_price_out_is_bumped_and_paid_once(world):
    evm = world.evm()
    evm.network["bump_after_seconds"] = 0.05
    evm.automine(False)
    async with world.serve() as api:
        to = await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce("pending") == 1)
        [first] = evm.chain.rpc("txpool_contentFrom", evm.address)["pending"].values()
        # Strangers outbid it while the service cannot see them.
        evm.proxy.down = True
        evm.chain.tip = 2 * int(first["maxPriorityFeePerGas"], 16)
        await in_thread(evm.chain.move_base_fee, 2 * int(first["maxFeePerGas"], 16))
        assert evm.nonce() == 0
        evm.proxy.down = False
        evm.automine(True)
        assert (await api.until("a", "paid"))["txHash"] != first["hash"]
        assert transfers_out(evm) == {(to, USDC): 1}
        await evm_books_match(api, evm)


async def test_payouts_that_take_nearly_all_the_coin_fit_in_the_pool_together(world):
    evm = world.evm(ether=1)
    evm.automine(False)
    async with world.serve() as api:
        await pay_all(api, "ETH", everyone := [evm_recipient() for _ in range(10)], amount="0.1")
        await eventually(lambda: evm.nonce("pending") == 9)
        await admin(api, "/v1/payouts/p4/cancel")
        [noop] = await eventually(lambda: api.sql("SELECT hash FROM attempts WHERE noop"))
        await eventually(lambda: evm.chain.rpc("eth_getTransactionByHash", noop["hash"]))
        evm.automine(True)
        await until_counts(api, paid=9, cancelled=1)
        assert [evm.chain.coin_balance(to) for to in everyone] == [ETHER // 10] * 4 + [0] + [ETHER // 10] * 5
        await evm_books_match(api, evm)


@pytest.fixture
async def long_stop(world):
    """A payout and a deposit were mined after the service stopped, and geth no longer has the state of then."""
    evm = world.evm()
    evm.automine(False)
    async with world.serve() as api:
        to = await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce("pending") == 1)
    evm.mint(evm.holder, 7 * USDC)
    evm.chain.fund(evm.holder, ETHER)
    then = evm.chain.rpc("eth_blockNumber")
    evm.chain.mine(STATES_KEPT + 10)
    with pytest.raises(RpcError, match="historical state"):
        evm.nonce(then)
    return evm, to


async def test_the_service_catches_up_after_a_stop_longer_than_geth_keeps_state(world, long_stop):
    evm, to = long_stop
    async with world.serve() as api:
        await api.until("a", "paid", needsReview=False)
        await evm_books_match(api, evm)
        await nothing_unexplained(api)
        assert transfers_out(evm) == {(to, USDC): 1}
        await assert_books_agree(world)


async def test_a_stopped_service_is_reconciled_without_old_state(world, long_stop):
    report = await reconcile(world)
    assert (report["verdict"], report["differences"], report["unknown"]) == ("agree", [], {})
