"""What differs between chains, as one protocol. A rail reads the chain and decides; it stores nothing.

One URL can hide several replicas, so a rail never assumes that two answers come from the same node.
Whatever it cannot prove, it leaves out of its answer or raises as `Unavailable`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from vettai.chains.rpc import NodeUnavailable
from vettai.money import format_amount
from vettai.settings.chains import Holding, Wallet

Facts = dict[str, Any]


class Payment(Protocol):
    """As much of a payout as a rail needs."""

    @property
    def id(self) -> str: ...
    @property
    def asset(self) -> str: ...
    @property
    def recipient(self) -> str: ...
    @property
    def amount(self) -> int: ...
    @property
    def batch_limit(self) -> int | None: ...
    @property
    def cancelling(self) -> bool: ...
    @property
    def route(self) -> Facts | None: ...
    @property
    def facts(self) -> Facts | None: ...


class Signed(NamedTuple):
    hash: str
    raw: bytes


class Key(Protocol):
    address: str

    def sign(self, unsigned: Any) -> Signed: ...


class Attempt(NamedTuple):
    hash: str
    raw: bytes
    noop: bool
    block: int
    """The head when it was signed."""
    age_seconds: float


class Slot(NamedTuple):
    """A live slot. Attempts are oldest first."""

    number: int
    last_block: int | None
    seen_block: int | None
    attempts: list[Attempt]
    payments: Sequence[Payment]
    under_review: bool


class Cursor(NamedTuple):
    opened_block: int
    settled_block: int
    books_block: int
    books_hash: str | None

    def require_caught_up(self, head: int) -> None:
        if head < (known := max(self.settled_block, self.books_block)):
            raise NodeUnavailable(f"the node is behind block {known}")


class Opening(NamedTuple):
    """The chain as a wallet's first boot finds it. The balances are those at the cursor's `books_block`."""

    next_slot: int
    cursor: Cursor
    balances: dict[Holding, int]


# Signing


@dataclass(frozen=True)
class Survey:
    """A wallet's balances and nonce at one block. Each rail adds what it needs to price a transaction."""

    block: int
    nonce: int | None
    balances: dict[Holding, int]


class Funds:
    """What is left to spend."""

    def __init__(self, balances: Mapping[Holding, int]) -> None:
        self.left = dict(balances)

    def spend(self, *costs: tuple[Holding, int]) -> Holding | None:
        """Take all of the costs, or take none and return the holding that is short."""
        after: dict[Holding, int] = {}
        for holding, amount in costs:
            after[holding] = after.get(holding, self.left[holding]) - amount
            if amount and after[holding] < 0:
                return holding
        self.left.update(after)
        return None

    def shortage(self, holding: Holding) -> str:
        left = format_amount(max(self.left[holding], 0), holding.decimals)
        return f"insufficient funds: {holding.address} has only {left} {holding.asset} to spend"


class Draft(NamedTuple):
    """An unsigned transaction for a slot. Its payments are all of one asset."""

    slot: int
    unsigned: Any
    fee_max: int
    payments: Sequence[Payment] = ()
    coin_extra: int = 0
    last_block: int | None = None
    facts: Facts | None = None
    noop: bool = False


class Wait(NamedTuple):
    """Payouts of an asset, from an amount up, wait for a cause that counts against none of them."""

    reason: str
    amount_min: int = 0


@dataclass
class Plan:
    drafts: list[Draft] = field(default_factory=list)
    rejected: dict[str, str] = field(default_factory=dict)
    """By payout id: why it cannot be paid, for a reason of its own."""
    deferred: dict[str, str] = field(default_factory=dict)
    """By payout id: why we could not tell. It steps aside for a while, and nothing is counted."""
    waits: dict[str, Wait] = field(default_factory=dict)

    def wait(self, asset: str, wait: Wait) -> None:
        if asset not in self.waits or wait.amount_min < self.waits[asset].amount_min:
            self.waits[asset] = wait


# Watching


class Position(NamedTuple):
    head: int
    final: int
    final_hash: str | None = None
    nonce: int | None = None
    """How many of the key's transactions are in blocks, on a rail that counts them."""


