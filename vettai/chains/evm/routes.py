"""A bridged payout's route, and what the sending chain needs of its bridge. `vettai.bridges` has the rest."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.answers import Receipt
from vettai.chains.rpc import Node
from vettai.config_fields import Section


class BridgeQuote(NamedTuple):
    """What a bridge offers on one route at one block."""

    relay_fee: int
    limit: int
    liquidity: int


class BridgeReceipt(NamedTuple):
    """What is stored with a bridged payout when it is signed, and completed when it is paid."""

    relay_fee: int
    destination_block: int
    """The destination's head before sending. A height read later could be past a quick delivery."""
    message_id: str | None = None


class OutboundBridge(Section):
    """The contracts of one bridge, and how tokens are handed to them."""

    @property
    @abstractmethod
    def spender(self) -> str:
        """The contract that takes the tokens. Routes with the same spender share its limit."""

    @abstractmethod
    async def quote(self, node: Node, token: str, chain_id: int, at: int | Literal["latest"]) -> BridgeQuote:
        """Raises `NodeUnavailable` also if the contracts carry another token, or lead to another chain."""

    @abstractmethod
    def send_call(self, recipient: str, amount: int, relay_fee: int) -> ContractCall:
        """The call that sends tokens, once the spender may take them."""

    @abstractmethod
    def sent_message(self, receipt: Receipt, sender: str, recipient: str, amount: int) -> str | None:
        """Return the message's id if the receipt shows exactly this transfer and no other."""


B_co = TypeVar("B_co", bound=OutboundBridge, covariant=True)


@dataclass(frozen=True)
class Route(Generic[B_co]):
    """Where a bridged payout goes. The payout stores it whole, so that no edit of the config can redirect it."""

    network: str
    chain_id: int
    bridge: B_co
