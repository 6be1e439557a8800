"""Turns waiting payouts into unsigned transactions."""

from collections.abc import Sequence
from typing import NamedTuple

from vettai.chains.evm import abi, fees
from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.bridging import BridgePlanner
from vettai.chains.evm.reads import BlockTag
from vettai.chains.evm.routes import BridgeReceipt, OutboundBridge, Route
from vettai.chains.evm.settings import EvmNetwork
from vettai.chains.evm.simulation import PLAIN_TRANSFER_GAS, SPARE_GAS, Failure, NewHolderGas, Simulator, Trial
from vettai.chains.evm.transaction import Transaction, decode
from vettai.chains.model import Cost, Draft, Funds, Payment, Plan, Slot, Spendable, Wait, WalletSnapshot
from vettai.chains.rpc import Node
from vettai.chains.settings import Holding, Wallet
from vettai.money import format_amount

# Each of these two is raised on a chain where a new holder costs more.
_ORDINARY_GAS_MAX = 150_000
_BATCHED_PAYOUT_GAS = 60_000
# The most that a batch's data takes, on which an OP Stack chain charges its L1 fee.
_BATCH_HEADER_BYTES, _BATCHED_PAYOUT_BYTES = 132, 192
# geth refuses a transaction that could cost more than one coin. Half of that leaves room for bumps.
_BATCH_FEE_MAX = 10**18 // 2


class Conditions(NamedTuple):
    """The wallet and the chain at one block."""

    snapshot: WalletSnapshot
    market: fees.Market
    transaction_gas_max: int


class _Tried(NamedTuple):
    """Payments that one transaction is known to be able to make."""

    payments: Sequence[Payment]
    call: ContractCall
    gas: int
    bridge_receipt: BridgeReceipt | None = None


