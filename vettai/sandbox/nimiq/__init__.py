"""A Nimiq Albatross chain in memory, behind real JSON-RPC.

It keeps the traps of a real network: a broadcast that succeeds for a transaction that will never land, a
lookup that cannot see the mempool, micro blocks that revert, and transactions that are included but fail.
Nodes take only transfers between basic accounts, but a test can pay from an HTLC, as Nimiq Pay does.
Fees are burnt, so histories hold no validator rewards.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from vettai.sandbox.jsonrpc import serve
from vettai.sandbox.nimiq.network import Network, Record, player_key
from vettai.sandbox.nimiq.pool import Rejected
from vettai.sandbox.nimiq.rpc import Node

__all__ = ["NimiqChain", "Record", "Rejected", "nimiq_simulator", "player_key"]


class NimiqChain(Network):
    """The network, with a node at `url` that is never behind."""

    url: str

    @contextmanager
    def replica(self, lag_blocks: int) -> Iterator[str]:
        """The URL of another node, which stays that many blocks behind and has a mempool of its own."""
        with self.node_pool(lag_blocks) as pool, serve(Node(self, pool).respond) as url:
            yield url


@contextmanager
def nimiq_simulator(*, chain: str = "TestAlbatross", block_seconds: float | None = 1.0) -> Iterator[NimiqChain]:
    network = NimiqChain(chain)
    network.block_seconds = block_seconds
    with network.producing(), network.replica(0) as network.url:
        yield network
