"""The events of Socket's token bridge. None has an indexed field, and addresses come out in lower case."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from vettai.chains.evm import abi
from vettai.chains.evm.answers import Log

E = TypeVar("E")


class Event(Generic[E]):
    def __init__(self, fields: Callable[..., E], *types: str) -> None:
        """`fields` has the event's name, and takes its values in order."""
        self.topic = abi.topic(f"{fields.__name__}({','.join(types)})")
        self._fields = fields
        self._types = types

    def read(self, log: Log, emitter: str | None = None) -> E | None:
        """Return the log's fields if it is this event, and from `emitter` if that is given."""
        if log.topics[:1] != [self.topic] or (emitter and log.address != emitter.lower()):
            return None
        return abi.decode(self._fields, self._types, log.data)


class TokensWithdrawn(NamedTuple):
    connector: str
    withdrawer: str
    receiver: str
    amount: int


class TokensPending(NamedTuple):
    connector: str
    receiver: str
    amount: int
    total: int


class TokensUnlocked(NamedTuple):
    connector: str
    receiver: str
    amount: int


class ExecutionSuccess(NamedTuple):
    message_id: bytes


class MessageOutbound(NamedTuple):
    local_chain: int
    local_plug: str
    destination_chain: int
    destination_plug: str
    message_id: bytes
    gas_limit: int
    execution_params: bytes
    transmission_params: bytes
    payload: bytes
    fees: tuple[int, ...]


TOKENS_WITHDRAWN = Event(TokensWithdrawn, "address", "address", "address", "uint256")
TOKENS_PENDING = Event(TokensPending, "address", "address", "uint256", "uint256")
TOKENS_UNLOCKED = Event(TokensUnlocked, "address", "address", "uint256")
EXECUTION_SUCCESS = Event(ExecutionSuccess, "bytes32")
MESSAGE_OUTBOUND = Event(
    MessageOutbound,
    *("uint32", "address", "uint32", "address", "bytes32", "uint256", "bytes32", "bytes32", "bytes"),
    "(uint128,uint128,uint128)",
)
