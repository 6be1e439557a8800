"""A JSON-RPC proxy that makes an honest node of either rail fail, stall or lie on demand."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

import orjson

from vettai.sandbox.jsonrpc import DropConnection, Forwarder, Reply, RpcFault, dispatch, method_of, serve

__all__ = ["Call", "DropConnection", "Proxy", "RpcFault", "rpc_proxy"]


@dataclass(slots=True)
class Call:
    """One call of a request. Change `method` or `params` first to forward another question."""

    method: str
    params: Any
    _post: Callable[[bytes], Reply] = field(repr=False)

    def forward(self) -> Any:
        """The upstream's result, or its error as `RpcFault`."""
        request = {"jsonrpc": "2.0", "id": 1, "method": self.method, "params": self.params}
        reply = self._post(orjson.dumps(request))
        try:
            answer = orjson.loads(reply.body)
        except orjson.JSONDecodeError:
            status = 502 if reply.status == 200 else reply.status
            raise RpcFault(-32603, "The upstream gave no JSON-RPC answer", http_status=status) from None
        if error := answer.get("error"):
            raise RpcFault(error["code"], error["message"], error.get("data"), reply.status)
        return answer["result"]


class Proxy:
    """Every public attribute but `url` may be changed while requests are running.

    `intercept` runs in the thread of its connection, once for each call in order. What it returns is the
    result. It may instead raise `RpcFault` or `DropConnection`, and by blocking it delays that request alone.
    `calls` counts what arrives, also while `down`.
    """

    url: str

    def __init__(self, upstream: str, forwarder: Forwarder) -> None:
        self.upstream = upstream
        self.calls: Counter[str] = Counter()
        self.down = False
        self.intercept: Callable[[Call], Any] | None = None
        self._forwarder = forwarder
        self._counting = threading.Lock()

    def respond(self, body: bytes) -> Reply:
        self._count(body)
        if self.down:
            return Reply(503)
        intercept = self.intercept
        if intercept is None:
            return self._post(body)
        return dispatch(body, lambda method, params: intercept(Call(method, params, self._post)))

    def _count(self, body: bytes) -> None:
        try:
            request = orjson.loads(body)
        except orjson.JSONDecodeError:
            return
        calls = request if isinstance(request, list) else [request]
        with self._counting:
            self.calls.update(filter(None, map(method_of, calls)))

    def _post(self, body: bytes) -> Reply:
        # An intercept that blocks can outlive the proxy, and by then nobody is listening.
        if self._forwarder.closed:
            raise DropConnection
        return self._forwarder.post(self.upstream, body)


@contextmanager
def rpc_proxy(upstream_url: str) -> Iterator[Proxy]:
    with closing(Forwarder()) as forwarder:
        proxy = Proxy(upstream_url, forwarder)
        with serve(proxy.respond) as proxy.url:
            yield proxy
