"""A Nimiq payout is resent until the chain proves that it is paid, has failed, or can never land."""

import pytest

from tests.payouts.fakes import FakeNimiq
from tests.payouts.faults import (
    SENDS,
    count,
    nim_received,
    nothing_unexplained,
    pay_all,
    refuse,
    until_attempts,
    until_counts,
    until_paused,
    until_reason,
    until_wallet,
)
from tests.world import NIM, eventually, nimiq_recipient
from vettai.sandbox.proxy import RpcFault

LOOKUP, HISTORY = "getTransactionByHash", "getTransactionsByAddress"
WINDOW = 7200


@pytest.fixture
def nimiq(world):
    return FakeNimiq(world)


def not_found(call):
    raise RpcFault(-32603, "Internal error", f"Transaction not found: {call.params[0]}")


async def pay_and_see_it_pooled(api, nimiq, payout_id="a", amount="1"):
    sent = len(nimiq.sent())
    to = await api.pay(payout_id, "NIM", amount)
    await eventually(lambda: len(nimiq.sent()) > sent)
    return to


async def test_a_transaction_in_a_micro_block_is_not_paid_and_survives_its_reversal(nimiq):
    async with nimiq.serve() as api:
        to = await pay_and_see_it_pooled(api, nimiq)
        nimiq.chain.mine(59)
        await eventually(lambda: api.sql("SELECT FROM slots WHERE block IS NOT NULL"))
        assert (await api.payout("a"))["status"] == "sending"
        nimiq.chain.revert(59, keep_transactions=False)
        nimiq.chain.censor = True
        nimiq.chain.mine(60)
        await nimiq.more_polls()
        assert (await api.payout("a"))["status"] == "sending"
        nimiq.chain.censor = False
        await nimiq.finalize_until(api, paid=1)
        assert (nim_received(nimiq), len(nimiq.sent())) == ({to: NIM}, 1)
        await nimiq.books_match(api)


async def test_a_transaction_that_is_included_but_fails_fails_its_payout_and_books_the_fee(nimiq):
    nimiq.network["fee_luna_per_byte"] = 1
    async with nimiq.serve() as api:
        await pay_all(api, "NIM", [contract := nimiq_recipient(), nimiq_recipient()])
        await eventually(lambda: len(nimiq.sent()) == 2)
        nimiq.chain.set_account_type(contract, "vesting")
        await nimiq.finalize_until(api, paid=1, failed=1)
        await api.until("p0", "failed", fee="0.00175")
        assert await count(api, "attempts") == 2
        await nimiq.books_match(api)
        await nothing_unexplained(api)


async def test_a_transaction_can_still_land_in_the_last_block_of_its_window(nimiq):
    nimiq.chain.censor = True
    async with nimiq.serve() as api:
        to = await pay_and_see_it_pooled(api, nimiq)
        nimiq.chain.mine(WINDOW - 2)
        await until_wallet(api, "nim", lambda wallet: wallet["booksBlock"] == nimiq.chain.final)
        await nimiq.more_polls()
        nimiq.chain.censor = False
        nimiq.chain.mine(2)
        await api.until("a", "paid", blockNumber=nimiq.chain.head - 1)
        assert (nim_received(nimiq), await count(api, "attempts")) == ({to: NIM}, 1)


async def test_a_payout_is_rebuilt_when_its_window_has_closed_and_fails_after_three_dead_slots(nimiq):
    nimiq.chain.censor = True
    async with nimiq.serve() as api:
        await api.pay("a", "NIM", "1")
        for slots in (1, 2, 3):
            await until_attempts(api, slots)
            nimiq.chain.mine(WINDOW - 1)
            await nimiq.more_polls()
            assert ((await api.payout("a"))["status"], await count(api, "attempts")) == ("sending", slots)
            nimiq.chain.mine()
        await api.until("a", "failed")
        nimiq.chain.censor = False
        nimiq.chain.finalize()
        assert (nim_received(nimiq), await count(api, "attempts")) == ({}, 3)


async def test_only_the_exact_words_for_not_found_let_a_slot_die(nimiq):
    nimiq.chain.censor = True
    others = [
        refuse("Method not found", code=-32601, data=f"Method does not exist: {LOOKUP}"),
        refuse("Internal error", code=-32603, data="Method requires a history index"),
        refuse("Internal error", code=-32603, data=f"Transaction not found: {'00' * 32}"),
        refuse("Transaction not found", code=-32603),
        lambda _: {"data": None, "metadata": None},
    ]
    async with nimiq.serve() as api:
        to = await pay_and_see_it_pooled(api, nimiq)
        for answer in others:
            nimiq.node.rewrites[LOOKUP] = answer
            nimiq.chain.mine(WINDOW)
            await until_wallet(api, "nim", lambda wallet: wallet["booksBlock"] == nimiq.chain.final)
            assert await count(api, "slots WHERE NOT live") == 0
        nimiq.node.rewrites.clear()
        nimiq.chain.censor = False
        nimiq.chain.mine(60)
        await nimiq.finalize_until(api, paid=1)
        assert (nim_received(nimiq), await count(api, "attempts")) == ({to: NIM}, 2)


