"""Reading Nimiq transactions so that each answer carries its own proof."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from vettai.chains.rpc import Call, Node, NodeUnavailable, RpcError, reads_answers, result
from vettai.errors import Refusal
from vettai.settings.chains import NimiqNetwork

MEMO_PREFIX = b"vettai:"

_WINDOW_BLOCKS = 7200
_FIRST_PAGE, _PAGE = 25, 500
_NO_HISTORY = ("Method requires a history index", "Method not supported for a light blockchain")
_METHOD_NOT_FOUND = -32601


class Policy(NamedTuple):
    genesis: int
    batch: int
    window: int

    def final(self, head: int) -> int:
        """The last macro block, which makes itself and all before it permanent."""
        return head - (head - self.genesis) % self.batch


class Transaction(NamedTuple):
    hash: str
    block: int
    head: int
    """The head of the node that answered, by the answer's own count of confirmations."""
    sender: str
    recipient: str
    value: int
    fee: int
    memo: bytes
    success: bool
    mined_at: datetime

    def is_final(self, policy: Policy) -> bool:
        return self.block <= policy.final(self.head)

    @property
    def payout_id(self) -> str | None:
        named = self.memo.removeprefix(MEMO_PREFIX).decode("latin-1")
        return named if self.memo.startswith(MEMO_PREFIX) and named.isascii() and named.isprintable() else None

    def change_for(self, address: str) -> int:
        moved = self.value if self.success else 0
        return moved * (self.recipient == address) - (moved + self.fee) * (self.sender == address)


class NotInBlock(Enum):
    PENDING = auto()
    """The node did not say. That is every error but one."""
    UNKNOWN = auto()
    """The node says that no block of its own holds the hash. It may yet wait in a mempool."""


async def data(node: Node, method: str, *params: Any) -> Any:
    return (await result(node, method, *params))["data"]


@reads_answers
async def read_height(node: Node) -> int:
    return int(await data(node, "getBlockNumber"))


async def read_policy(node: Node) -> Policy:
    constants = await data(node, "getPolicyConstants")
    # Believing a shorter window than the real one would pay twice.
    window = max(constants["transactionValidityWindow"], _WINDOW_BLOCKS)
    return Policy(constants["genesisBlockNumber"], constants["blocksPerBatch"], window)


def parse_transaction(found: dict[str, Any]) -> Transaction:
    return Transaction(
        found["hash"],
        found["blockNumber"],
        found["blockNumber"] + found["confirmations"] - 1,
        found["from"],
        found["to"],
        found["value"],
        found["fee"],
        bytes.fromhex(found["recipientData"]),
        {True: True, False: False}[found["executionResult"]],
        datetime.fromtimestamp(found["timestamp"] / 1000, UTC),
    )


async def look_up(node: Node, hashes: Sequence[str]) -> dict[str, Transaction | NotInBlock]:
    answers = await node.batch([("getTransactionByHash", [tx_hash]) for tx_hash in hashes]) if hashes else []
    return {tx_hash: _lookup(tx_hash, answer) for tx_hash, answer in zip(hashes, answers, strict=True)}


def _lookup(tx_hash: str, answer: Any) -> Transaction | NotInBlock:
    if isinstance(answer, RpcError):
        # "Method not found" is not this, so nothing looser will do.
        return NotInBlock.UNKNOWN if answer.data == f"Transaction not found: {tx_hash}" else NotInBlock.PENDING
    found = answer and answer["data"]
    in_block = found and found["hash"] == tx_hash and found.get("blockNumber") is not None
    return parse_transaction(found) if in_block else NotInBlock.PENDING


class Walk(NamedTuple):
    """An address's transactions after a block, oldest first, with none missing."""

    transactions: list[Transaction]
    head: int
    """The head that the first page proves."""
    older: str | None
    """The newest transaction before them."""


async def walk(node: Node, address: str, after_block: int, known_hash: str | None) -> Walk | None:
    """Page back through history to `known_hash`, or without one, to `after_block` or the very start.

    An empty first page proves nothing, and gives none.
    """
    page = await _page(node, address, _FIRST_PAGE, None)
    if not page:
        return None
    seen = page
    while not any(t.hash == known_hash or (known_hash is None and t.block <= after_block) for t in page):
        # A replica that lacks the starting hash answers just as at the end of history. So each page
        # starts one early, and must begin with the transaction that the page before it ended with.
        page = await _page(node, address, _PAGE, seen[-2].hash) if len(seen) > 1 else seen[:]
        if not page or page[0][:2] != seen[-1][:2]:
            raise NodeUnavailable("two pages of the address's history do not join")
        if len(page) == 1:
            if known_hash is not None:
                raise NodeUnavailable(f"the node's history lacks transaction {known_hash}")
            break
        seen += page[1:]
    older = next((each.hash for each in seen if each.block <= after_block), None)
    return Walk([each for each in reversed(seen) if each.block > after_block], seen[0].head, older)


async def _page(node: Node, address: str, size: int, after_hash: str | None) -> list[Transaction]:
    return list(map(parse_transaction, await data(node, "getTransactionsByAddress", address, size, after_hash)))


async def verify_node(name: str, network: NimiqNetwork, node: Node, key: str) -> None:
    chain = (await data(node, "getLatestBlock", False))["network"]
    if chain != network.chain:
        raise Refusal.mismatch(f"networks.{name}.chain", network.chain, f"{chain!r} at {key}")
    nobody = "NQ07" + " 0000" * 8
    probes: list[Call] = [("getTransactionByHash", ["00" * 32]), ("getTransactionsByAddress", [nobody, 1, None])]
    for answer in await node.batch(probes):
        if isinstance(answer, RpcError) and (answer.data in _NO_HISTORY or answer.code == _METHOD_NOT_FOUND):
            raise Refusal.mismatch(key, "a history node with its index on", f"one that answers: {answer}")
