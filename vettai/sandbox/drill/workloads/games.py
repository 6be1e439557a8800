"""Games in which the best score takes the pool. A call and the clock race to close them."""

import random
from collections import Counter

from vettai.sandbox.drill.chain_reader import ChainReader
from vettai.sandbox.drill.environment import Environment
from vettai.sandbox.drill.retrying_client import Json, RetryingClient
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.violations import Violations
from vettai.sandbox.drill.workloads.base import Workload

_PLAYERS = [f"player{number}" for number in range(10)]
_POOL_MIN = 100


class Games(Workload):
    name = "games"
    every_seconds = 2

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._scores: dict[str, tuple[str, str, int]] = {}
        """The game, the player and the score, by id."""

    def step(self, api: RetryingClient, number: int, rng: random.Random) -> None:
        room, game = f"room{number}", None
        kind: Json = rng.choice([{"settlement": "live"}, {"settlement": "sealed", "weights": [1]}])
        terms = {"scoring": "external", "asset": "DIAMOND", "seedPool": str(_POOL_MIN + number)}
        api.post("/v1/rooms", {"id": room, "durationSeconds": rng.uniform(0.3, 3)} | terms | kind)
        for player, score in zip(rng.sample(_PLAYERS, 3), rng.sample(range(1, 1000), 3), strict=True):
            game = api.post(f"/v1/rooms/{room}/join", {"user": player})["id"]
            if api.try_post(f"/v1/games/{game}/scores", {"id": f"{room}.{player}", "user": player, "score": score}):
                self._scores[f"{room}.{player}"] = (game, player, score)
        if rng.random() < 0.5:
            api.post(f"/v1/games/{game}/close")
        self.acknowledged["games"] += 1

    def unfinished(self, sql: Sql) -> Violations:
        for row in sql("SELECT id, status FROM games WHERE closed_at IS NULL ORDER BY seq"):
            yield "unfinished", f"the game {row['id']} is {row['status']}"

    def audit(self, sql: Sql, chains: ChainReader) -> Violations:
        plays = {name: tuple(play) for name, *play in sql("SELECT id, game, user_id, score FROM game_plays")}
        for name, play in self._scores.items():
            if plays.get(name) != play:
                yield "lost", f"the score {name} was acknowledged as {play}, and is {plays.get(name, 'gone')}"
        winners = {game: player for game, player, _ in sorted(plays.values(), key=lambda play: play[2])}
        won = Counter[str]()
        for game, room in sql("SELECT id, room FROM games WHERE closed_at IS NOT NULL"):
            if game in winners:
                won[f"user:{winners[game]}"] += _POOL_MIN + int(room.removeprefix("room"))
        held = dict(
            map(tuple, sql("SELECT account, total FROM balances WHERE asset = 'DIAMOND' AND account <> 'house'"))
        )
        for account in sorted({*won, *held}):
            if (total := held.get(account, 0)) != won[account]:
                yield "paid_twice" if total > won[account] else "lost", f"{account} won {won[account]}, and has {total}"
