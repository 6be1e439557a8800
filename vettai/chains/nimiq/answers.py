"""The shapes of a Nimiq node's answers. Fields that nothing here needs are ignored."""

from datetime import UTC, datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, StringConstraints
from pydantic.alias_generators import to_camel

from vettai.chains.nimiq.payers import Payer, payer_of

T = TypeVar("T")

MEMO_PREFIX = b"vettai:"

# Believing a shorter validity window than the real one would pay twice.
_WINDOW_BLOCKS_MIN = 7200


def _bare_hex(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("expected hexadecimal text")
    return bytes.fromhex(text)


def _proof(text: object) -> bytes:
    """A proof that cannot be read only hides its own payer, and never the rest of a page."""
    try:
        return _bare_hex(text)
    except ValueError:
        return b""


AccountType = Annotated[int, Field(strict=True, ge=0, lt=2**8)]
Height = Annotated[int, Field(strict=True, ge=0, lt=2**32)]
Luna = Annotated[int, Field(strict=True, ge=0, lt=2**64)]
Milliseconds = Annotated[int, Field(strict=True, ge=0, lt=2**47)]
Flag = Annotated[bool, Field(strict=True)]
Hash = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Address = Annotated[str, StringConstraints(pattern=r"^NQ[0-9]{2}( [0-9A-Z]{4}){8}$")]


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, allow_inf_nan=False)


class Result(_Answer, Generic[T]):
    """The envelope of every result."""

    data: T


class Policy(_Answer):
    genesis_block_number: Height
    blocks_per_batch: Annotated[Height, Field(gt=0)]
    transaction_validity_window: Height

    @property
    def window_blocks(self) -> int:
        return max(self.transaction_validity_window, _WINDOW_BLOCKS_MIN)

    def final(self, head: int) -> int:
        """The last macro block, which makes itself and all before it permanent."""
        return head - (head - self.genesis_block_number) % self.blocks_per_batch


class Block(_Answer):
    number: Height
    timestamp: Milliseconds
    network: Annotated[str, StringConstraints(max_length=64)]


class _Balance(_Answer):
    balance: Luna


class _ReadAt(_Answer):
    block_number: Height


class Account(_Answer):
    data: _Balance
    metadata: _ReadAt


class TypedAccount(_Answer):
    address: Address
    type: Literal["basic", "vesting", "htlc", "staking"]


class Staker(_Answer):
    address: Address
    balance: Luna


class Transaction(_Answer):
    """A transaction that is in a block."""

    hash: Hash
    block: Height = Field(alias="blockNumber")
    confirmations: Height
    timestamp: Milliseconds
    sender: Address = Field(alias="from")
    """The account that was debited, which may be a contract. `payer` says who is behind it."""
    sender_type: AccountType = Field(alias="fromType")
    recipient: Address = Field(alias="to")
    recipient_type: AccountType = Field(alias="toType")
    value: Luna
    fee: Luna
    memo: Annotated[bytes, PlainValidator(_bare_hex)] = Field(alias="recipientData")
    success: Flag = Field(alias="executionResult")
    proof: Annotated[bytes, PlainValidator(_proof)] = b""

    @property
    def payer(self) -> Payer:
        return payer_of(self.sender, self.sender_type, self.proof)

    @property
    def head(self) -> int:
        """The head of the node that answered, by the answer's own count of confirmations."""
        return self.block + self.confirmations - 1

    @property
    def mined_at(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp / 1000, UTC)

    @property
    def payout_id(self) -> str | None:
        named = self.memo.removeprefix(MEMO_PREFIX).decode("latin-1")
        return named if self.memo.startswith(MEMO_PREFIX) and named.isascii() and named.isprintable() else None

    def is_final(self, policy: Policy) -> bool:
        return self.block <= policy.final(self.head)

    def change_for(self, address: str) -> int:
        """How much it changed an address's balance."""
        moved = self.value if self.success else 0
        return moved * (self.recipient == address) - (moved + self.fee) * (self.sender == address)


class UnminedTransaction(_Answer):
    hash: Hash
    block_number: None = None
