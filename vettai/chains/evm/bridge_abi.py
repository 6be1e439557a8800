"""The calls and events of Socket's token bridge. None of its events has an indexed field."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from eth_abi import abi as eth_abi
from eth_abi.exceptions import DecodingError

from vettai.chains.evm import abi, reads
from vettai.chains.evm.reads import Json
from vettai.chains.rail import Facts
from vettai.chains.rpc import Call, Node, NodeUnavailable, results


class Event:
    def __init__(self, name: str, *types: str) -> None:
        self.topic = abi.topic(f"{name}({','.join(types)})")
        self._types = types

    def read(self, log: Json, emitter: str | None = None) -> tuple[Any, ...] | None:
        """The log's fields, with addresses in lower case, if it is this event from this contract."""
        if log["topics"][:1] != [self.topic] or (emitter and log["address"].lower() != emitter.lower()):
            return None
        try:
            return eth_abi.decode(self._types, abi.unhex(log["data"]))
        except DecodingError:
            return None


TOKENS_WITHDRAWN = Event("TokensWithdrawn", "address", "address", "address", "uint256")
TOKENS_PENDING = Event("TokensPending", "address", "address", "uint256", "uint256")
TOKENS_UNLOCKED = Event("TokensUnlocked", "address", "address", "uint256")
EXECUTION_SUCCESS = Event("ExecutionSuccess", "bytes32")
MESSAGE_OUTBOUND = Event(
    "MessageOutbound",
    *("uint32", "address", "uint32", "address", "bytes32", "uint256", "bytes32", "bytes32", "bytes"),
    "(uint128,uint128,uint128)",
)


class Terms(NamedTuple):
    """What the bridge offers on one route at one block."""

    relay_fee: int
    limit: int
    liquidity: int


async def read_words(node: Node, calls: Sequence[Call]) -> list[int]:
    words = [reads.word(answer) for answer in await results(node, calls)]
    if None in words:
        raise NodeUnavailable(f"{calls[words.index(None)][1][0]['to']} is not the contract that the config says")
    return [word or 0 for word in words]


async def read_terms(node: Node, route: Facts, token: str, block: int | str) -> Terms:
    """Raises `NodeUnavailable` also for a route that would carry another token, or lead to another chain."""
    controller, connector = route["controller"], route["connector"]
    questions = [
        (controller, abi.encode("getMinFees(address,uint256)", connector, route["message_gas_limit"])),
        (controller, abi.encode("getCurrentBurnLimit(address)", connector)),
        (controller, abi.encode("connectorPoolIds(address)", connector)),
        (controller, abi.selector("token__()")),
        (connector, abi.selector("siblingChainSlug()")),
    ]
    fee, limit, pool, carried, chain_id = await read_words(node, [reads.view(*each, block) for each in questions])
    if carried != int(token, 16):
        raise NodeUnavailable(f"the controller {controller} carries the token {carried:#042x}, not {token}")
    if chain_id != route["chain_id"]:
        raise NodeUnavailable(f"the connector {connector} leads to chain {chain_id}, not {route['chain_id']}")
    [locked] = await read_words(node, [reads.view(controller, abi.encode("poolLockedAmounts(uint256)", pool), block)])
    return Terms(fee, limit, locked)
