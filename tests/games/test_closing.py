import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest
import trio

from tests.games.table import awards, close, closed, event_types, guess, join, journal, new_room, played_game, secret_of
from tests.world import eventually
from vettai.games.playing import Play, record_plays

# A close then stops when it comes to pay, with the game's row already updated, until `gate` is emptied.
GATE = """
    CREATE TABLE gate AS SELECT;
    CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.01); END LOOP;
        RETURN NULL;
    END $$;
    CREATE TRIGGER gate AFTER INSERT ON journal EXECUTE FUNCTION wait_at_gate();
"""
AT_GATE = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"


async def test_triggers_joins_and_late_guesses_race_across_two_services(world):
    acknowledged, joined = defaultdict(dict), defaultdict(set)
    world.now = datetime.now(UTC)
    async with world.serve() as one, world.serve() as two:

        async def player(room, user, perfect, chance):
            for _ in range(3):
                api = chance.choice([one, two])
                if (entered := await join(api, room, user)).status_code == 503:
                    continue
                game = entered.json()["id"]
                joined[game].add(user)
                secret = await secret_of(api, game)
                world.now += timedelta(seconds=1)  # So games fall due while others are still playing them.
                if user == "closer":
                    assert (await close(api, game))["status"] in ("settled", "voided")
                    continue
                reply = await guess(api, game, user, secret if perfect else chance.sample(secret, 6))
                assert reply.status_code in (201, 409)
                if reply.is_success:
                    acknowledged[game][user] = max(acknowledged[game].get(user, 0), reply.json()["score"])

        users = ["closer", "ann", "bob", "cat", "dan"]
        for user in users:
            await one.create("/v1/credits", id=user, user=user, asset="DIAMOND", amount="1000")
        split = {"settlement": "live_split", "entryFee": "10", "poolSharePercent": 30, "consolationAsset": "CLIP"}
        kinds = [{}, split | {"weights": [2, 1]}] * 4
        rooms = [await new_room(one, scoring="linear", durationSeconds=30, **terms) for terms in kinds]
        async with trio.open_nursery() as nursery:
            for number, room in enumerate(rooms):
                for user in users:
                    nursery.start_soon(player, room, user, user == "ann", random.Random(f"{number}{user}"))
        world.now += timedelta(seconds=30)
        won = Counter(dict.fromkeys(users, 1000))
        for game, members in joined.items():
            result = await closed(two, game)
            assert {each["user"]: each["score"] for each in result["board"]} == acknowledged[game]
            assert result["members"] == len(members)
            assert sum(dict(awards(result["prizes"])).values()) == (int(result["pool"]) if result["board"] else 0)
            assert (await event_types(two, game)).count("game.settled") == 1
            won.update(dict(awards(result["prizes"])))
            won.subtract(dict.fromkeys(members, int(result["terms"].get("entryFee", 0))))
        assert {user: await two.balance(f"user:{user}", "DIAMOND") for user in users} == won
        assert not await two.sql("SELECT FROM balances WHERE account LIKE 'pool:%' AND total <> 0")


@pytest.mark.parametrize("victim", ["process", "arbiter"])
async def test_a_death_in_the_middle_of_a_close_leaves_an_open_game_or_a_paid_one(world, victim):
    async with world.process() if victim == "process" else world.serve() as doomed, world.serve() as api:
        game = await played_game(api, {"ann": 2, "bob": 1}, settlement="sealed")
        await api.db.write(lambda tx: tx.execute(GATE))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(doomed.post, f"/v1/games/{game}/close")
            await eventually(lambda: api.sql(AT_GATE))
            nursery.cancel_scope.cancel()
        doomed.process.kill() if victim == "process" else doomed.supervisor.kill("arbiter", crash=True)
        midway = await api.read(f"/v1/games/{game}")
        assert (midway["status"], midway["prizes"], await api.balance("user:ann", "DIAMOND")) == ("open", [], 0)
        await api.sql("DELETE FROM gate")
        assert awards((await close(api, game))["prizes"]) == [("ann", 616), ("bob", 384)]
        assert [kind for kind, *_ in await journal(api)] == ["deposit_seed", "prize", "prize"]
        assert (await event_types(api, game)).count("game.revealed") == 1


async def test_a_perfect_guess_that_never_reached_the_arbiter_is_closed_by_the_sweep(world):
    async with world.serve() as api:
        game = await played_game(api, {"ann": None}, scoring="linear")
        await api.db.write(record_plays, [Play("guess", "a", game, "ann", await secret_of(api, game))])
        assert awards((await closed(api, game))["prizes"]) == [("ann", 1000)]


async def test_a_game_that_cannot_be_paid_is_flagged_and_stops_no_other(world):
    world.now = datetime.now(UTC)
    async with world.serve() as api:
        games = [await played_game(api, {user: 1}) for user in ("ann", "bad", "cat")]
        await api.sql("ALTER TABLE journal ADD CONSTRAINT fault CHECK (credit <> 'user:bad')")
        world.now += timedelta(seconds=600)
        await closed(api, games[0])
        await closed(api, games[2])
        assert (await api.post(f"/v1/games/{games[1]}/close")).json()["code"] == "game_stuck"
        assert (await api.read(f"/v1/games/{games[1]}"))["needsReview"]
        assert "game_stuck" in await api.alerts()
        await api.sql("ALTER TABLE journal DROP CONSTRAINT fault")
        assert awards((await close(api, games[1]))["prizes"]) == [("bad", 1000)]
        assert "game_stuck" not in await api.alerts()