class Outcome(Enum):
    """What a final block proves about one payout of a slot."""

    PAID = auto()
    FAILED = auto()
    """It was tried, and moved nothing."""
    BATCH_FAILED = auto()
    """Its batch moved nothing, perhaps through another's fault."""
    EXPIRED = auto()
    """The slot's window closed empty."""
    DISPLACED = auto()
    """Our own no-op took the slot."""
    USURPED = auto()
    """A transaction that is not ours took the slot, and may have paid it in some other way."""
    DOUBTFUL = auto()
    """Something moved, but not what was owed."""


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str | None = None
    facts: Facts | None = None


class Fate(NamedTuple):
    """How a slot ended, proved at a final block."""

    slot: int
    tx_hash: str | None
    block: int
    fee: int
    verdicts: dict[str, Verdict]
    adopted: bool = False
    """The transaction is the slot's payment, though it is none of its attempts."""


class ForeignTransfer(NamedTuple):
    """Part of a final transaction from our key that matches no attempt that the rail was shown."""

    tx_hash: str
    position: int
    block: int
    asset: str | None = None
    recipient: str | None = None
    amount: int = 0
    names: str | None = None
    costs: Mapping[Holding, int] = {}
    """All that the transaction took from us. Only its first transfer has this."""


class Incoming(NamedTuple):
    """A final, successful payment to us. Coin that arrives with no log has no hash and no sender."""

    ref: str
    holding: Holding
    amount: int
    block: int
    tx_hash: str | None = None
    sender: str | None = None
    memo: bytes = b""
    mined_at: datetime | None = None


@dataclass
class Movements:
    """Everything but our own slots that changed a wallet's balances after its cursor, up to `block`."""

    block: int
    hash: str | None = None
    incoming: list[Incoming] = field(default_factory=list)
    missing: dict[Holding, int] = field(default_factory=dict)


@dataclass
class Sighting:
    """What one look at the chain showed."""

    fates: list[Fate] = field(default_factory=list)
    seen: dict[int, int | None] = field(default_factory=dict)
    """By slot: the block, not yet final, that now holds it, or none if it has left its block."""
    doubts: dict[int, str | None] = field(default_factory=dict)
    """By slot: why it needs a person, or none if it no longer does."""
    foreign: list[ForeignTransfer] = field(default_factory=list)
    next_slot: int | None = None
    """Every slot below this is ours or is explained in `foreign`."""
    movements: Movements | None = None
    resend: list[int] = field(default_factory=list)
    replace: list[int] = field(default_factory=list)


class Books(NamedTuple):
    """One snapshot of what the database holds for a wallet."""

    cursor: Cursor
    booked: dict[Holding, int]
    """Leaves out a holding to which one of our own wallets is sending."""
    internal: set[str]
    """Hashes of transfers from our own wallets after the cursor, which their senders book."""
    first_open_slot: int


class Rail(Protocol):
    wallet: Wallet

    async def verify(self) -> None:
        """Raise `Refusal` if the chain contradicts the wallet's config."""

    async def opening(self) -> Opening: ...

    async def spending_since(self, cursor: Cursor) -> tuple[int | None, list[str]]:
        """Every sign of use of the key, final or not: its pending nonce, and hashes after the cursor."""

    async def survey(self) -> Survey: ...

    def capacity(self, slots: int) -> int:
        """How many payouts fit in so many slots."""

    def fee_allowance(self, survey: Any) -> int:
        """Comfortably more than one transfer would cost."""

    async def prepare(self, survey: Any, payments: Sequence[Payment], funds: Funds, slots: range) -> Plan:
        """Draft transactions for the oldest payments that can be paid, in the slots given."""

    def redraft(self, survey: Any, slots: Sequence[Slot], funds: Funds) -> list[Draft]:
        """Draft a better-paying attempt, or a no-op, for those of the slots that need one."""

    async def broadcast(self, attempts: Sequence[Signed], *, again: bool) -> dict[str, str]:
        """Send bytes, and return the node's complaints by hash. Neither answer proves anything."""

    async def position(self, *, busy: bool) -> Position | None:
        """Where the chain is, or none if there is no need to look further now."""

    async def follow(self, position: Position, cursor: Cursor, next_slot: int, slots: list[Slot]) -> Sighting:
        """Look at slots that were read from the database after `position` was read from the chain."""

    async def horizon(self, since: datetime, next_slot: int) -> int | None:
        """The block by which all that was signed before `since` will have shown itself, once that can be told.

        A lagging node cannot tell it, so the node must show a block that was mined after that time.
        """

    def wants_books(self) -> bool:
        """Whether `explain` is due."""

    async def explain(self, position: Position, books: Books) -> Movements | None:
        """Account for the difference between the books and the final balances."""
