"""Paid means final, and a slot dies only by proof: reorgs, lagging replicas and other users of the key."""

import pytest

from tests.payouts.fakes import FakeEvm, sign_with_our_key
from tests.payouts.faults import (
    admin,
    count,
    evm_books_match,
    nothing_unexplained,
    refuse,
    restarted_actors,
    resume_when_allowed,
    until_alert,
    until_counts,
    until_paused,
    until_reason,
    until_wallet,
)
from tests.world import ETHER, USDC, eventually, evm_recipient
from vettai.sandbox.evm import calldata

RECEIPT = "eth_getTransactionReceipt"


async def test_a_payout_is_paid_at_the_confirmation_depth_and_no_sooner(world):
    evm = FakeEvm(world)
    evm.network["confirmations"] = 3
    async with evm.serve() as api:
        await api.pay("a", "USDC", "1")
        await eventually(evm.nonce)
        block = evm.chain.head
        evm.chain.mine(2)
        await evm.more_polls()
        assert (await api.payout("a"))["status"] == "sending"
        evm.chain.mine()
        await api.until("a", "paid", blockNumber=block)


async def test_with_no_depth_set_a_payout_waits_for_the_finalized_tag(world):
    evm = FakeEvm(world)
    del evm.network["confirmations"]
    async with evm.serve() as api:
        await api.pay("a", "USDC", "1")
        await eventually(evm.nonce)
        block = evm.chain.head
        evm.chain.finalize(block - 1)
        evm.chain.mine(7)
        await evm.more_polls()
        assert (await api.payout("a"))["status"] == "sending"
        evm.chain.finalize(block)
        evm.chain.mine()
        await api.until("a", "paid")
        await evm_books_match(api, evm)
        await nothing_unexplained(api)


async def test_a_payout_and_a_deposit_undone_by_a_reorg_are_booked_once_and_never(world):
    evm = FakeEvm(world)
    evm.network["confirmations"] = 4
    async with evm.serve() as api:
        evm.mint(evm.holder, 7 * USDC)
        to = await api.pay("a", "USDC", "1")
        await eventually(lambda: api.sql("SELECT FROM slots WHERE block IS NOT NULL"))
        undone = evm.chain.head
        evm.chain.reorg(2, keep_transactions=False)
        await eventually(evm.nonce)
        evm.chain.mine(4)
        assert (await api.until("a", "paid", needsReview=False))["blockNumber"] > undone
        assert (evm.usdc(to), len(evm.sent())) == (USDC, 1)
        await until_wallet(api, "hot", lambda wallet: wallet["booksBlock"] > undone)
        assert (await count(api, "journal WHERE kind = 'payout'"), await count(api, "receipts")) == (1, 0)
        await evm_books_match(api, evm)
        await nothing_unexplained(api)


async def test_a_receipt_from_another_fork_proves_nothing(world):
    evm = FakeEvm(world)
    evm.node.rewrites[RECEIPT] = lambda call: (
        (found := call.forward()) and found | {"blockHash": "0x" + "ab" * 32, "status": "0x0"}
    )
    async with evm.serve() as api:
        await api.pay("a", "USDC", "1")
        await eventually(evm.nonce)
        await evm.more_polls()
        assert evm.node.calls[RECEIPT]
        assert (await api.payout("a"))["status"] == "sending"
        evm.node.rewrites.clear()
        await api.until("a", "paid")


async def test_a_used_nonce_with_no_receipt_needs_review_stops_no_other_and_clears_itself(world):
    evm = FakeEvm(world)
    evm.network["review_after_seconds"] = 0.05
    evm.node.rewrites[RECEIPT] = lambda _: None
    async with evm.serve() as api:
        to = await api.pay("lost", "USDC", "1")
        lost = (await api.until("lost", "sending", needsReview=True))["txHash"]
        evm.node.rewrites[RECEIPT] = lambda call: None if call.params[0] == lost else call.forward()
        await api.pay("next", "USDC", "1")
        await api.until("next", "paid")
        evm.node.rewrites.clear()
        await api.until("lost", "paid", needsReview=False, reason=None)
        assert (evm.usdc(to), evm.nonce("pending")) == (USDC, 2)


async def test_a_receipt_that_cannot_be_read_needs_review_and_stops_no_resend(world):
    evm = FakeEvm(world)
    evm.network["review_after_seconds"] = 0.05
    evm.node.rewrites[RECEIPT] = lambda call: (found := call.forward()) and found | {"status": None}
    async with evm.serve() as api:
        await api.pay("unread", "USDC", "1")
        await api.until("unread", "sending", needsReview=True)
        evm.node.rewrites["eth_sendRawTransaction"] = refuse("txpool is full")
        to = await api.pay("dropped", "USDC", "1")
        await evm.more_calls("eth_sendRawTransaction", 2)
        del evm.node.rewrites["eth_sendRawTransaction"]
        await eventually(lambda: evm.usdc(to) == USDC)
        evm.node.rewrites.clear()
        await api.until("unread", "paid", needsReview=False)


