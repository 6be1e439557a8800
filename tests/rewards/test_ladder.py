from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.offline import offline_nimiq
from tests.world import NIM, eventually, nimiq_recipient
from vettai.config import parse_config
from vettai.errors import Refusal
from vettai.rewards.ladder import pay_due_weeks
from vettai.rewards.weeks import last_due_week, parse_week, week_name, week_of

MONDAY = datetime(2027, 1, 4, tzinfo=UTC)
"""It ends 2026-W53."""


@pytest.fixture
def saturday(world):
    world.now = MONDAY - timedelta(days=2)
    world.config["ladder"] = {"poll_seconds": 0.05}


@pytest.fixture
def nimiq(world, saturday):
    return world.nimiq()


async def score(api, points_id, address, points, **more):
    return await api.post("/v1/ladder/points", json={"id": points_id, "address": address, "points": points} | more)


async def test_a_tie_goes_to_whoever_got_there_first_and_zero_does_not_rank(world, saturday):
    offline_nimiq(world)
    ann, bob, cid, dan = (nimiq_recipient() for _ in range(4))
    async with world.serve(wait=False) as api:
        for number, (address, points) in enumerate([(ann, 4), (bob, 10), (ann, 6), (bob, 0), (cid, 0), (dan, 11)]):
            assert (await score(api, str(number), address, points)).status_code == 201
        assert (await score(api, "0", ann.replace(" ", ""), 4)).status_code == 200
        assert (await score(api, "0", ann, 5)).status_code == 409
        ladder = await api.read("/v1/ladder")
        assert (ladder["week"], ladder["status"]) == ("2026-W53", "open")
        shown = [(row["rank"], row["address"], row["points"], row["prize"]["amount"]) for row in ladder["standings"]]
        assert shown == [(1, dan, 11, "2"), (2, bob, 10, "1"), (3, ann, 10, "0.5")]
        for row in ladder["standings"]:
            assert (await api.read("/v1/ladder", address=row["address"]))["standings"] == [row]
        assert (await api.read("/v1/ladder", address=cid))["standings"] == []


