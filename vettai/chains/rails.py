"""Picks the code for a network's kind."""

from collections.abc import Mapping
from functools import partial

from vettai.chains.evm import reads
from vettai.chains.evm.bridge import Bridge
from vettai.chains.evm.rail import EvmRail
from vettai.chains.nimiq import history
from vettai.chains.nimiq.rail import NimiqRail
from vettai.chains.rail import Rail
from vettai.chains.rpc import Node
from vettai.chains.transport import HeightReader, Verifier
from vettai.settings.chains import EvmNetwork, Network, Wallet


def rail_for(wallet: Wallet, nodes: Mapping[str, Node]) -> Rail:
    node = nodes[wallet.settings.network]
    if isinstance(wallet.network, EvmNetwork):
        return EvmRail(wallet, wallet.network, node, Bridge(wallet, nodes))
    return NimiqRail(wallet, wallet.network, node)


def verifier_for(name: str, network: Network) -> Verifier:
    if isinstance(network, EvmNetwork):
        return partial(reads.verify_node, name, network)
    return partial(history.verify_node, name, network)


def height_reader_for(network: Network) -> HeightReader:
    return reads.read_height if isinstance(network, EvmNetwork) else history.read_height
