from collections import Counter
from datetime import UTC, datetime, timedelta

import trio

from supervisors.boot import prepare_database
from tests.payouts.fakes import FakeEvm
from tests.withdrawals.scene import BASE, DOMAIN, HOME, Scene, alerts_become, new_user, refusal
from tests.world import ETHER, USDC, eventually
from vettai.config import parse_config

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


async def at_once(user, count, amount, chain_id=HOME):
    answers = Counter()

    async def ask():
        answer = await user.ask(amount, chain_id)
        answers[refusal(answer)] += 1

    async with trio.open_nursery() as nursery:
        for _ in range(count):
            nursery.start_soon(ask)
    return answers


async def test_withdrawals_that_are_not_yet_mined_share_the_bridges_limit(world):
    scene = Scene(world)
    scene.bridge.limit_sending(100 * USDC)
    async with world.serve() as api:
        user = await new_user(api, "1000")
        scene.home.automine(False)
        assert await at_once(user, 8, "30", BASE) == {(202, None): 3, (409, "bridge_limit"): 5}
        assert (await user.routes())[BASE]["maxAmount"] == "10"
        await user.withdraw("10", BASE)
        await user.withdraw("200", HOME)


async def test_a_user_has_a_count_and_a_dollar_total_for_each_day(world):
    scene, world.now = Scene(world, bridged=False), NOON
    del scene.settings["user_daily_count"]
    world.config["signin"]["token_seconds"] = 86_400
    async with world.serve() as api:
        small, large = await new_user(api), await new_user(api, "20000")
        assert await at_once(small, 15, "1") == {(202, None): 10, (409, "daily_limit"): 5}
        assert [(await large.ask("6000", key="k")).status_code for _ in range(2)] == [202, 200]
        assert refusal(await large.ask("4000.000001")) == (409, "daily_limit")
        await large.withdraw("4000")
        world.now += timedelta(hours=12)
        await small.withdraw("1")
        await large.withdraw("10000")


async def test_no_withdrawal_exceeds_the_daily_outflow_and_repeats_cannot_use_it_up(world):
    Scene(world, bridged=False)
    world.now, world.config["assets"]["USDC"]["daily_outflow"] = NOON, "100"
    async with world.serve() as api:
        user, other = await new_user(api, "500"), await new_user(api)
        assert (await user.routes())[HOME]["maxAmount"] == "100"
        assert refusal(await user.ask("100.000001")) == (409, "above_maximum")
        assert await at_once(user, 10, "10") == {(202, None): 2, (409, "daily_limit"): 8}
        await other.until(await other.withdraw("80"), "delivered")


async def test_a_withdrawal_that_stays_unsigned_raises_an_alert_until_it_ends(world):
    Scene(world, bridged=False).settings["unsigned_seconds"] = 0.01
    world.config["assets"]["USDC"]["approval_above"] = "1"
    async with world.serve() as api:
        name = await (await new_user(api)).withdraw("5")
        route = f"USDC/{HOME}"
        assert name in (await alerts_become(api, "withdrawal_unsigned", route))[route]
        await api.create(f"/v1/payouts/{name}/cancel", reason="too long")
        await alerts_become(api, "withdrawal_unsigned")


async def test_own_deposits_leave_under_their_own_ceiling_and_a_laxer_process_lifts_no_users_limit(world):
    evm, world.now = FakeEvm(world), NOON
    settings = {"routes": [{"asset": "USDC", "network": "appchain"}], "max_usd": "90", "user_daily_usd": "1000"}
    world.config |= {"signin": {"domain": DOMAIN}, "prices": {"USDC": {"usd": "1"}}, "withdrawals": settings}
    settings["user_daily_count"], world.config["assets"]["USDC"]["daily_outflow"] = 4, "100"
    async with world.database() as db:
        await prepare_database(db, parse_config(world._document(0), world.directory))
    del settings["max_usd"], settings["user_daily_usd"], settings["user_daily_count"]
    del world.config["assets"]["USDC"]["daily_outflow"]
    async with evm.serve() as api:
        user = await new_user(api, "500")
        evm.chain.fund(user.address, ETHER)
        evm.mint(user.address, 100 * USDC)
        evm.chain.send(evm.token, "transfer(address,uint256)", evm.holder, 100 * USDC, sender=user.address)

        async def credited():
            return await user.balance() == (600, 0)

        await eventually(credited)
        assert (await user.routes())[HOME]["maxAmount"] == "90"
        assert refusal(await user.ask("91")) == (409, "above_maximum")
        for amount in ("50", "50", "20"):
            await user.until(await user.withdraw(amount), "delivered")
        used = await api.read("/v1/budgets")
        assert (used["outflows"][0]["used"], used["returns"][0]["used"]) == ("20", "100")
        assert "25 USDC in several" in (await user.ask("6")).json()["detail"]
        await user.withdraw("1")
        assert "make 4 withdrawals" in (await user.ask("1")).json()["detail"]
