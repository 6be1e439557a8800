import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hurry import sweep_now
from tests.integrating.support import receiver, vettai
from tests.offline import offline_nimiq
from tests.payouts.fakes import FakeNimiq
from tests.world import eventually, nimiq_recipient
from vettai.config import parse_config
from vettai.errors import Refusal
from vettai.settings.webhooks import Endpoint
from vettai.webhooks.posting import new_secret
from vettai.webhooks.rules import rest_seconds, retry_seconds


@pytest.fixture
def backend(world):
    offline_nimiq(world)
    with receiver(world) as endpoint:
        yield endpoint


async def owe(api, *ids):
    payouts = [{"id": each, "asset": "NIM", "to": nimiq_recipient(), "amount": "1"} for each in ids]
    await api.create("/v1/payouts/batch", payouts=payouts)


async def state_with(api, name="backend", **wanted):
    async def check():
        [state] = [each for each in (await api.read("/v1/webhooks"))["webhooks"] if each["name"] == name]
        return wanted.items() <= state.items() and state

    return await eventually(check)


async def alerts_become(api, *kinds):
    async def check():
        return {kind for kind in await api.alerts() if kind.startswith("webhook")} == set(kinds)

    sweep_now(api)
    await eventually(check)


async def test_the_feed_arrives_signed_by_each_secret(world, backend):
    nimiq = FakeNimiq(world)
    world.config["webhooks"]["backend"]["events"] = ["payout.*"]
    backend.secret_file.write_text(f"{new_secret()} {backend.secret}")
    async with nimiq.serve() as api:
        await owe(api, "a")
        await eventually(nimiq.sent)
        nimiq.chain.mine()
        await state_with(api, delivered=3)
        nimiq.chain.finalize()
        state = await state_with(api, delivered=4)
        feed = [event for event in (await api.read("/v1/events"))["events"] if event["type"].startswith("payout.")]
    assert sorted(backend.taken, key=lambda event: int(event["id"])) == feed
    assert [event["type"] for event in feed] == ["payout.queued", "payout.sending", "payout.mined", "payout.paid"]
    assert len({headers["webhook-id"] for _, headers, _ in backend.seen}) == 4
    assert all(len(headers["webhook-signature"].split()) == 2 for _, headers, _ in backend.seen)
    assert "token-in-the-path" not in str(state)


async def test_what_failed_before_a_restart_arrives_after_it_under_the_same_id(world, backend):
    backend.answer = lambda event: 500
    async with world.serve(wait=False) as api:
        await owe(api, "first")
        await state_with(api, retrying=1, lastError="HTTP 500")
    async with world.serve(wait=False) as api:
        await owe(api, *map(str, range(40)))
        backend.answer = lambda event: 200
        await state_with(api, delivered=41, retrying=0, failingSince=None)
    assert set(backend.payouts()) == {"first", *map(str, range(40))}
    assert len({headers["webhook-id"] for _, headers, event in backend.seen if event["data"]["id"] == "first"}) == 1


async def test_a_courier_that_dies_mid_round_loses_nothing(world, backend):
    backend.answer = lambda event: backend.closing.wait() and 500
    async with world.serve(wait=False) as api:
        await owe(api, *map(str, range(30)))
        await eventually(lambda: len(backend.seen) >= 8)
        backend.answer = lambda event: 200
        api.supervisor.kill("courier", crash=True)
        await eventually(lambda: set(backend.payouts()) == set(map(str, range(30))))


async def test_a_hung_endpoint_delays_no_other_and_no_payout(world, backend):
    world.nimiq()
    with receiver(world, "hung", timeout_seconds=20) as hung:
        hung.answer = lambda event: hung.closing.wait() and 500
        async with world.serve(wait=False) as api:
            await owe(api, "a")
            await eventually(lambda: hung.seen)
            await owe(api, "b")
            await api.until("b", "paid")
            await state_with(api, delivered=2)
            assert len(hung.seen) == 1


