"""JSON-RPC over HTTP: batching, deadlines, rate limits and fail-over."""

import re
import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache, partial

import httpx
import orjson
import trio

from vettai.chains.families import FAMILIES
from vettai.chains.rpc import Call, Node, NodeUnavailable, RpcError
from vettai.chains.settings import Network
from vettai.errors import Refusal
from vettai.logs import log, scrub

Verifier = Callable[[Node, str], Awaitable[None]]
"""Raises `Refusal` unless the node, named by its config key, serves the right network."""

_LANES = 4
_REST_SECONDS = 5
_LAG_POLLS = 15
# Errors that are a healthy node's answer to the question. Another node is asked about any other.
_ANSWERS = re.compile(
    r"transaction not found|no staker|method not found|already|known transaction|nonce|underpriced|insufficient"
    r"|rejected transaction|gas|opcode|range|results",
    re.I,
)
_RATE_LIMIT_PAUSES = (0.25, 0.5, 1, 2)
_RATE_LIMITED = re.compile(r"rate.?limit|too many requests|compute units|requests? (count|limit)", re.I)
_BATCH_REFUSED = re.compile("batch", re.I)


class Endpoint:
    """One URL. It is known by its config key, since the URL itself may hold a credential."""

    def __init__(self, key: str, url: str, network: Network, client: httpx.AsyncClient) -> None:
        self.key = key
        self.trusted = False
        self.failure: str | None = None
        self.resting_until = 0.0
        self._url = httpx.URL(url)
        self._client = client
        self._network = network
        self._batch_size = network.rpc_batch_size
        self._free_at = 0.0

    async def batch(self, calls: Sequence[Call]) -> list[object]:
        """Many reads go out in several lanes at once. Transactions keep their order, since a node may refuse a gap."""
        if len(calls) <= self._batch_size or calls[0].method == "eth_sendRawTransaction":
            return await self._in_order(calls)
        share = max(-(-len(calls) // _LANES), self._batch_size)
        lanes: dict[int, list[object]] = {}
        failures: list[NodeUnavailable] = []

        # A failure that left the nursery beside a cancellation would come out as a group, and crash the actor.
        async def lane(start: int) -> None:
            try:
                lanes[start] = await self._in_order(calls[start : start + share])
            except NodeUnavailable as error:
                failures.append(error)
                nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            for start in range(0, len(calls), share):
                nursery.start_soon(lane, start)
        if failures:
            raise failures[0]
        return [answer for start in sorted(lanes) for answer in lanes[start]]

    async def _in_order(self, calls: Sequence[Call]) -> list[object]:
        answers: list[object] = []
        while len(answers) < len(calls):
            answers += await self._some(calls[len(answers) : len(answers) + self._batch_size])
        return answers

    async def _some(self, calls: Sequence[Call]) -> list[object]:
        """Answer the calls, or return an empty list if the provider wants them in smaller batches."""
        answers: dict[int, object] = {}
        for pause in (*_RATE_LIMIT_PAUSES, None):
            asked = {number: call for number, call in enumerate(calls) if number not in answers}
            status, replies = await self._post(asked)
            whole = replies.get(None)
            limited = status == 429 or any(map(_is_rate_limit, replies.values()))
            if len(calls) > 1 and not limited and (status == 413 or _BATCH_REFUSED.search(_errors(replies))):
                self._batch_size = min(self._batch_size, len(calls) // 2)
                return []
            answers |= {n: replies[n] for n in asked if n in replies and not _is_rate_limit(replies[n])}
            if len(answers) == len(calls) and status < 500 and status not in (401, 403):
                return [answers[number] for number in range(len(calls))]
            if not limited or pause is None:
                raise NodeUnavailable(f"HTTP {status}, {whole or 'with no answer to use'}")
            await trio.sleep(pause)
        return []

    async def _post(self, calls: dict[int, Call]) -> tuple[int, dict[int | None, object]]:
        await self._pace(len(calls))
        body = [{"jsonrpc": "2.0", "id": n, "method": call.method, "params": call.params} for n, call in calls.items()]
        content = orjson.dumps(body if len(body) > 1 else body[0])
        try:
            with trio.fail_after(self._network.rpc_timeout_seconds):
                response = await self._client.post(self._url, content=content)
            # Some nodes send their errors under HTTP 400, so the body is read whatever the status.
            document = orjson.loads(response.content)
        except (httpx.HTTPError, trio.TooSlowError) as error:
            raise NodeUnavailable(type(error).__name__) from None
        except orjson.JSONDecodeError:
            return response.status_code, {}
        replies = document if isinstance(document, list) else [document]
        usable = (r for r in replies if isinstance(r, dict) and (r.get("error") or "result" in r))
        return response.status_code, {_id_of(reply): _answer(reply) for reply in usable}

    async def _pace(self, calls: int) -> None:
        if rate := self._network.rpc_calls_per_second:
            start = max(trio.current_time(), self._free_at)
            self._free_at = start + calls / rate
            await trio.sleep_until(start)


def _id_of(reply: dict[str, object]) -> int | None:
    """None stands for the whole request, which is what a reply with no id of ours is about."""
    return number if isinstance(number := reply.get("id"), int) else None


def _answer(reply: dict[str, object]) -> object:
    if not (error := reply.get("error")):
        return reply["result"]
    if not isinstance(error, dict):
        return RpcError(None, _text(error))
    code = error.get("code")
    return RpcError(code if isinstance(code, int) else None, _text(error.get("message")), _text(error.get("data")))


def _text(value: object) -> str:
    """Make a node's words safe to store: PostgreSQL takes no NUL, and providers echo their URLs."""
    return scrub(str(value or "")).replace("\0", "")[:2000]


def _is_rate_limit(answer: object) -> bool:
    if not isinstance(answer, RpcError) or answer.reverted:
        return False
    return answer.code == 429 or bool(_RATE_LIMITED.search(answer.message))


def _is_node_fault(answer: object) -> bool:
    return isinstance(answer, RpcError) and not answer.reverted and not _ANSWERS.search(str(answer))


def _errors(replies: dict[int | None, object]) -> str:
    errors = (reply for reply in replies.values() if isinstance(reply, RpcError))
    return " ".join(error.message for error in errors if not error.reverted)


class Transport:
    """A network's URLs, tried in order. None is trusted until verified, at first and after each failure."""

    def __init__(self, name: str, network: Network, client: httpx.AsyncClient, verify: Verifier | None = None) -> None:
        self._family = FAMILIES[network.kind]
        self._verify = verify or partial(self._family.verify_node, name, network)
        self._lag_seconds = _LAG_POLLS * network.poll_seconds
        self._endpoints = [
            Endpoint(f"networks.{name}.rpc[{index}]", url.get_secret_value(), network, client)
            for index, url in enumerate(network.rpc)
        ]

    async def batch(self, calls: Sequence[Call]) -> list[object]:
        now = trio.current_time()
        faulty: list[tuple[Endpoint, list[object]]] = []
        for endpoint in sorted(self._endpoints, key=lambda each: max(each.resting_until, now)):
            try:
                await self._trust(endpoint)
                answers = await endpoint.batch(calls)
            except (NodeUnavailable, Refusal) as error:
                self._rest(endpoint, error)
                continue
            if not any(map(_is_node_fault, answers)):
                for failed, _ in faulty:
                    failed.resting_until = now + _REST_SECONDS
                return answers
            faulty.append((endpoint, answers))
        if faulty:
            return faulty[0][1]
        raise NodeUnavailable("; ".join(endpoint.failure or "" for endpoint in self._endpoints))

    async def pass_over_laggards(self) -> None:
        """Rest a URL that has not reached the block which another showed a while ago. A frozen node gives no error."""
        best = 0
        while len(self._endpoints) > 1:
            await trio.sleep(self._lag_seconds)
            heights = {}
            for endpoint in self._endpoints:
                with suppress(NodeUnavailable, Refusal):
                    await self._trust(endpoint)
                    heights[endpoint] = await self._family.read_height(endpoint)
            for endpoint, height in heights.items():
                if height < min(best, max(heights.values())):
                    self._rest(endpoint, NodeUnavailable("it lags behind another URL"), 2 * self._lag_seconds)
            best = max(heights.values(), default=0)

    async def verify_all(self, seconds: float) -> list[str]:
        """Raise `Refusal` for a URL that serves another network. Return why the others did not answer."""
        refusals: list[Refusal] = []

        async def verify(endpoint: Endpoint) -> None:
            try:
                with trio.fail_after(seconds):
                    await self._trust(endpoint)
            except Refusal as refusal:
                refusals.append(refusal)
            except (NodeUnavailable, trio.TooSlowError) as error:
                self._rest(endpoint, error)

        async with trio.open_nursery() as nursery:
            for endpoint in self._endpoints:
                nursery.start_soon(verify, endpoint)
        if refusals:
            raise refusals[0]
        return [endpoint.failure for endpoint in self._endpoints if endpoint.failure]

    async def _trust(self, endpoint: Endpoint) -> None:
        if not endpoint.trusted:
            await self._verify(endpoint, endpoint.key)
            if endpoint.failure:
                log.info("node.up", endpoint=endpoint.key)
            endpoint.trusted, endpoint.failure = True, None

    def _rest(self, endpoint: Endpoint, error: Exception, seconds: float = _REST_SECONDS) -> None:
        failure = str(error) if isinstance(error, Refusal) else f"{endpoint.key}: {error or 'no answer'}"
        if failure != endpoint.failure:
            log.warning("node.down", endpoint=endpoint.key, cause=failure)
        endpoint.trusted, endpoint.failure = False, failure
        endpoint.resting_until = trio.current_time() + seconds


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates is slow, so every network and every restart shares them."""
    return httpx.create_ssl_context()


def http_client() -> httpx.AsyncClient:
    """A client with no timeouts of its own: each request has one deadline over all of its phases."""
    return httpx.AsyncClient(headers={"content-type": "application/json"}, timeout=None, verify=_tls())