async def test_a_node_that_never_says_what_gas_cost_settles_at_the_true_price(world):
    evm = FakeEvm(world)
    hide_prices(evm.node)
    async with evm.serve() as api:
        await api.pay("a", "USDC", "1")
        receipt = evm.node.answer(RECEIPT, [(await api.until("a", "paid"))["txHash"]])
        fee = int(receipt["gasUsed"], 16) * int(receipt["effectiveGasPrice"], 16)
        assert await api.sql("SELECT FROM payouts WHERE fee = $1", fee)
        await evm_books_match(api, evm)
        await nothing_unexplained(api)


@pytest.mark.parametrize("nonsense", [None, "0x", [], {"number": "soon"}], ids=repr)
async def test_answers_of_the_wrong_shape_crash_nothing_and_prove_nothing(world, nonsense):
    evm = FakeEvm(world)
    evm.chain.automine = False
    async with evm.serve() as api:
        to = await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce("pending"))
        for method in ("eth_getBlockByNumber", "eth_getTransactionCount", RECEIPT):
            evm.node.rewrites.clear()
            evm.node.rewrites[method] = lambda _: nonsense
            if method == RECEIPT:
                evm.chain.mine()
            await evm.more_calls(method, 1)
        assert (await api.payout("a"))["status"] == "sending"
        evm.node.rewrites.clear()
        await api.until("a", "paid")
        assert evm.usdc(to) == USDC
        assert restarted_actors(api) == []


async def test_a_replica_that_lags_behind_what_is_settled_gets_nothing_signed(world):
    evm = FakeEvm(world, usdc=10)
    async with evm.serve() as api:
        stale = evm.node.answer("eth_getBlockByNumber", ["latest", False])
        await api.pay("first", "USDC", "6")
        await api.until("first", "paid")
        evm.node.rewrites["eth_getBlockByNumber"] = lambda call: stale if call.params[0] == "latest" else call.forward()
        await api.pay("second", "USDC", "6")
        await until_reason(api, "second", "behind")
        evm.node.rewrites.clear()
        await until_reason(api, "second", "insufficient funds")
        assert await count(api, "attempts") == 1


async def test_a_first_boot_adopts_the_nonce_and_a_later_one_pauses_over_a_nonce_it_did_not_use(world):
    evm = FakeEvm(world)
    evm.network["review_after_seconds"] = 0.1
    evm.send_with_our_key(0, evm_recipient(), value=ETHER)
    await world.adopt("hot")
    async with evm.serve() as api:
        await api.pay("a", "USDC", "1")
        await api.until("a", "paid")
    evm.send_with_our_key(2, evm_recipient(), value=ETHER)
    async with evm.serve(wait=False) as api:
        await api.pay("b", "USDC", "1")
        assert "a leaked key" in (await until_paused(api, "hot"))["reason"]
        await until_alert(api, "wallet_paused")
        await evm_books_match(api, evm)
        assert (await count(api, "attempts"), await api.balance("unexplained", "ETH") < -ETHER) == (1, True)
        await resume_when_allowed(api, "hot")
        await api.until("b", "paid")
        assert evm.nonce() == 4


async def test_a_stranger_at_our_nonce_frees_the_payout_only_once_it_is_final(world):
    evm = FakeEvm(world)
    evm.network["confirmations"] = 2
    evm.chain.automine = False
    async with evm.serve() as api:
        to = await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce("pending"))
        stranger = evm.send_with_our_key(0, evm_recipient(), value=1)
        evm.chain.mine(2)
        await evm.more_polls()
        assert (await api.payout("a"))["status"] == "sending"
        evm.chain.mine()
        await api.until("a", "queued", txHash=None)
        assert stranger in (await until_paused(api, "hot"))["reason"]
        assert (evm.usdc(to), await count(api, "attempts")) == (0, 1)


async def test_a_cancelled_payout_whose_nonce_a_stranger_takes_to_pay_it_is_not_freed(world):
    """Another deployment, or the database's lost future, can pay it in a batch of another shape."""
    evm = world.evm(account=True)
    evm.automine(False)
    async with world.serve() as api:
        to = await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce("pending"))
        transfer = calldata("transfer(address,uint256)", to, USDC)
        batch = calldata("executeBatch(address[],bytes[])", [evm.token], [transfer])
        evm.chain.rpc("eth_sendRawTransaction", sign_with_our_key(evm, 0, evm.holder, data=batch))
        await admin(api, "/v1/payouts/a/cancel")
        evm.chain.mine()
        await until_counts(api, sending=0, queued=0)
        payout = await api.payout("a")
        assert (evm.usdc(to), payout["status"], payout["needsReview"]) == (USDC, "held", True)