async def test_a_week_is_paid_once_at_five_past_midnight_and_then_takes_no_points(world, nimiq):
    players = [nimiq_recipient() for _ in range(4)]
    async with world.serve() as api, world.serve(wait=False):
        for number, address in enumerate(players[:3]):
            await score(api, str(number), address, 3 - number)
        world.now = MONDAY + timedelta(minutes=4, seconds=59)
        await pay_due_weeks(api.db, parse_config(world.config, world.directory))
        assert (await score(api, "just-in-time", players[3], 9, week="2026-W53")).status_code == 201
        world.now += timedelta(seconds=1)

        async def paid():
            return (ladder := await api.read("/v1/ladder", week="2026-W53"))["status"] == "paid" and ladder

        for row in (await eventually(paid))["standings"][:3]:
            await api.until(row["prize"]["payoutId"], "paid", to=row["address"])
        assert (await score(api, "late", players[2], 99, week="2026-W53")).json()["code"] == "week_paid"
        assert (await score(api, "ancient", players[2], 99, week="2020-W01")).json()["code"] == "week_paid"
        assert (await score(api, "0", players[0], 3)).json()["week"] == "2026-W53"
        assert (await api.read("/v1/ladder"))["standings"] == []
    assert [[(each.value, each.memo) for each in nimiq.chain.history(address)] for address in players] == [
        [(NIM, b"vettai:ladder~2026-W53.2")],
        [(NIM // 2, b"vettai:ladder~2026-W53.3")],
        [],
        [(2 * NIM, b"vettai:ladder~2026-W53.1")],
    ]


async def test_weeks_missed_in_downtime_are_paid_oldest_first(world, nimiq):
    ann = nimiq_recipient()
    world.config["ladder"]["poll_seconds"] = 3600
    async with world.serve() as api:
        await eventually(lambda: api.sql("SELECT week FROM ladder_weeks"))
        for number, weeks in enumerate([0, 1, 2, 1]):
            world.now += timedelta(weeks=weeks)
            await score(api, str(number), ann, 1)
    async with world.serve() as api:
        await eventually(lambda: nimiq.chain.balance(ann) == 6 * NIM)
        ids = [payout["id"] for payout in (await api.read("/v1/payouts"))["payouts"]]
    assert ids == ["ladder~2026-W53.1", "ladder~2027-W01.1", "ladder~2027-W03.1"]


async def test_a_winner_who_cannot_be_paid_is_left_to_a_person_and_the_week_closes(world, nimiq):
    ann, bob = nimiq_recipient(), nimiq_recipient()
    async with world.serve() as api:
        for address, points in ((ann, 2), (bob, 1)):
            await score(api, str(points), address, points)
        await api.sql("UPDATE ladder_standings SET address = $1 WHERE address = $2", nimiq.address, ann)
        world.now = MONDAY + timedelta(hours=1)
        await pay_due_weeks(api.db, parse_config(world.config, world.directory))
        week = await api.read("/v1/ladder", week="2026-W53")
        assert (week["status"], week["standings"][0]["prize"]) == ("paid", None)
        await api.until(week["standings"][1]["prize"]["payoutId"], "paid", to=bob, amount="1")
        assert "ladder_unpaid" in await api.alerts()
        await api.create("/v1/ladder/unpaid/2026-W53.1/close", reason="paid by hand")
        assert "ladder_unpaid" not in await api.alerts()


async def test_bad_points_are_refused(world, saturday):
    ann, wallet = nimiq_recipient(), offline_nimiq(world)
    async with world.serve(wait=False) as api:
        for points in (-1, 10**30, 1.5, "1", True):
            assert (await score(api, "a", ann, points)).status_code == 422
        for week in ("", "2027-W53", "0000-W01", "9999-W99", "2027-01", "\0"):
            assert (await score(api, "a", ann, 1, week=week)).status_code == 422
        assert (await score(api, "a", wallet["address"], 1)).json()["code"] == "own_address"
        assert (await score(api, "a", ann, 1, week="2027-W01")).json()["code"] == "week_not_begun"
        for week in ("0001-W01", "9999-W52"):
            assert (await api.read("/v1/ladder", week=week))["standings"] == []


@settings(derandomize=True, deadline=None)
@given(st.datetimes(datetime(2000, 1, 1), datetime(2400, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_a_week_falls_due_only_after_it_has_ended(now):
    assert week_name(week_of(now)) == f"{now:%G-W%V}"
    due = last_due_week(now, 300)
    assert parse_week(week_name(due)) == due
    waited = now - datetime(due.year, due.month, due.day, 0, 5, tzinfo=UTC)
    assert timedelta(weeks=1) <= waited < timedelta(weeks=2)


@pytest.mark.parametrize(
    ("sections", "key"),
    [
        ({"budgets": {"b": {"asset": "GEM"}}}, "budgets.b.asset"),
        ({"budgets": {"b": {"asset": "NIM", "total": "1e3"}}}, "budgets.b.total"),
        ({"budgets": {"b": {"asset": "NIM", "per_recipient_daily": "1"}}, "ladder": {"budget": "b"}}, "ladder.prizes"),
        ({"ladder": {"prizes": ["1", "0"]}}, "ladder.prizes"),
        ({"ladder": {"asset": "GEM"}}, "ladder.asset"),
        ({"stakes": {"budget": "b"}}, "stakes.budget"),
        ({"stakes": {"minimum": "0.000001"}}, "stakes.minimum"),
        ({"shop": {"funders": ["0x" + "1" * 40]}}, "shop.funders"),
    ],
)
def test_a_reward_that_could_not_be_paid_stops_the_start(tmp_path, sections, key):
    document = {
        "networks": {"nimiq": {"kind": "nimiq", "chain": "TestAlbatross", "rpc": ["http://127.0.0.1:1"]}},
        "wallets": {"nim": {"network": "nimiq", "address": nimiq_recipient(), "key_env": "KEY"}},
        "assets": {"NIM": {"wallet": "nim", "decimals": 5}, "GEM": {"decimals": 0}},
    }
    with pytest.raises(Refusal, match=f"^{key}: expected"):
        parse_config(document | sections, tmp_path)
