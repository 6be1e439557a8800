"""Short ways to play."""

import itertools

from tests.world import eventually

ROOM = {"settlement": "live", "scoring": "external", "asset": "DIAMOND", "seedPool": "1000", "durationSeconds": 600}

_ids = itertools.count()


async def new_room(api, **terms):
    return (await api.create("/v1/rooms", **ROOM | {"id": f"room-{next(_ids)}"} | terms))["id"]


async def join(api, room, user):
    return await api.post(f"/v1/rooms/{room}/join", json={"id": f"join-{next(_ids)}", "user": user})


async def score(api, game, user, points, play_id=None):
    body = {"id": play_id or f"play-{next(_ids)}", "user": user, "score": points}
    return await api.post(f"/v1/games/{game}/scores", json=body)


async def guess(api, game, user, codes, play_id=None):
    body = {"id": play_id or f"play-{next(_ids)}", "user": user, "codes": codes}
    return await api.post(f"/v1/games/{game}/guesses", json=body)


async def played_game(api, scores, **terms):
    """A new room's game, in which each user has posted their score, if they have one."""
    room = await new_room(api, **terms)
    for user, points in scores.items():
        game = (await join(api, room, user)).json()["id"]
        assert points is None or (await score(api, game, user, points)).status_code == 201
    return game


async def close(api, game):
    return await api.create(f"/v1/games/{game}/close")


async def closed(api, game):
    async def check():
        seen = await api.read(f"/v1/games/{game}")
        return seen["closedAt"] and seen

    return await eventually(check)


async def secret_of(api, game):
    return (await api.sql("SELECT secret FROM games WHERE id = $1", game))[0]["secret"]


async def event_types(api, game):
    return [
        row["type"] for row in await api.sql("SELECT type FROM events WHERE subject = $1 ORDER BY id", f"game:{game}")
    ]


async def journal(api):
    return [tuple(row) for row in await api.sql("SELECT kind, debit, credit, amount FROM journal ORDER BY id")]


def awards(shown):
    return [(each["user"], int(each["amount"])) for each in shown]
