"""What a destination chain proves about bridged payouts.

A lagging node leaves logs out and says nothing, so an empty answer never shows that a message has not come.
Only the socket's own record does. Logs are read once that record says that there is one to find.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vettai.addresses import evm_address
from vettai.chains.evm import abi, reads
from vettai.chains.evm.bridge_abi import EXECUTION_SUCCESS, TOKENS_PENDING, TOKENS_UNLOCKED
from vettai.chains.evm.reads import Json, quantity
from vettai.chains.rail import Position
from vettai.chains.rpc import Call, Node, RpcError, reads_answers
from vettai.settings.chains import EvmNetwork

CONFIRMATIONS = {1: 12, 10: 30, 8453: 30, 42161: 240}

_WINDOW_BLOCKS = 2000
# The height stored before sending was a head, and the chain that survives a reorg can be shorter.
_REORG_BLOCKS = 64


class Awaited(NamedTuple):
    message_id: str
    socket: str
    vault: str
    recipient: str
    absent_block: int
    """It had not come by this block."""


class Arrival(NamedTuple):
    tx_hash: str
    block: int
    log_index: int
    connector: str | None
    """None if the vault logged nothing for the recipient."""
    unlocked: int
    pending: int


class Debt(NamedTuple):
    """Where a vault pools what its limit kept it from paying."""

    vault: str
    connector: str
    recipient: str


def surely_absent_block(head_before_sending: int) -> int:
    return max(head_before_sending - _REORG_BLOCKS, 0)


class Destination:
    def __init__(self, network: EvmNetwork, node: Node) -> None:
        depth = CONFIRMATIONS.get(network.chain_id) if network.confirmations is None else network.confirmations
        self._network = network.model_copy(update={"confirmations": depth})
        self._node = node

    @reads_answers
    async def position(self) -> Position:
        head = await reads.read_block(self._node, "latest")
        final = await reads.read_final(self._node, self._network, head)
        return Position(
            max(quantity(head["number"]), quantity(final["number"])), quantity(final["number"]), final["hash"]
        )

    async def executed(self, position: Position, awaited: Sequence[Awaited]) -> list[int | None]:
        """Whether each message has run by the head, or none where the node would not say."""
        questions = [(a.socket, abi.encode("messageExecuted(bytes32)", abi.unhex(a.message_id))) for a in awaited]
        return await self._ask([reads.view(*question, position.head) for question in questions])

    async def owed(self, position: Position, debts: Sequence[Debt]) -> list[int | None]:
        """What each debt is at the confirmed block, or none where the node would not say."""
        questions = [(d.vault, abi.encode("pendingUnlocks(address,address)", d.connector, d.recipient)) for d in debts]
        return await self._ask([reads.view(*question, position.final) for question in questions])

    @reads_answers
    async def _ask(self, calls: Sequence[Call]) -> list[int | None]:
        return [
            None if isinstance(answer, RpcError) else reads.word(answer) for answer in await self._node.batch(calls)
        ]

    @reads_answers
    async def arrivals(self, position: Position, executed: Sequence[Awaited]) -> dict[str, Arrival]:
        """By message id, those that are found in a confirmed, canonical block."""
        missing, first = {each.message_id: each for each in executed}, 0
        found: dict[str, tuple[Arrival, str]] = {}
        while missing:
            first = max(first, min(each.absent_block for each in missing.values()) + 1)
            if first > position.final:
                break
            last = min(first + _WINDOW_BLOCKS - 1, position.final)
            match = {
                "address": sorted({address for each in missing.values() for address in (each.socket, each.vault)}),
                "topics": [[event.topic for event in (EXECUTION_SUCCESS, TOKENS_UNLOCKED, TOKENS_PENDING)]],
            }
            for before, success in executions(await reads.read_logs(self._node, match, first, last)):
                if (each := missing.get(success["data"])) and EXECUTION_SUCCESS.read(success, each.socket):
                    found[each.message_id] = arrival(each, before, success), success["blockHash"]
                    del missing[each.message_id]
            first = last + 1
        heights = sorted({arrived.block for arrived, _ in found.values()})
        blocks = await reads.read_final_blocks(self._node, position, heights)
        return {name: each for name, (each, block_hash) in found.items() if blocks[each.block]["hash"] == block_hash}


def executions(logs: Sequence[Json]) -> Iterator[tuple[list[Json], Json]]:
    """Each execution's own logs, and the log that ends it. One transaction can hold several."""
    before: list[Json] = []
    for log in sorted(logs, key=lambda log: (quantity(log["blockNumber"]), quantity(log["logIndex"]))):
        if log["topics"][0] == EXECUTION_SUCCESS.topic:
            yield [each for each in before if each["transactionHash"] == log["transactionHash"]], log
            before = []
        else:
            before.append(log)


def arrival(awaited: Awaited, before: Sequence[Json], success: Json) -> Arrival:
    """A vault logs what it holds back, if anything, and then what it pays."""
    place = (success["transactionHash"], quantity(success["blockNumber"]), quantity(success["logIndex"]))
    own = [log for log in before if log["address"].lower() == awaited.vault.lower()]
    unlocked = TOKENS_UNLOCKED.read(own[-1]) if own else None
    if not unlocked or unlocked[1] != awaited.recipient.lower():
        return Arrival(*place, None, 0, 0)
    pending = TOKENS_PENDING.read(own[-2]) if len(own) > 1 else None
    return Arrival(*place, evm_address(abi.unhex(unlocked[0])), unlocked[2], pending[2] if pending else 0)