def hide_prices(node):
    """No receipt says what its gas cost, and no block says it of a transaction."""

    def block(call):
        found = call.forward()
        if not (found and call.params[1]):
            return found
        return found | {"transactions": [each | {"gasPrice": None} for each in found["transactions"]]}

    node.rewrites["eth_getBlockByNumber"] = block
    node.rewrites[RECEIPT] = lambda call: (found := call.forward()) and found | {"effectiveGasPrice": None}


async def test_a_stranger_at_our_nonce_pauses_the_wallet_even_if_nothing_tells_its_fee(world):
    evm = FakeEvm(world)
    evm.chain.automine = False
    hide_prices(evm.node)
    block = evm.node.rewrites["eth_getBlockByNumber"]
    evm.node.rewrites["eth_getBlockByNumber"] = lambda call: (found := block(call)) and found | {"baseFeePerGas": None}
    async with evm.serve() as api:
        await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce("pending"))
        evm.send_with_our_key(0, evm_recipient(), value=5)
        evm.chain.mine()
        await until_paused(api, "hot")
        assert restarted_actors(api) == []


@pytest.mark.parametrize("prices", ["shown", "hidden"])
async def test_a_stranger_at_our_nonce_that_makes_the_same_payment_is_adopted(world, prices):
    evm = FakeEvm(world)
    if prices == "hidden":
        hide_prices(evm.node)
    evm.chain.automine = False
    async with evm.serve() as api:
        to = await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce("pending"))
        twin = evm.send_with_our_key(0, evm.token, data=calldata("transfer(address,uint256)", to, USDC))
        evm.chain.mine()
        await api.until("a", "paid", txHash=twin)
        assert evm.usdc(to) == USDC
        await evm_books_match(api, evm)
        await nothing_unexplained(api)


async def test_a_forged_transfer_log_from_us_pauses_nothing(world):
    evm = FakeEvm(world)
    async with evm.serve() as api:
        evm.chain.send(evm.token, "transferFrom(address,address,uint256)", evm.holder, evm_recipient(), 0)
        forged = evm.chain.head
        await until_wallet(api, "hot", lambda wallet: wallet["booksBlock"] >= forged)
        await api.pay("a", "USDC", "1")
        await api.until("a", "paid")
        assert not (await api.wallet("hot"))["paused"]


async def test_a_deposit_that_a_lagging_node_leaves_out_of_its_logs_is_not_skipped(world):
    evm = FakeEvm(world)
    evm.node.rewrites["eth_getLogs"] = lambda _: []
    async with evm.serve() as api:
        deposit = evm.mint(evm.holder, 7 * USDC)
        block = evm.chain.head
        evm.chain.mine(20)
        await evm.more_calls("eth_getLogs")
        assert (await api.wallet("hot"))["booksBlock"] < block
        evm.node.rewrites.clear()
        [receipt] = await eventually(lambda: api.sql("SELECT tx_hash, amount FROM receipts"))
        assert tuple(receipt) == (deposit, 7 * USDC)


async def test_deposits_during_a_long_downtime_are_found_through_a_node_that_gives_ten_blocks_of_logs(world):
    evm = FakeEvm(world)
    async with evm.serve():
        pass
    evm.mint(evm.holder, 7 * USDC)
    evm.chain.mine(3)
    evm.mint(evm.holder, 8 * USDC)
    evm.chain.mine(5000)
    too_wide = refuse("you can make eth_getLogs requests with up to a 10 block range", code=-32600)

    def ten_blocks(call):
        first, last = (int(call.params[0][name], 16) for name in ("fromBlock", "toBlock"))
        return too_wide(call) if last - first >= 10 else call.forward()

    evm.node.rewrites["eth_getLogs"] = ten_blocks
    async with evm.serve() as api:
        await until_wallet(api, "hot", lambda wallet: wallet["booksBlock"] == evm.chain.head)
        receipts = await api.sql("SELECT amount FROM receipts WHERE tx_hash IS NOT NULL ORDER BY block")
        assert [row["amount"] for row in receipts] == [7 * USDC, 8 * USDC]


async def test_a_block_that_is_not_the_one_asked_for_proves_no_receipt_final(world):
    evm = FakeEvm(world)
    evm.network["confirmations"] = 2
    evm.chain.mine(2)
    async with evm.serve() as api:
        await api.pay("a", "USDC", "1")
        await eventually(lambda: evm.nonce() == 1)
        height = hex(evm.chain.head)

        def block(call):
            return evm.node.answer(call.method, ["0x1", False]) if call.params[0] == height else call.forward()

        evm.node.rewrites["eth_getBlockByNumber"] = block
        evm.chain.mine(5)
        await evm.more_polls()
        assert ((await api.payout("a"))["status"], restarted_actors(api)) == ("sending", [])
        evm.node.rewrites.clear()
        await api.until("a", "paid", blockNumber=int(height, 16))