class EvmPlanner:
    """It makes one plan, or one set of replacements."""

    def __init__(
        self,
        wallet: Wallet,
        network: EvmNetwork,
        node: Node,
        bridging: BridgePlanner,
        new_holder: NewHolderGas,
        conditions: Conditions,
    ) -> None:
        self.snapshot = conditions.snapshot
        self._market = conditions.market
        self._gas_max = conditions.transaction_gas_max
        self._wallet = wallet
        self._network = network
        self._bridging = bridging
        self._new_holder = new_holder
        self._new_holder_gas: dict[str, int] = {}
        """By asset."""
        self._simulator = Simulator(wallet, node, self.snapshot.block, self._gas_max)
        self._at_fault: dict[tuple[str, BlockTag], bool] = {}
        self._plan = Plan()

    async def plan(self, payments: Sequence[Payment], funds: Funds, slots: range) -> Plan:
        offer = fees.offer(self._market)
        if offer is None:
            reason = f"network fees are above the ceiling of {format_amount(self._market.ceiling, 9)} gwei"
            return Plan(waits={payment.asset: Wait(reason) for payment in payments})
        tried: list[_Tried] = []
        # Simulating a payment that the funds do not cover would blame it for the wallet's shortage.
        for group in funds.affordable(self._plan, payments):
            holding = self._wallet.funds[group[0].asset]
            if plain := [payment for payment in group if not payment.route]:
                self._new_holder_gas[holding.asset] = await self._new_holder.of(holding, self._simulator)
                batch_size = self._batch_size(holding.asset, offer, funds.fee_room(plain[0]))
                tried += await self._try_asset(holding, plain, batch_size)
            for payment, route in [(payment, payment.route) for payment in group if payment.route][: len(slots)]:
                tried += await self._try_bridged(payment, route, funds)
        age = {payment.id: index for index, payment in enumerate(payments)}
        for each in sorted(tried, key=lambda each: age[each.payments[0].id]):
            if len(self._plan.drafts) < len(slots):
                await self._draft(each, slots[len(self._plan.drafts)], offer, funds)
        return self._plan

    def replacements(self, slots: Sequence[Slot], funds: Spendable) -> list[Draft]:
        unmined = (slot for slot in slots if slot.number >= self.snapshot.mined.below)
        return [draft for slot in unmined if (draft := self._replacement(slot, funds))]

    def _replacement(self, slot: Slot, funds: Spendable) -> Draft | None:
        """The same transaction at a higher fee, or a no-op if one of its payouts is being cancelled."""
        newest = slot.attempts[-1]
        old = decode(newest.raw)
        cancel = not newest.noop and any(payment.cancelling for payment in slot.payments)
        passed_over = fees.is_passed_over(slot, self.snapshot)
        if not (cancel or fees.needs_bump(old.fees, self._market, passed_over=passed_over)):
            return None
        if (higher := fees.bump(old.fees, self._market)) is None:
            return None
        new = old._replace(fees=higher, call=ContractCall(self._wallet.address) if cancel else old.call)
        # A replacement that the key cannot afford would only be refused, and hide the attempt that it can.
        if not cancel and funds.spend(Cost(self._wallet.gas, self._fee_max(new) - self._fee_max(old))):
            return None
        return Draft(slot.number, new, self._fee_max(new), noop=cancel or newest.noop)

    def _fee_max(self, transaction: Transaction) -> int:
        return self._market.fee_max(transaction.gas, transaction.fees, len(transaction.call.data))

    def _batched_payout_gas(self, asset: str) -> int:
        """The most that one more payout may add to a batch."""
        return max((self._new_holder_gas[asset] - PLAIN_TRANSFER_GAS) * 6 // 5, _BATCHED_PAYOUT_GAS)

    def _batch_spare_gas(self, asset: str) -> int:
        """Enough for one recipient of a batch to become a new holder before it is mined."""
        return max(self._new_holder_gas[asset] - PLAIN_TRANSFER_GAS, SPARE_GAS)

    def _batch_size(self, asset: str, offer: fees.Fees, fee_room: int) -> int:
        """The most payouts whose gas fits in `fee_room`, within the fee that a node accepts for one transaction."""
        each = self._batched_payout_gas(asset)
        first = max(self._new_holder_gas[asset] * 6 // 5, each) + self._batch_spare_gas(asset)
        fee_of_one = self._market.fee_max(first, offer, _BATCH_HEADER_BYTES + _BATCHED_PAYOUT_BYTES)
        fee_of_two = self._market.fee_max(first + each, offer, _BATCH_HEADER_BYTES + 2 * _BATCHED_PAYOUT_BYTES)
        spare = min(fee_room, _BATCH_FEE_MAX) - fee_of_one
        affordable = 1 + spare // max(fee_of_two - fee_of_one, 1)
        return max(min(self._wallet.settings.payouts_per_transaction, affordable), 1)

    async def _draft(self, tried: _Tried, nonce: int, offer: fees.Fees, funds: Funds) -> None:
        """A batch that the funds do not cover is halved. Only a single payment is ever told to wait."""
        transaction = Transaction(self._network.chain_id, nonce, tried.call, tried.gas, offer)
        payments, fee_max, receipt = tried.payments, self._fee_max(transaction), tried.bridge_receipt
        if funds.take(
            self._plan if len(payments) == 1 else Plan(), payments, fee_max, receipt.relay_fee if receipt else 0
        ):
            self._plan.drafts.append(Draft(nonce, transaction, fee_max, payments, bridge_receipt=receipt))
        elif len(payments) > 1:
            passed, failed = await self._measure([payments[: len(payments) // 2]])
            if parts := passed or await self._isolate(*failed[0]):
                await self._draft(parts[0], nonce, offer, funds)

    async def _try_bridged(self, payment: Payment, route: Route[OutboundBridge], funds: Funds) -> list[_Tried]:
        """A bridged payout has a transaction to itself."""
        outcome = await self._bridging.prepare(payment, route, self.snapshot, funds)
        if not isinstance(outcome, Failure):
            call = self._simulator.wrap(outcome.calls)
            [gas] = await self._simulator.measure([Trial(call, outcome.calls[0], self._gas_max)])
            if not isinstance(gas, Failure):
                return [_Tried([payment], call, gas, outcome.receipt)]
            outcome = gas
        await self._set_aside(payment, outcome)
        return []

    async def _wallet_is_at_fault(self, asset: str, at: BlockTag) -> bool:
        """Whether no transfer of the asset works at a block, in which case it waits."""
        if (asset, at) not in self._at_fault:
            failure = await self._simulator.wallet_failure(self._wallet.funds[asset], self._network.payout_gas_max, at)
            self._at_fault[asset, at] = failure is not None
            if failure:
                self._plan.wait(asset, Wait(f"no {asset} can be sent just now: {failure.reason}"))
        return self._at_fault[asset, at]

    async def _set_aside(self, payment: Payment, failure: Failure) -> None:
        """A failure counts against a payment only if other transfers work at the block where it was proved."""
        if not failure.proven:
            self._plan.deferred[payment.id] = failure.reason
        elif not await self._wallet_is_at_fault(payment.asset, self.snapshot.block):
            self._plan.rejected[payment.id] = failure.reason

    async def _try_asset(self, holding: Holding, payments: list[Payment], batch_size: int) -> list[_Tried]:
        tried: list[_Tried] = []
        if self._wallet.settings.account:
            # Coin runs its recipient's code, which in a batch could burn the gas of all the others.
            recipients = [] if holding.token else [payment.recipient for payment in payments]
            contracts = await self._simulator.with_code(recipients)
            untried = _batches([payment for payment in payments if payment.recipient not in contracts], batch_size)
            untried += [[payment] for payment in payments if payment.recipient in contracts]
        else:
            tried, untried = await self._try_like_the_first(payments)
        passed, failed = await self._measure(untried)
        if failed and await self._wallet_is_at_fault(holding.asset, "latest"):
            return []
        for batch, failure in failed:
            passed += await self._isolate(batch, failure)
        return tried + passed

    async def _try_like_the_first(self, payments: list[Payment]) -> tuple[list[_Tried], list[Sequence[Payment]]]:
        """Estimate one transfer, and only check that the others fit its limit. Return the rest untried."""
        first, *others = payments
        passed, _ = await self._measure([[first]])
        if not passed or passed[0].gas > max(2 * self._new_holder_gas[first.asset], _ORDINARY_GAS_MAX):
            return [], [[payment] for payment in payments]
        gas, calls = passed[0].gas, [self._transfer(payment) for payment in others]
        fits = await self._simulator.fit(calls, gas)
        passed += [_Tried([p], call, gas) for p, call, fit in zip(others, calls, fits, strict=True) if fit]
        return passed, [[payment] for payment, fit in zip(others, fits, strict=True) if not fit]

    async def _measure(
        self, batches: Sequence[Sequence[Payment]]
    ) -> tuple[list[_Tried], list[tuple[Sequence[Payment], Failure]]]:
        trials = list(map(self._trial, batches))
        passed, failed = [], []
        for batch, trial, outcome in zip(batches, trials, await self._simulator.measure(trials), strict=True):
            if isinstance(outcome, Failure):
                failed.append((batch, outcome))
            else:
                passed.append(_Tried(batch, trial.outer, outcome))
        return passed, failed

    def _trial(self, batch: Sequence[Payment]) -> Trial:
        asset, calls = batch[0].asset, list(map(self._transfer, batch))
        # A recipient can be a contract that burns whatever gas it is given.
        gas_max = self._network.payout_gas_max + self._batched_payout_gas(asset) * (len(calls) - 1)
        spare = self._batch_spare_gas(asset) if len(calls) > 1 else SPARE_GAS
        return Trial(self._simulator.wrap(calls), calls[0], gas_max, self._new_holder_gas[asset], spare)

    async def _isolate(self, batch: Sequence[Payment], failure: Failure) -> list[_Tried]:
        """Halve a failing batch down to its culprits, and put the others together again if they fit."""
        parts: list[_Tried] = []
        failed = [(batch, failure)]
        while failed:
            halves: list[Sequence[Payment]] = []
            for payments, cause in failed:
                if len(payments) > 1:
                    halves += [payments[: len(payments) // 2], payments[len(payments) // 2 :]]
                else:
                    await self._set_aside(payments[0], cause)
            passed, failed = await self._measure(halves)
            parts += passed
        good = {payment.id for part in parts for payment in part.payments}
        if len(parts) > 1 and len(good) < len(batch):
            together, _ = await self._measure([[payment for payment in batch if payment.id in good]])
            return together or parts
        return parts

    def _transfer(self, payment: Payment) -> ContractCall:
        return abi.transfer(self._wallet.funds[payment.asset].token, payment.recipient, payment.amount)


def _batches(payments: Sequence[Payment], size_max: int) -> list[Sequence[Payment]]:
    """Split payments into batches, in order. No batch is longer than the `batch_limit` of any payment in it."""
    batches: list[list[Payment]] = []
    batch_limit = 0
    for payment in payments:
        limit = min(payment.batch_limit or size_max, size_max)
        if batches and len(batches[-1]) < min(batch_limit, limit):
            batches[-1].append(payment)
            batch_limit = min(batch_limit, limit)
        else:
            batches.append([payment])
            batch_limit = limit
    return list(batches)