async def test_a_dead_endpoint_raises_alerts_and_a_replay_delivers_what_was_given_up(world, backend):
    world.config["webhooks"]["backend"] |= {"alert_after_seconds": 0.1, "give_up_after_seconds": 0.1}
    backend.answer = lambda event: 307
    async with world.serve(wait=False) as api:
        await owe(api, "a")
        await state_with(api, givenUp=1)
        await alerts_become(api, "webhook_failing", "webhook_undelivered")
        assert "HTTP 307" in (await vettai(api, "webhooks", "list")).output
        backend.answer = lambda event: 200
        assert (await vettai(api, "webhooks", "replay", "backend", "--reason", "it is back")).status == 0
        await state_with(api, delivered=1)
        await alerts_become(api)
        assert backend.payouts() == ["a"]
        assert "it is back" in (await vettai(api, "audit", "--subject", "webhook:backend")).output
    assert "/moved" not in {path for path, _, _ in backend.seen}


async def test_one_event_that_is_always_refused_stops_no_other(world, backend):
    backend.answer = lambda event: 400 if event["data"]["id"] == "poison" else 200
    async with world.serve(wait=False) as api:
        await owe(api, "poison")
        await eventually(lambda: len(backend.seen) >= 3)
        await owe(api, "b", "c")
        await state_with(api, delivered=2, retrying=1)


async def test_neither_a_silent_nor_an_endless_answer_holds_the_courier(world, backend):
    world.config["webhooks"]["backend"]["timeout_seconds"] = 0.3
    backend.answer = lambda event: backend.closing.wait() and 500
    async with world.serve(wait=False) as api:
        await owe(api, "a")
        await state_with(api, lastError="no answer in 0.3 s")
        backend.answer, backend.endless = lambda event: 200, True
        await state_with(api, delivered=1, retrying=0)


async def test_a_new_endpoint_starts_at_the_present_and_a_replay_goes_back(world, backend):
    webhooks = world.config.pop("webhooks")
    async with world.serve(wait=False) as api:
        await owe(api, "old")
    world.config["webhooks"] = webhooks
    async with world.serve(wait=False) as api:
        await owe(api, "new")
        await state_with(api, delivered=1)
        assert backend.payouts() == ["new"]
        await api.create("/v1/webhooks/backend/replay", reason="we lost our database", after="0")
        await state_with(api, delivered=3)
        assert sorted(backend.payouts()) == ["new", "new", "old"]
        assert (await api.post("/v1/webhooks/other/replay", json={"reason": "x"})).status_code == 404


async def test_two_processes_share_an_endpoint_and_send_each_event_once(world, backend):
    ids = [f"p{number}" for number in range(60)]
    async with world.process(wait=False) as one, world.serve(wait=False) as other:
        for start in range(0, 60, 10):
            await owe((one, other)[start // 10 % 2], *ids[start : start + 10])
        await state_with(one, delivered=60)
    assert sorted(backend.payouts()) == sorted(ids)
    assert backend.secret not in one.log.read_text()


async def test_a_secret_that_is_not_one_stops_the_start_and_is_not_shown(world, backend):
    backend.secret_file.write_text("whsec_tooShort")
    with pytest.raises(Refusal, match=r"webhooks\.backend\.secret_file: expected") as refused:
        async with world.serve(wait=False):
            pass
    assert "tooShort" not in str(refused.value)


@pytest.mark.parametrize("source", [{}, {"secret_env": "A", "secret_file": "b"}, {"secret_env": "whsec_pastedHere"}])
def test_an_endpoint_names_one_place_for_its_secret(source, tmp_path):
    with pytest.raises(Refusal, match=r"webhooks\.a") as refused:
        parse_config({"webhooks": {"a": {"url": "https://backend.example"} | source}}, tmp_path)
    assert "pastedHere" not in str(refused.value)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 2**31 - 2))
def test_waits_grow_and_stay_bounded(failures):
    endpoint = Endpoint(url="https://backend.example")
    assert 1 <= retry_seconds(endpoint, failures) <= retry_seconds(endpoint, failures + 1) <= 600
    assert 1 <= rest_seconds(endpoint, failures) <= 30
