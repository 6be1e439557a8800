"""Nodes in memory, which take the place of a network's node actor. They use no process, socket or thread.

    node = FakeEvmNode(FakeEvmChain(957))
    await run_service(config, database_url, node_actors={"appchain": node.actor})

A chain moves only when it is told to. The same steps give the same answers, but for the timestamps of its `clock`.
"""

from vettai.sandbox.fake_nodes.evm.chain import FakeEvmChain
from vettai.sandbox.fake_nodes.evm.node import FakeEvmNode
from vettai.sandbox.fake_nodes.nimiq import FakeNimiqNode
from vettai.sandbox.fake_nodes.node import FakeNode

__all__ = ["FakeEvmChain", "FakeEvmNode", "FakeNimiqNode", "FakeNode"]
