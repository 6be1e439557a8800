"""What the fake nodes of both rails share: the actor, the record of calls, and the faults."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import orjson
import trio

from actors.node import serve_requests
from vettai.chains.rpc import NodeUnavailable, RpcError
from vettai.sandbox.jsonrpc import RpcFault


@dataclass(slots=True)
class Call:
    """One call that a node received."""

    method: str
    params: list[Any]
    node: "FakeNode" = field(repr=False)

    def forward(self) -> Any:
        """The honest result, or the honest error as `RpcFault`."""
        return self.node.answer(self.method, self.params)


class FakeNode(ABC):
    """A node's faults, which may be set at any time:

    - `down`: every request raises `NodeUnavailable`.
    - `lag_blocks`: it answers from a chain that ends so many blocks before the head.
    - `rewrites`: by method, a function that answers a `Call` instead. It returns the result, or raises `RpcFault`
      for an error answer, or `NodeUnavailable` to lose the whole request.

    What it was asked, also while down:

    - `requests`: every batch of calls, oldest first.
    - `calls`: how many there were of each method.
    - `polls`: how many times a watcher asked for the head.
    """

    def __init__(self) -> None:
        self.down = False
        self.lag_blocks = 0
        self.rewrites: dict[str, Callable[[Call], Any]] = {}
        self.requests: list[list[Call]] = []
        self.calls: Counter[str] = Counter()
        self.polls = 0

    @property
    def actor(self) -> Callable[..., Awaitable[None]]:
        """The value for `run_service(node_actors=...)`."""
        return partial(serve_requests, self)

    async def batch(self, calls: Sequence[tuple[str, Sequence[Any]]]) -> list[Any]:
        """A result or an `RpcError` for each call, in order. No other task runs between two of them."""
        await trio.lowlevel.checkpoint()
        request = [Call(method, _as_json(params), self) for method, params in calls]
        self.requests.append(request)
        self.calls.update(call.method for call in request)
        self.polls += self._is_poll(request)
        if self.down:
            raise NodeUnavailable("the node is down")
        return [self._reply(call) for call in request]

    def received(self, *methods: str) -> list[Call]:
        """The calls of these methods, oldest first."""
        return [call for request in self.requests for call in request if call.method in methods]

    @abstractmethod
    def answer(self, method: str, params: list[Any]) -> Any:
        """The honest result of one call, or `RpcFault`. It is neither recorded nor rewritten."""

    @abstractmethod
    def _is_poll(self, request: list[Call]) -> bool:
        """Whether a watcher begins its round with this request."""

    def _reply(self, call: Call) -> Any:
        try:
            return _as_json(self.rewrites.get(call.method, Call.forward)(call))
        except RpcFault as fault:
            return RpcError(fault.code, fault.message, str(fault.data or ""))


def _as_json(value: object) -> Any:
    """A copy, as it would arrive over a wire."""
    return orjson.loads(orjson.dumps(value))
