"""The simulator's Nimiq node, without its server."""

from typing import Any

from vettai.sandbox.fake_nodes.node import Call, FakeNode
from vettai.sandbox.nimiq.network import Network
from vettai.sandbox.nimiq.rpc import Node


class FakeNimiqNode(FakeNode):
    """A history node with a mempool of its own. Several may share one chain."""

    def __init__(self, chain: Network) -> None:
        super().__init__()
        self._pool = chain.add_node_pool()
        self._node = Node(chain, self._pool)

    def answer(self, method: str, params: list[Any]) -> Any:
        self._pool.lag_blocks = self.lag_blocks
        return self._node.call(method, params)

    def _is_poll(self, request: list[Call]) -> bool:
        return any(call.method == "getBlockNumber" for call in request)
