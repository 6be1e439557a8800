import json

import pytest
import trio

from tests.hurry import retry_at_once
from tests.integrating.support import vettai
from tests.world import ETHER, USDC, eventually, evm_recipient
from vettai.sandbox.stage import new_wallet

WHY = ("--reason", "ticket 12")


async def succeeds(api, *arguments):
    ran = await vettai(api, *arguments)
    assert ran.status == 0, ran.output
    return ran.output


async def test_a_pause_is_seen_in_status_and_audit_with_its_reason_as_plain_text(world):
    world.nimiq()
    reason = "[bold]leak\x1b[2J\u202e\nsecond line"
    async with world.serve() as api:
        assert "paused" in await succeeds(api, "wallet", "pause", "nim", "--reason", reason)
        await api.pay("a", "NIM", "1")
        for command in (["status"], ["audit"], ["payout", "show", "a"], ["payout", "list", "--status", "queued"]):
            assert r"[bold]leak\x1b[2J\u202e\nsecond line" in await succeeds(api, *command)
        assert json.loads(await succeeds(api, "audit", "--json"))[0]["why"] == reason
        await succeeds(api, "wallet", "resume", "nim", *WHY)
        paid = await api.until("a", "paid")
        shown = await succeeds(api, "payout", "show", "a")
        assert all(part in shown for part in ("payout.queued", "payout.paid", "mined", "wallet:nim", paid["txHash"]))
        assert "1 paid" in await succeeds(api, "status")
        refused = await vettai(api, "payout", "resolve", "a", "unpaid", *WHY)
        assert refused == (1, "the payout is paid, and needs no review\n")


@pytest.mark.parametrize(
    ("winner", "status", "verdict"), [("no-op", 0, "nothing was paid"), ("payment", 1, "the payment won")]
)
async def test_cancelling_a_signed_payout_reports_who_won(world, winner, status, verdict):
    evm = world.evm()
    evm.network["confirmations"] = 1
    evm.chain.rpc("evm_mine")

    async def race_is_on():
        history = await api.read("/v1/payouts/a/history")
        noops = [each["txHash"] for each in history["attempts"] if each["noop"]]
        if winner == "payment":
            return history["audit"]
        return any(evm.chain.rpc("eth_getTransactionByHash", noop) for noop in noops)

    async def decide():
        await eventually(race_is_on)
        evm.chain.rpc("anvil_mine", 2)

    async with world.serve() as api, trio.open_nursery() as nursery:
        # A payment that is mined and not yet final can still be asked to cancel.
        evm.automine(winner == "payment")
        to = await api.pay("a", "USDC", "5")
        await eventually(lambda: evm.nonce("pending") == 1)
        nursery.start_soon(decide)
        ran = await vettai(api, "payout", "cancel", "a", *WHY)
    assert (ran.status, evm.usdc(to)) == (status, 5 * USDC * status)
    assert verdict in ran.output


async def test_a_failed_payout_is_retried_and_spare_funds_are_swept_once(world):
    evm, to, cold = world.evm(), evm_recipient(), evm_recipient()
    evm.wallet["cold_address"] = cold
    evm.chain.rpc("anvil_setCode", to, "0x60006000fd")
    async with world.serve() as api:
        await retry_at_once(api)
        await api.pay("a", "ETH", "1", to)
        for _ in range(2):
            assert "sweep~may" in await succeeds(api, "wallet", "sweep", "hot", "USDC", "100", "--id", "may", *WHY)
        await api.until("a", "failed")
        evm.chain.rpc("anvil_setCode", to, "0x")
        await succeeds(api, "payout", "retry", "a", *WHY)
        await api.until("a", "paid")
        await api.until("sweep~may", "paid")
    assert (evm.chain.coin_balance(to), evm.usdc(cold)) == (ETHER, 100 * USDC)


async def test_after_a_leak_funds_and_payouts_move_to_a_new_wallet(world):
    evm = world.evm(usdc=10)
    fresh = world.config["wallets"]["fresh"] = new_wallet(world.directory / "fresh.key", "evm", "appchain")
    evm.chain.fund(fresh["address"], ETHER)
    async with world.serve() as api:
        assert await vettai(api, "wallet", "evacuate", "hot", "--to", "fresh", *WHY) == (1, "pause hot first\n")
        await succeeds(api, "wallet", "pause", "hot", *WHY)
        to = await api.pay("a", "USDC", "4")
        assert fresh["address"] in await succeeds(api, "wallet", "evacuate", "hot", "--to", "fresh", *WHY)
        await succeeds(api, "wallet", "rotate", "hot", "--to", "fresh", *WHY)
        await api.until("a", "paid")
    assert [evm.usdc(each) for each in (evm.holder, fresh["address"], to)] == [0, 6 * USDC, 4 * USDC]
