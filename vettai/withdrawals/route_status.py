"""Whether a route can be used just now, and for how much. Chain reads are cached briefly."""

import math
from collections import defaultdict

import trio

from vettai.chains.evm import reads
from vettai.chains.evm.routes import BridgeQuote
from vettai.chains.rpc import Nodes, NodeUnavailable, ask
from vettai.errors import Unavailable
from vettai.logs import log
from vettai.settings.withdrawals import WithdrawalRoute

_READ_SECONDS_MAX = 5


def unreachable(route: WithdrawalRoute) -> Unavailable:
    """Make the error for a route whose node fails. It omits the node's words, which can name our provider."""
    return Unavailable("route_unreachable", f"chain {route.chain_id} cannot be reached just now; try again later")


class RouteStatusCache:
    """Caches each route's quote, or the failure to get one. Requests that arrive together share one read."""

    def __init__(self, nodes: Nodes, cache_seconds: float) -> None:
        self._nodes = nodes
        self._cache_seconds = cache_seconds
        self._locks = defaultdict[tuple[str, int], trio.Lock](trio.Lock)
        self._read: dict[tuple[str, int], tuple[float, BridgeQuote | NodeUnavailable | None]] = {}

    async def quote(self, route: WithdrawalRoute) -> BridgeQuote | None:
        """Return the bridge's quote, or None for a route that has no bridge. Raises `Unavailable`."""
        key, oldest = (route.asset, route.chain_id), trio.current_time() - self._cache_seconds
        if self._read_at(key) < oldest:
            async with self._locks[key]:
                if self._read_at(key) < oldest:
                    answer = await self._try(route)
                    self._read[key] = trio.current_time(), answer
        if isinstance(answer := self._read[key][1], NodeUnavailable):
            raise unreachable(route)
        return answer

    def _read_at(self, key: tuple[str, int]) -> float:
        return self._read[key][0] if key in self._read else -math.inf

    async def _try(self, route: WithdrawalRoute) -> BridgeQuote | NodeUnavailable | None:
        failure = NodeUnavailable("no answer in time")
        try:
            with trio.move_on_after(_READ_SECONDS_MAX):
                return await self._ask(route)
        except NodeUnavailable as error:
            failure = error
        log.warning("route.unreachable", asset=route.asset, network=route.network, cause=str(failure))
        return failure

    async def _ask(self, route: WithdrawalRoute) -> BridgeQuote | None:
        await ask(self._nodes[route.network], reads.block_number())
        if route.bridged is None:
            return None
        home, token = self._nodes[route.wallet.settings.network], str(route.wallet.funds[route.asset].token)
        return await route.bridged.bridge.quote(home, token, route.chain_id, "latest")
