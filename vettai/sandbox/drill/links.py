"""What lies between the service and a network's nodes: one URL, several replicas, and a bad connection."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import orjson

from vettai.sandbox.drill.plan import Moment
from vettai.sandbox.jsonrpc import DropConnection, Reply, Responder

RPC_TIMEOUT_SECONDS = 2

_BROADCASTS = ("eth_sendRawTransaction", "pushTransaction", "sendRawTransaction")
_RATE_LIMITS = (
    (429, 429, "Your app has exceeded its compute units per second capacity"),
    (200, -32005, "project ID request rate exceeded; rate limit reached"),
    (200, -32603, "request failed or timed out"),
)


@dataclass
class Odds:
    """The share of requests that each mishap befalls."""

    lost: float = 0
    """Half on the way there, and half on the way back."""
    duplicated: float = 0
    stalled: float = 0
    limited: float = 0
    lagging: float = 0
    down: float = 0


class Link:
    def __init__(self, replicas: Sequence[Responder], dice: random.Random) -> None:
        """The first replica is at the head, and the others are behind it."""
        self.odds = Odds()
        self.broadcast: set[str] = set()
        """All the signed bytes that ever left the service, whether or not a node got them."""
        self._replicas = replicas
        self._dice = dice

    def respond(self, reached: Callable[[Moment, str], None], body: bytes) -> Reply:
        """`reached` is told of a broadcast, and of its first bytes, just before and just after the node is."""
        request = orjson.loads(body)
        calls = request if isinstance(request, list) else [request]
        sent = [call["params"][0] for call in calls if call["method"] in _BROADCASTS]
        self.broadcast.update(sent)
        if sent:
            reached(Moment.BROADCASTING, sent[0])
        if self._befalls(self.odds.down):
            return Reply(503, b"<html>no healthy upstream</html>")
        if self._befalls(self.odds.limited):
            status, code, message = self._dice.choice(_RATE_LIMITS)
            errors = [
                {"jsonrpc": "2.0", "id": call["id"], "error": {"code": code, "message": message}} for call in calls
            ]
            return Reply(status, orjson.dumps(errors if calls is request else errors[0]))
        reply = self._carry(body, calls)
        if sent:
            reached(Moment.BROADCAST, sent[0])
        return reply

    def _carry(self, body: bytes, calls: list[object]) -> Reply:
        lost = self._befalls(self.odds.lost)
        if lost and self._befalls(0.5):
            raise DropConnection
        if self._befalls(self.odds.stalled):
            # Some of these arrive after their sender has given up.
            time.sleep(self._dice.uniform(0.1, 1.25) * RPC_TIMEOUT_SECONDS)
        if self._befalls(self.odds.duplicated):
            with suppress(DropConnection):
                self._replica()(body)
        if self.odds.lagging and len(calls) > 1:
            # A balancer may even split one batch between replicas.
            cut = self._dice.randrange(1, len(calls))
            parts = (orjson.loads(self._replica()(orjson.dumps(part)).body) for part in (calls[:cut], calls[cut:]))
            reply = Reply(200, orjson.dumps([answer for part in parts for answer in part]))
        else:
            reply = self._replica()(body)
        if lost:
            raise DropConnection
        return reply

    def _replica(self) -> Responder:
        return self._dice.choice(self._replicas[1:]) if self._befalls(self.odds.lagging) else self._replicas[0]

    def _befalls(self, odds: float) -> bool:
        return self._dice.random() < odds
