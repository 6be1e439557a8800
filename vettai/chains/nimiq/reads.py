"""The questions that we ask a Nimiq node."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter

from vettai.chains.nimiq.addresses import ZERO_ADDRESS
from vettai.chains.nimiq.answers import (
    Account,
    Block,
    Flag,
    Height,
    Policy,
    Result,
    Staker,
    Transaction,
    TypedAccount,
    UnminedTransaction,
)
from vettai.chains.nimiq.payers import Payer
from vettai.chains.rpc import UNREAD, Node, NodeUnavailable, Question, RpcError, ask, ask_each, try_each, try_one

_NO_HISTORY = ("Method requires a history index", "Method not supported for a light blockchain")
_METHOD_NOT_FOUND = -32601

_HEIGHT = TypeAdapter(Result[Height])
_FLAG = TypeAdapter(Result[Flag])
_FEE_FLOOR = TypeAdapter(Result[Annotated[float, Field(strict=True, ge=0)]])
_POLICY = TypeAdapter(Result[Policy])
_BLOCK = TypeAdapter(Result[Block])
_ACCOUNT = TypeAdapter(Account)
_TYPED_ACCOUNT = TypeAdapter(Result[TypedAccount])
_STAKER = TypeAdapter(Result[Staker])
_PAGE = TypeAdapter(Result[list[Transaction]])
_LOOKUP = TypeAdapter(Result[Transaction | UnminedTransaction | None])


class Balance(NamedTuple):
    luna: int
    block: int


class NotInBlock(Enum):
    UNCLEAR = auto()
    """The node did not say. That is every error but one."""
    NOT_FOUND = auto()
    """The node says that no block of its own holds the hash. It may yet wait in a mempool."""


async def read_height(node: Node) -> int:
    return (await ask(node, Question("getBlockNumber", [], _HEIGHT))).data


async def read_latest_block(node: Node) -> Block:
    return (await ask(node, Question("getLatestBlock", [False], _BLOCK))).data


async def read_policy(node: Node) -> Policy:
    return (await ask(node, Question("getPolicyConstants", [], _POLICY))).data


class PolicyCache:
    """A chain's constants never change, so they are read once."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._policy: Policy | None = None

    async def get(self) -> Policy:
        self._policy = self._policy or await read_policy(self._node)
        return self._policy


async def require_consensus(node: Node) -> None:
    if not (await ask(node, Question("isConsensusEstablished", [], _FLAG))).data:
        raise NodeUnavailable("the node has no consensus")


async def read_balance(node: Node, address: str) -> Balance:
    """Read the newest balance, which is the only one that a node gives."""
    await require_consensus(node)
    account = await ask(node, Question("getAccountByAddress", [address], _ACCOUNT))
    return Balance(account.data.balance, account.metadata.block_number)


async def read_live_contracts(node: Node, addresses: Collection[str]) -> set[str]:
    """Return those of the addresses that are contracts now. Raises `NodeUnavailable` unless the node says for each.

    A pruned contract reads as a basic account, so an address that is left out may still be one that nobody owns.
    """
    if not (asked := sorted(set(addresses))):
        return set()
    await require_consensus(node)
    answers = await ask_each(node, [Question("getAccountByAddress", [address], _TYPED_ACCOUNT) for address in asked])
    if [answer.data.address for answer in answers] != asked:
        raise NodeUnavailable("getAccountByAddress: the node answered for another address")
    return {answer.data.address for answer in answers if answer.data.type != "basic"}


async def read_fee_floor(node: Node) -> float:
    """The least luna per byte that the node's mempool takes. Public nodes may not say, which counts as zero."""
    answer = await try_one(node, Question("getMinFeePerByte", [], _FEE_FLOOR))
    return 0 if isinstance(answer, RpcError) else answer.data


async def read_stakes(node: Node, addresses: Sequence[str]) -> list[int | None]:
    """Return each address's active stake in luna, or None where the node does not say."""
    answers = await try_each(node, [Question("getStakerByAddress", [address], _STAKER) for address in addresses])
    return list(map(_stake, addresses, answers))


def _stake(address: str, answer: Result[Staker] | RpcError) -> int | None:
    if isinstance(answer, RpcError):
        return 0 if answer.data == f"No staker with address: {address}" else None
    return answer.data.balance if answer.data.address == address else None


async def look_up(node: Node, hashes: Sequence[str]) -> dict[str, Transaction | NotInBlock]:
    answers = await try_each(node, [Question("getTransactionByHash", [tx_hash], _LOOKUP) for tx_hash in hashes])
    return dict(zip(hashes, map(_found, hashes, answers), strict=True))


async def read_payers(node: Node, hashes: Sequence[str]) -> dict[str, Payer]:
    """Read who paid mined transactions, by hash. It leaves out those that the node does not show."""
    found = await look_up(node, hashes)
    return {tx_hash: each.payer for tx_hash, each in found.items() if isinstance(each, Transaction)}


def _found(
    tx_hash: str, answer: Result[Transaction | UnminedTransaction | None] | RpcError
) -> Transaction | NotInBlock:
    if isinstance(answer, RpcError):
        # A looser match would take "Method not found" for this.
        return NotInBlock.NOT_FOUND if answer.data == f"Transaction not found: {tx_hash}" else NotInBlock.UNCLEAR
    found = answer.data
    return found if isinstance(found, Transaction) and found.hash == tx_hash else NotInBlock.UNCLEAR


async def read_history_page(node: Node, address: str, size: int, before_hash: str | None) -> list[Transaction]:
    """Newest first, starting after `before_hash`."""
    return (await ask(node, Question("getTransactionsByAddress", [address, size, before_hash], _PAGE))).data


async def history_refusal(node: Node) -> RpcError | None:
    """Return the node's error if it keeps no history, without which it can never settle a transaction."""
    probes = [
        Question("getTransactionByHash", ["00" * 32], UNREAD),
        Question("getTransactionsByAddress", [ZERO_ADDRESS, 1, None], UNREAD),
    ]
    errors = (answer for answer in await try_each(node, probes) if isinstance(answer, RpcError))
    return next((error for error in errors if error.data in _NO_HISTORY or error.code == _METHOD_NOT_FOUND), None)