@pytest.mark.parametrize("history", ["from a lagging replica", "empty"])
async def test_a_fresh_head_beside_a_lagging_lookup_does_not_pay_twice(nimiq, history):
    async with nimiq.serve() as api:
        to = await pay_and_see_it_pooled(api, nimiq)
        old_page = nimiq.node.answer(HISTORY, [nimiq.address, 25, None])
        nimiq.node.rewrites[LOOKUP] = not_found
        nimiq.node.rewrites[HISTORY] = lambda _: old_page if history != "empty" else {"data": [], "metadata": None}
        await nimiq.more_polls()
        books_block = (await api.wallet("nim"))["booksBlock"]
        nimiq.chain.mine(WINDOW + 600)
        await nimiq.more_calls(HISTORY)
        assert (await api.payout("a"))["status"] == "sending"
        assert (await api.wallet("nim"))["booksBlock"] == books_block
        del nimiq.node.rewrites[HISTORY]
        await api.until("a", "paid")
        assert (nim_received(nimiq), await count(api, "attempts")) == ({to: NIM}, 1)


async def test_a_history_that_breaks_off_between_pages_proves_no_absence(nimiq):
    async with nimiq.serve() as api:
        to = await pay_and_see_it_pooled(api, nimiq)
        nimiq.node.rewrites[LOOKUP] = not_found
        nimiq.node.rewrites[HISTORY] = lambda call: {"data": [], "metadata": None} if call.params[2] else call.forward()
        nimiq.chain.mine()
        for _ in range(30):
            nimiq.chain.fund(nimiq.address, 1)
        nimiq.chain.mine(WINDOW)
        await nimiq.more_calls(HISTORY, 6)
        assert ((await api.payout("a"))["status"], await count(api, "receipts")) == ("sending", 0)
        del nimiq.node.rewrites[HISTORY]
        await api.until("a", "paid")
        await nimiq.books_match(api)
        assert (nim_received(nimiq), await count(api, "receipts")) == ({to: NIM}, 30)


async def test_a_node_with_no_consensus_gets_nothing_signed_and_kills_no_slot(nimiq):
    nimiq.chain.censor = True
    async with nimiq.serve() as api:
        await pay_and_see_it_pooled(api, nimiq)
        nimiq.chain.consensus = False
        nimiq.chain.mine(WINDOW + 60)
        await api.pay("b", "NIM", "1")
        await until_reason(api, "b", "consensus")
        await nimiq.more_polls()
        assert [row["live"] for row in await api.sql("SELECT live FROM slots")] == [True]
        nimiq.chain.consensus, nimiq.chain.censor = True, False
        await nimiq.finalize_until(api, paid=2)
        assert list(nim_received(nimiq).values()) == [NIM, NIM]


async def test_a_refused_transaction_stays_live_and_its_bytes_are_sent_again(nimiq):
    expired = "Mempool rejected transaction: Transaction not valid at current block number"
    nimiq.node.rewrites |= dict.fromkeys(SENDS, refuse("Internal error", code=-32603, data=expired))
    async with nimiq.serve() as api:
        to = await pay_and_see_it_pooled(api, nimiq)
        nimiq.chain.mine(1000)
        await nimiq.more_calls("sendRawTransaction")
        nimiq.node.rewrites.clear()
        await nimiq.finalize_until(api, paid=1)
        assert (nim_received(nimiq), len(nimiq.sent())) == ({to: NIM}, 1)


async def test_equal_payouts_are_separate_payments_and_no_more_than_the_cap_are_in_flight(nimiq):
    nimiq.network["max_in_flight"] = 3
    async with nimiq.serve() as api:
        await pay_all(api, "NIM", [to := nimiq_recipient()] * 8)
        await nimiq.more_calls("sendRawTransaction", 6)
        await until_counts(api, sending=3, queued=5)
        await nimiq.finalize_until(api, paid=8)
        assert nim_received(nimiq) == {to: 8 * NIM}


async def test_what_is_pooled_cannot_be_spent_again(nimiq):
    async with nimiq.serve() as api:
        await pay_and_see_it_pooled(api, nimiq, "first", "6000")
        await api.pay("second", "NIM", "6000")
        await api.pay("small", "NIM", "4000")
        await until_reason(api, "second", "insufficient funds")
        await nimiq.finalize_until(api, paid=2, queued=1)
        assert (nimiq.chain.balance(nimiq.address), await count(api, "attempts")) == (0, 2)


async def test_a_fee_below_the_nodes_floor_signs_nothing_and_names_the_setting(nimiq):
    nimiq.chain.min_fee_per_byte = 1
    async with nimiq.serve(wait=False) as api:
        await api.pay("a", "NIM", "1")
        await until_reason(api, "a", "networks.nimiq.fee_luna_per_byte")
        assert await count(api, "attempts") == 0
        nimiq.chain.min_fee_per_byte = 0
        await nimiq.finalize_until(api, paid=1)


async def test_a_transaction_from_our_key_that_is_not_ours_pauses_the_wallet(nimiq):
    async with nimiq.serve() as api:
        nimiq.chain.mine()
        stranger = nimiq.chain.pay(nimiq.key, nimiq_recipient(), 5 * NIM)
        nimiq.chain.finalize()
        assert stranger in (await until_paused(api, "nim"))["reason"]
        await api.pay("a", "NIM", "1")
        await until_reason(api, "a", "paused")
        await nimiq.books_match(api)
        assert (await api.balance("unexplained", "NIM"), await count(api, "attempts")) == (-5 * NIM, 0)
