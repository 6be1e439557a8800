from datetime import UTC, datetime, timedelta

import trio

from tests.games.table import ROOM, awards, close, guess, join, new_room, played_game, score, secret_of
from tests.payouts.fakes import FakeEvm
from tests.world import USDC

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
UNSEEDED = {"settlement": "live_split", "seedPool": "0", "entryFee": "25", "startThreshold": 3, "gatherSeconds": 60}
FROM_FEES = UNSEEDED | {"poolFromFirstEntry": True, "poolSharePercent": 50}
USERS = ("ann", "bob", "cat", "dan")


async def fund(api, asset="DIAMOND"):
    for user in USERS:
        await api.create("/v1/credits", id=user, user=user, asset=asset, amount="100")


async def held(api, *accounts, asset="DIAMOND"):
    return [await api.balance(account, asset) for account in accounts]


def outcome(response):
    return response.status_code, response.json().get("code")


async def test_fees_never_buy_an_empty_pool_but_a_room_stored_with_such_terms_plays_on(world):
    async with world.serve("api") as api:
        await fund(api)
        for terms in (
            UNSEEDED,
            UNSEEDED | {"poolSharePercent": 100},
            FROM_FEES | {"poolSharePercent": 0},
            FROM_FEES | {"poolSharePercent": 3},
        ):
            assert outcome(await api.post("/v1/rooms", json=ROOM | {"id": "r"} | terms)) == (422, "invalid_terms")
        game = await played_game(api, dict.fromkeys(USERS), id="r", **FROM_FEES)
        await score(api, game, "ann", 1)
        assert awards((await close(api, game))["prizes"]) == [("ann", 4 * 12)]
        assert await held(api, "house") == [-400 + 4 * 13]
        assert outcome(await api.patch("/v1/rooms/r", json={"poolFromFirstEntry": None})) == (422, "invalid_terms")
        assert (await api.read("/v1/rooms/r"))["poolFromFirstEntry"] is True

        # The terms as the first release stored them.
        old = {"settlement": "live_split", "scoring": "external", "asset": "DIAMOND", "seed_pool": "0"}
        old |= {"duration_seconds": 600, "weights": [40, 25, 15, 12, 8], "codes": None, "entry_fee": "25"}
        old |= {"pool_share_percent": 0, "start_threshold": 3, "gather_seconds": 60, "consolation_asset": None}
        await api.sql("INSERT INTO rooms (id, first_terms, terms) VALUES ('old', $1, $1)", old)
        assert (await api.post("/v1/rooms", json=ROOM | {"id": "old"} | UNSEEDED)).status_code == 200
        assert (await join(api, "old", "ann")).json()["status"] == "gathering"
        assert (await api.patch("/v1/rooms/old", json={"gatherSeconds": 5})).status_code == 422
        assert (await api.patch("/v1/rooms/old", json={"seedPool": "5"})).status_code == 200


async def test_refundable_fees_are_out_of_the_houses_reach_until_the_tournament_opens(world):
    world.now = NOON
    async with FakeEvm(world, usdc=410).serve() as api:
        await fund(api, "USDC")
        terms = FROM_FEES | {"asset": "USDC", "seedPool": "10", "refundOnVoid": True}
        game = await played_game(api, {"ann": None, "bob": None}, id="r", **terms)
        accounts = ("house", f"pool:{game}", f"pool:{game}:fees", "user:ann", "user:bob")
        assert await held(api, *accounts, asset="USDC") == [0, 35 * USDC, 25 * USDC, 75 * USDC, 75 * USDC]
        spending = await api.post("/v1/credits", json={"id": "x", "user": "eve", "asset": "USDC", "amount": "1"})
        assert outcome(spending) == (409, "house_underfunded")

        world.now += timedelta(seconds=60)
        assert [(await close(api, game))["status"] for _ in range(2)] == ["voided"] * 2
        assert await held(api, *accounts, asset="USDC") == [10 * USDC, 0, 0, 100 * USDC, 100 * USDC]

        async with trio.open_nursery() as nursery:
            for user in USERS:
                nursery.start_soon(join, api, "r", user)
        accounts = ("house", "pool:r~2", "pool:r~2:fees")
        assert await held(api, *accounts, asset="USDC") == [50 * USDC, 60 * USDC, 0]
        await close(api, "r~2")
        assert await held(api, *accounts, "user:ann", asset="USDC") == [110 * USDC, 0, 0, 75 * USDC]


async def test_each_member_has_so_many_guesses_and_a_room_so_much_seed_a_day(world):
    world.now = NOON
    async with world.serve("api") as api:
        terms = {"scoring": "linear", "guessesPerMember": 2, "dailySeedCap": "2999"}
        game = await played_game(api, {"ann": None, "bob": None}, id="r", **terms)
        codes, answers = (await secret_of(api, game))[::-1], []
        assert (await guess(api, game, "ann", codes[:5])).status_code == 422
        assert [(await guess(api, game, "ann", codes, "first")).status_code for _ in range(2)] == [201, 200]

        async def guess_again():
            answers.append(outcome(await guess(api, game, "ann", codes)))

        async with trio.open_nursery() as nursery:
            for _ in range(4):
                nursery.start_soon(guess_again)
        assert sorted(answers) == [(201, None), *[(409, "no_guesses_left")] * 3]
        assert (await guess(api, game, "ann", codes, "first")).status_code == 200
        assert (await guess(api, game, "bob", codes)).status_code == 201

        await close(api, game)
        second = (await join(api, "r", "ann")).json()["id"]
        assert (await guess(api, second, "ann", codes)).status_code == 201
        await close(api, second)
        world.now += timedelta(hours=12, seconds=-1)
        assert outcome(await join(api, "r", "ann")) == (409, "daily_seed_cap")
        assert await held(api, "house") == [-2000]
        assert (await api.patch("/v1/rooms/r", json={"seedPool": "3000"})).status_code == 422
        await api.patch("/v1/rooms/r", json={"seedPool": "999"})
        await close(api, (await join(api, "r", "ann")).json()["id"])
        assert outcome(await join(api, "r", "ann")) == (409, "daily_seed_cap")
        assert (await join(api, await new_room(api, **terms), "ann")).is_success
        world.now += timedelta(seconds=1)
        assert (await join(api, "r", "ann")).json()["pool"] == "999"
