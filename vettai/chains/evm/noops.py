"""Drafts the no-ops that take nonces from pending transactions which are not ours."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from vettai.chains.evm import fees, reads
from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.answers import ListedTransaction
from vettai.chains.evm.fees import Fees, Market
from vettai.chains.evm.settings import EvmNetwork
from vettai.chains.evm.transaction import Transaction, decode
from vettai.chains.model import Cost, Draft, Slot, Spendable, WalletSnapshot
from vettai.chains.rpc import Node, Question, RpcError, try_each, try_one
from vettai.chains.settings import Wallet

_GAS_MIN = 21_000
_GAS_IF_UNKNOWN = 100_000
_TRANSACTION: TypeAdapter[ListedTransaction | None] = TypeAdapter(ListedTransaction | None)


def first_offer(market: Market) -> Fees:
    """The going rate, or the ceiling while the rate is above it."""
    return fees.offer(market) or Fees(market.ceiling, min(market.tip, market.ceiling), market.legacy)


def outbid(refused: Fees, market: Market) -> Fees | None:
    """Fees to try after a node has refused these, or None if they were the ceiling.

    Nodes do not say what the rival offers. One that is stuck offers less than the going price, in its tip too, so the
    first step passes that. Each further step doubles.
    """
    above_market = market.price * 9 // 8 + 1
    cap = min(max(2 * refused.cap, above_market), market.ceiling)
    tip = cap if refused.legacy else min(max(2 * refused.tip, above_market), cap)
    return Fees(cap, tip, refused.legacy) if cap >= refused.cap and tip > refused.tip else None


class EvmNoopPlanner:
    def __init__(
        self, wallet: Wallet, network: EvmNetwork, node: Node, snapshot: WalletSnapshot, market: Market
    ) -> None:
        self.snapshot = snapshot
        self._wallet = wallet
        self._network = network
        self._node = node
        self._market = market

    async def plan(self, slots: range, funds: Spendable) -> list[Draft]:
        call = ContractCall(self._wallet.address)
        estimate = await try_one(self._node, reads.estimate_gas(call, self._wallet.address, self.snapshot.block))
        gas = _GAS_IF_UNKNOWN if isinstance(estimate, RpcError) else estimate * 6 // 5
        gas = max(min(gas, self._network.payout_gas_max), _GAS_MIN)
        drafts = []
        for nonce in slots:
            noop = Transaction(self._network.chain_id, nonce, call, gas, first_offer(self._market))
            if funds.spend(Cost(self._wallet.gas, self._fee_max(noop))):
                break
            drafts.append(Draft(nonce, noop, self._fee_max(noop), noop=True))
        return drafts

    async def replacements(self, slots: Sequence[Slot], funds: Spendable) -> list[Draft]:
        unmined = [slot for slot in slots if slot.number >= self.snapshot.mined.below]
        lookups = [Question("eth_getTransactionByHash", [slot.attempts[-1].hash], _TRANSACTION) for slot in unmined]
        drafts = []
        for slot, found in zip(unmined, await try_each(self._node, lookups), strict=True):
            old = decode(slot.attempts[-1].raw)
            pooled = isinstance(found, ListedTransaction)
            if (higher := self._bump(slot, old.fees) if pooled else outbid(old.fees, self._market)) is None:
                continue
            new = old._replace(fees=higher)
            if not funds.spend(Cost(self._wallet.gas, self._fee_max(new) - self._fee_max(old))):
                drafts.append(Draft(slot.number, new, self._fee_max(new), noop=True))
        return drafts

    def _bump(self, slot: Slot, offered: Fees) -> Fees | None:
        """A no-op that has replaced its rival is raised only as a payout would be."""
        needed = fees.needs_bump(offered, self._market, passed_over=fees.is_passed_over(slot, self.snapshot))
        return fees.bump(offered, self._market) if needed else None

    def _fee_max(self, noop: Transaction) -> int:
        return self._market.fee_max(noop.gas, noop.fees, 0)
