"""Questions that several parts of the EVM rail ask a node."""

import re
from collections.abc import Sequence
from typing import Any

from vettai.chains.evm import abi
from vettai.chains.rail import Position
from vettai.chains.rpc import Call, Node, NodeUnavailable, RpcError, reads_answers, result, results
from vettai.errors import Refusal
from vettai.settings.chains import EvmNetwork, Holding

Json = dict[str, Any]

_EXECUTION_FAILED = re.compile(
    r"out ?of ?gas|gas required exceeds|invalid ?(fe)?opcode|invalid ?jump"
    r"|bad instruction|vm (exception|execution)|evm error",
    re.I,
)


def quantity(text: str) -> int:
    return int(text, 16)


def word(returned: str) -> int | None:
    """The first word that a call returned, or none if it returned less, as an address with no code does."""
    return int(returned[:66], 16) if len(returned) >= 66 else None


def execution_failed(error: RpcError) -> bool:
    """Whether the call itself failed, as opposed to the node."""
    return error.reverted or bool(_EXECUTION_FAILED.search(str(error)))


def view(to: str, data: bytes, block: int | str = "latest") -> Call:
    return "eth_call", [{"to": to, "data": "0x" + data.hex()}, tag(block)]


def tag(block: int | str) -> str:
    return hex(block) if isinstance(block, int) else block


def nonce_call(address: str, block: int | str) -> Call:
    return "eth_getTransactionCount", [address, tag(block)]


def block_call(block: int | str, *, full: bool = False) -> Call:
    return "eth_getBlockByNumber", [tag(block), full]


def balance_call(holding: Holding, block: int) -> Call:
    if holding.token is None:
        return "eth_getBalance", [holding.address, hex(block)]
    return view(
        holding.token,
        abi.selector("balanceOf(address)") + abi.unhex(abi.address_topic(holding.address)),
        block,
    )


def balances_from(holdings: Sequence[Holding], answers: Sequence[Any]) -> dict[Holding, int]:
    """Answers to `balance_call`. A token that will not say is left out, so that it stops no other."""
    balances = {}
    for holding, answer in zip(holdings, answers, strict=True):
        if isinstance(answer, RpcError):
            if not (holding.token and execution_failed(answer)):
                raise NodeUnavailable(f"the balance of {holding.asset}: {answer}")
        elif (balance := word(answer) if holding.token else quantity(answer)) is not None:
            balances[holding] = balance
    return balances


async def read_nonce(node: Node, address: str, block: int | str) -> int:
    return quantity((await results(node, [nonce_call(address, block)]))[0])


async def read_state(
    node: Node, address: str, holdings: Sequence[Holding], block: int
) -> tuple[int, dict[Holding, int]]:
    """The key's nonce and the balances, at one block."""
    nonce, *balances = await node.batch([nonce_call(address, block), *(balance_call(h, block) for h in holdings)])
    if isinstance(nonce, RpcError):
        raise NodeUnavailable(f"the state at block {block}: {nonce}")
    return quantity(nonce), balances_from(holdings, balances)


@reads_answers
async def read_height(node: Node) -> int:
    return quantity(await result(node, "eth_blockNumber"))


async def read_block(node: Node, block: int | str) -> Json:
    found: Json | None = await result(node, "eth_getBlockByNumber", tag(block), False)
    if found is None:
        raise NodeUnavailable(f"the node has no {block} block")
    return found


async def read_final(node: Node, network: EvmNetwork, head: Json) -> Json:
    """The newest final block, given the newest of all."""
    if network.confirmations == 0:
        return head
    if network.confirmations is None:
        return await read_block(node, "finalized")
    return await read_block(node, max(quantity(head["number"]) - network.confirmations, 0))


async def read_final_blocks(
    node: Node, position: Position, numbers: Sequence[int], *, full: bool = False
) -> dict[int, Json]:
    """Blocks at or below the final one, from a node that agrees on which block that is."""
    blocks: dict[int, Json] = {}
    for start in range(0, len(numbers), 20):
        some = numbers[start : start + 20]
        *found, final = await results(node, [*(block_call(n, full=full) for n in some), block_call(position.final)])
        if final is None or final["hash"] != position.final_hash or None in found:
            raise NodeUnavailable("the node's answers disagree on the final block")
        blocks |= dict(zip(some, found, strict=True))
    return blocks


async def read_logs(node: Node, match: Json, first: int, last: int, *, span: int = 10_000) -> list[Json]:
    """The logs in a range of blocks, in order. Providers' limits differ, so any error or timeout halves the range.

    A lagging node answers with too few logs and no error: the caller needs its own proof that none is missing.
    """
    logs: list[Json] = []
    while first <= last:
        end = min(first + span - 1, last)
        try:
            found = await result(node, "eth_getLogs", match | {"fromBlock": hex(first), "toBlock": hex(end)})
        except NodeUnavailable:
            if end == first:
                raise
            span = (end - first + 1) // 2
        else:
            logs += [log for log in found if not log.get("removed")]
            first = end + 1
    return logs


async def verify_node(name: str, network: EvmNetwork, node: Node, key: str) -> None:
    chain_id = quantity(await result(node, "eth_chainId"))
    if chain_id != network.chain_id:
        raise Refusal.mismatch(f"networks.{name}.chain_id", network.chain_id, f"{chain_id} at {key}")
