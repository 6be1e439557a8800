"""The values that the money path and the chain families exchange."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple, Protocol

from vettai.chains.evm.routes import BridgeReceipt, OutboundBridge, Route
from vettai.chains.rpc import NodeUnavailable
from vettai.chains.settings import Holding


class Payment(Protocol):
    """As much of a payout as a chain family needs."""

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
    def route(self) -> Route[OutboundBridge] | None: ...


class Signed(NamedTuple):
    hash: str
    raw: bytes


class Unsigned(Protocol):
    """A transaction that lacks only its signature."""

    def message(self, public_key: bytes) -> bytes:
        """The bytes that the key must sign."""

    def signed(self, public_key: bytes, signature: bytes) -> Signed: ...


class Attempt(NamedTuple):
    hash: str
    raw: bytes
    noop: bool
    block: int
    """The head when it was signed."""
    age_seconds: float


class Slot(NamedTuple):
    """A live slot."""

    number: int
    last_block: int | None
    """The last block that can hold it, if it expires."""
    seen_block: int | None
    """The block, not yet final, in which it was last seen."""
    relay_fee: int
    attempts: list[Attempt]
    """Oldest first."""
    payments: Sequence[Payment]
    under_review: bool


class Cursor(NamedTuple):
    """How far a wallet's chain has been followed."""

    opened_block: int
    """What the key did up to this block is older than the wallet's books."""
    settled_block: int
    """No slot was settled in a later block."""
    books_block: int
    """Every balance change up to this block is in the journal."""
    books_hash: str | None
    """The transaction that a walk of the address's history must reach, if the family walks one and there is one."""

    def require_caught_up(self, head: int) -> None:
        if head < (known := max(self.settled_block, self.books_block)):
            raise NodeUnavailable(f"the node is behind block {known}")


class Opening(NamedTuple):
    """The chain as a wallet's first boot finds it. The balances are those at the cursor's `books_block`."""

    next_slot: int
    cursor: Cursor
    balances: dict[Holding, int]


class KeyUse(NamedTuple):
    """Evidence of what a key has sent, final or not."""

    slots_used: int = 0
    """At least this many of its slots are taken."""
    hashes: Sequence[str] = ()


# Sending


class MinedSlots(NamedTuple):
    """Which live slots are known to be in a block: those below a number, and those seen up to a height."""

    below: int = 0
    seen_by_block: int = -1


class WalletSnapshot(NamedTuple):
    """A wallet's balances at one block."""

    block: int
    balances: dict[Holding, int]
    mined: MinedSlots
    """The slots whose cost these balances already show."""
    transfer_fee: int
    """Comfortably more than the fee of one transfer."""


class Spendable:
    """What a wallet has left to spend, by holding."""

    def __init__(self, balances: Mapping[Holding, int]) -> None:
        self.left = dict(balances)

    def spend(self, *costs: "Cost") -> Holding | None:
        """Take all of the costs, or take none and return the holding that is short."""
        after: dict[Holding, int] = {}
        for holding, amount in costs:
            after[holding] = after.get(holding, self.left[holding]) - amount
            if amount and after[holding] < 0:
                return holding
        self.left.update(after)
        return None


class Cost(NamedTuple):
    holding: Holding
    amount: int


class Draft(NamedTuple):
    """An unsigned transaction for a slot. Its payments are all of one asset."""

    slot: int
    unsigned: Unsigned
    fee_max: int
    payments: Sequence[Payment] = ()
    last_block: int | None = None
    bridge_receipt: BridgeReceipt | None = None
    noop: bool = False


class Wait(NamedTuple):
    """Why an asset's payouts of `amount_min` or more must wait. It counts against none of them."""

    reason: str
    amount_min: int = 0


@dataclass
class Plan:
    drafts: list[Draft] = field(default_factory=list)
    rejected: dict[str, str] = field(default_factory=dict)
    """By payout id: why it cannot be paid, for a reason of its own."""
    deferred: dict[str, str] = field(default_factory=dict)
    """By payout id: why we could not tell. It is tried again later, and nothing counts against it."""
    waits: dict[str, Wait] = field(default_factory=dict)
    """By asset."""
    contracts: set[str] = field(default_factory=set)
    """Recipients that were found to be contracts, on a chain where money sent to one can be lost."""

    def wait(self, asset: str, wait: Wait) -> None:
        if asset not in self.waits or wait.amount_min < self.waits[asset].amount_min:
            self.waits[asset] = wait


class Funds(Protocol):
    """What new slots may take: no more than the wallet holds, the house owns and the day's fee budget allows."""

    def affordable(self, plan: Plan, payments: Sequence[Payment]) -> list[list[Payment]]:
        """Group the payments whose amounts are covered, and tell the plan why the others wait. It takes nothing.

        The payments of one group may share a transaction.
        """

    def fee_room(self, payment: Payment) -> int:
        """The most that a transaction for this payment's group can cost."""

    def relay_fee_refusal(self, payment: Payment, relay_fee: int) -> str | None:
        """Why the payment is not worth this relay fee, if it is not."""

    def take(self, plan: Plan, payments: Sequence[Payment], fee: int, relay_fee: int = 0) -> bool:
        """Take all that one transaction can cost, or take nothing and tell the plan why its payments wait."""


# Following


class ChainHead(NamedTuple):
    number: int
    final: int
    """The newest block that cannot be undone."""
    final_hash: str = ""
    """For a family whose proofs compare it."""
    slots_used: int = 0
    """At least this many of the key's slots are in blocks."""


class Outcome(Enum):
    """What a final block proves about one payout of a slot."""

    PAID = auto()
    FAILED = auto()
    """It was tried, and moved nothing."""
    BATCH_FAILED = auto()
    """Its batch moved nothing, perhaps through another payout's fault."""
    EXPIRED = auto()
    """The slot's last block passed without it."""
    REPLACED_BY_NOOP = auto()
    """Our own no-op took the slot."""
    REPLACED_EXTERNALLY = auto()
    """A transaction that is not ours took the slot, and may have paid it in some other way."""
    NEEDS_REVIEW = auto()
    """Something moved, but not what was owed."""


class PayoutResult(NamedTuple):
    outcome: Outcome
    reason: str | None = None
    message_id: str | None = None
    """The bridge's, for a bridged payout that is paid."""


class SlotResult(NamedTuple):
    """How a slot ended, proved at a final block."""

    slot: int
    tx_hash: str | None
    block: int
    fee: int
    payouts: dict[str, PayoutResult]
    """By payout id."""
    adopted: bool = False
    """The transaction is the slot's payment, though it is none of its attempts."""


class ForeignTransfer(NamedTuple):
    """Part of a final transaction from our key that is none of the attempts that the follower was given."""

    tx_hash: str
    position: int
    block: int
    asset: str | None = None
    recipient: str | None = None
    amount: int = 0
    payout_id: str | None = None
    """The payout that its memo names."""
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
    contract: str | None = None
    """The contract that paid it, on a chain where money sent to one is lost. `sender` is then its owner, if known."""


class HoldingCursor(NamedTuple):
    """How far one balance is booked, where a family books by balance."""

    block: int
    """Every transfer in, up to this block, is booked."""
    checked_block: int
    """The balance is booked up to this block, if only as unexplained."""
    unproved: int = 0
    """What was booked as unexplained between the two."""
    accepted: bool = False
    """A person has said to believe the next reading, whether or not it adds up."""
    opened: bool = True
    """It has had its opening balance, which a token that is new to the config has not."""


class HoldingChange(NamedTuple):
    """What to book for one holding, beside the payments that came in."""

    old: HoldingCursor | None
    """None for a holding that has no cursor yet."""
    new: HoldingCursor
    opening: int = 0
    missing: int = 0
    disproved: int = 0
    """What was booked as unexplained, and is to be taken back."""


@dataclass
class BalanceChanges:
    """Everything but our own slots that changed a wallet's balances after its cursor, up to `block`."""

    block: int
    books_hash: str | None = None
    """For the cursor, once these are booked."""
    divisible: bool = False
    """They can be booked in several commits, because after a crash the same ones would be found again."""
    incoming: list[Incoming] = field(default_factory=list)
    holdings: dict[Holding, HoldingChange] = field(default_factory=dict)
    disputes: dict[Holding, str] = field(default_factory=dict)
    """Why nobody can be credited with what came to a holding. It has lasted, and needs a person."""


@dataclass
class PollResult:
    """What one poll of the chain showed."""

    ended: list[SlotResult] = field(default_factory=list)
    seen: dict[int, int | None] = field(default_factory=dict)
    """By slot: the block, not yet final, that now holds it, or None if it has left its block."""
    mined: dict[int, str] = field(default_factory=dict)
    """By slot, for those in `seen`: the hash of the transaction in that block, unless it is a no-op."""
    reviews: dict[int, str | None] = field(default_factory=dict)
    """By slot: why it needs a person, or None if it no longer does."""
    foreign: list[ForeignTransfer] = field(default_factory=list)
    slots_explained: int = 0
    """Every slot below this is ours or is in `foreign`."""
    balance_changes: BalanceChanges | None = None
    resend: list[int] = field(default_factory=list)
    replace: list[int] = field(default_factory=list)


class BookedBalances(NamedTuple):
    """What the database holds for a wallet, from one snapshot."""

    cursor: Cursor
    balances: dict[Holding, int]
    """It leaves out a holding to which one of our own wallets is sending."""
    holding_cursors: dict[Holding, HoldingCursor]
    internal_hashes: set[str]
    """Transfers from our own wallets after the cursors. Their senders book them."""
    first_unsettled_slot: int


class FinalBalances(NamedTuple):
    """A wallet's balances at the block `head.final`, for comparing with its books."""

    head: ChainHead
    balances: dict[Holding, int]
