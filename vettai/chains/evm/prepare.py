"""Turns waiting payouts into unsigned transactions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vettai.chains.evm import abi, fees
from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.bridge import Bridge
from vettai.chains.evm.simulation import Failure, Simulator, Trial
from vettai.chains.evm.transaction import Transaction, decode
from vettai.chains.rail import Draft, Facts, Funds, Payment, Plan, Slot, Survey, Wait
from vettai.chains.rpc import Node
from vettai.money import format_amount
from vettai.settings.chains import Holding, Wallet

_PASSED_OVER_BLOCKS = 3
_ENVELOPE_BYTES = 180
_ORDINARY_GAS_MAX = 150_000
_BATCHED_PAYOUT_GAS = 60_000
# geth refuses a transaction that could cost more than one coin. Half of that leaves room for bumps.
_BATCH_FEE_MAX = 10**18 // 2


@dataclass(frozen=True)
class EvmSurvey(Survey):
    chain_id: int
    market: fees.Market
    gas_max: int
    payout_gas_max: int
    l1_fee_per_byte: int

    def fee_max(self, transaction: Transaction) -> int:
        # The L1 data fee has no cap of its own, so twice the present one is set aside.
        l1_fee = 2 * self.l1_fee_per_byte * (len(transaction.call.data) + _ENVELOPE_BYTES)
        return transaction.gas * transaction.fees.cap + l1_fee


class _Tried(NamedTuple):
    """Payments that one transaction is known to be able to make."""

    payments: Sequence[Payment]
    call: ContractCall
    gas: int
    coin_extra: int = 0
    facts: Facts | None = None


class Planner:
    """Makes one plan."""

    def __init__(self, wallet: Wallet, node: Node, bridge: Bridge, survey: EvmSurvey) -> None:
        self._bridge = bridge
        self._wallet = wallet
        self._survey = survey
        self._simulator = Simulator(wallet, node, survey.block, survey.gas_max)
        self._plan = Plan()

    async def plan(self, payments: Sequence[Payment], funds: Funds, slots: range) -> Plan:
        offer = fees.offer(self._survey.market)
        if offer is None:
            ceiling = format_amount(self._survey.market.ceiling, 9)
            reason = f"network fees are above the ceiling of {ceiling} gwei"
            return Plan(waits={payment.asset: Wait(reason) for payment in payments})
        tried: list[_Tried] = []
        for holding, group in self._affordable(payments, Funds(funds.left)).items():
            if plain := [payment for payment in group if not payment.route]:
                tried += await self._try_asset(holding, plain, self._batch_size(offer, funds))
            for payment in [payment for payment in group if payment.route][: len(slots)]:
                tried += await self._try_bridged(holding, payment)
        age = {payment.id: index for index, payment in enumerate(payments)}
        for each in sorted(tried, key=lambda each: age[each.payments[0].id]):
            if len(self._plan.drafts) < len(slots):
                self._draft(each, slots[len(self._plan.drafts)], offer, funds)
        return self._plan

    def _batch_size(self, offer: fees.Fees, funds: Funds) -> int:
        """No more than the key can afford the gas for, or than a node would accept the fee of."""
        affordable = min(funds.left[self._wallet.gas], _BATCH_FEE_MAX) // (max(offer.cap, 1) * _BATCHED_PAYOUT_GAS)
        return max(min(self._wallet.settings.payouts_per_transaction, affordable), 1)

    def _affordable(self, payments: Sequence[Payment], funds: Funds) -> dict[Holding, list[Payment]]:
        """Simulating what the funds do not cover would blame the payout for the wallet's shortage."""
        groups = defaultdict(list)
        for payment in payments:
            holding = self._wallet.funds[payment.asset]
            if funds.spend((holding, payment.amount)):
                self._plan.wait(payment.asset, Wait(funds.shortage(holding), payment.amount))
            else:
                groups[holding].append(payment)
        return groups

    def _draft(self, tried: _Tried, nonce: int, offer: fees.Fees, funds: Funds) -> None:
        holding = self._wallet.funds[tried.payments[0].asset]
        amount = sum(payment.amount for payment in tried.payments)
        transaction = Transaction(self._survey.chain_id, nonce, tried.call, tried.gas, offer)
        fee_max = self._survey.fee_max(transaction)
        coin = self._wallet.funds[self._wallet.coin]
        short = funds.spend((holding, amount), (self._wallet.gas, fee_max), (coin, tried.coin_extra))
        if short is None:
            self._plan.drafts.append(
                Draft(nonce, transaction, fee_max, tried.payments, tried.coin_extra, facts=tried.facts)
            )
        elif short == coin and tried.coin_extra:
            self._plan.deferred[tried.payments[0].id] = funds.shortage(coin)
        else:
            self._plan.wait(holding.asset, Wait(funds.shortage(short), amount if short == holding else 0))

    async def _try_bridged(self, holding: Holding, payment: Payment) -> list[_Tried]:
        """A bridged payout has a transaction to itself."""
        outcome = await self._bridge.prepare(payment, self._survey)
        if not isinstance(outcome, Failure):
            call = self._simulator.wrap(outcome.calls)
            [gas] = await self._simulator.measure([Trial(call, outcome.calls[0], self._survey.gas_max)])
            if not isinstance(gas, Failure):
                return [_Tried([payment], call, gas, outcome.relay_fee, outcome.facts)]
            outcome = gas
        if not (outcome.proven and await self._wallet_is_at_fault(holding)):
            self._set_aside(payment, outcome)
        return []

    async def _wallet_is_at_fault(self, holding: Holding) -> bool:
        if failure := await self._simulator.wallet_failure(holding, self._survey.payout_gas_max):
            self._plan.wait(holding.asset, Wait(f"no {holding.asset} can be sent just now: {failure.reason}"))
        return failure is not None

    def _set_aside(self, payment: Payment, failure: Failure) -> None:
        (self._plan.rejected if failure.proven else self._plan.deferred)[payment.id] = failure.reason

    async def _try_asset(self, holding: Holding, payments: list[Payment], batch_size: int) -> list[_Tried]:
        tried: list[_Tried] = []
        if self._wallet.settings.account:
            untried = _batches(payments, batch_size)
        else:
            tried, untried = await self._try_like_the_first(payments)
        passed, failed = await self._measure(untried)
        if failed and await self._wallet_is_at_fault(holding):
            return []
        for batch, failure in failed:
            passed += await self._isolate(batch, failure)
        return tried + passed

    async def _try_like_the_first(self, payments: list[Payment]) -> tuple[list[_Tried], list[Sequence[Payment]]]:
        """Estimate one transfer, and only check that the others fit its limit. Return the rest untried."""
        first, *others = payments
        passed, _ = await self._measure([[first]])
        if not passed or passed[0].gas > _ORDINARY_GAS_MAX:
            return [], [[payment] for payment in payments]
        gas, calls = passed[0].gas, [self._transfer(payment) for payment in others]
        fits = await self._simulator.fit(calls, gas) if calls else []
        passed += [_Tried([p], call, gas) for p, call, fit in zip(others, calls, fits, strict=True) if fit]
        return passed, [[payment] for payment, fit in zip(others, fits, strict=True) if not fit]

    async def _measure(
        self, batches: Sequence[Sequence[Payment]]
    ) -> tuple[list[_Tried], list[tuple[Sequence[Payment], Failure]]]:
        inner = [[self._transfer(payment) for payment in batch] for batch in batches]
        # A recipient can be a contract that burns whatever gas it is given.
        gas_max = [self._survey.payout_gas_max + _BATCHED_PAYOUT_GAS * (len(calls) - 1) for calls in inner]
        tries = [Trial(self._simulator.wrap(calls), calls[0], gas) for calls, gas in zip(inner, gas_max, strict=True)]
        passed, failed = [], []
        outcomes = await self._simulator.measure(tries) if tries else []
        for batch, (call, _, _), outcome in zip(batches, tries, outcomes, strict=True):
            if isinstance(outcome, Failure):
                failed.append((batch, outcome))
            else:
                passed.append(_Tried(batch, call, outcome))
        return passed, failed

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
                    self._set_aside(payments[0], cause)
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
    """Runs of payments, none longer than the limit of any payment in it."""
    batches: list[list[Payment]] = []
    room = 0
    for payment in payments:
        limit = min(payment.batch_limit or size_max, size_max)
        if batches and len(batches[-1]) < min(room, limit):
            batches[-1].append(payment)
            room = min(room, limit)
        else:
            batches.append([payment])
            room = limit
    return list(batches)


def redraft(wallet: Wallet, survey: EvmSurvey, slot: Slot, funds: Funds) -> Draft | None:
    """The same transaction at a higher fee, or a no-op if one of its payouts is being cancelled."""
    newest = slot.attempts[-1]
    old = decode(newest.raw)
    cancel = not newest.noop and any(payment.cancelling for payment in slot.payments)
    passed_over = slot.number == survey.nonce and survey.block >= newest.block + _PASSED_OVER_BLOCKS
    if not (cancel or fees.needs_bump(old.fees, survey.market, passed_over=passed_over)):
        return None
    if (higher := fees.bump(old.fees, survey.market)) is None:
        return None
    new = old._replace(fees=higher, call=ContractCall(wallet.address) if cancel else old.call)
    # A replacement that the key cannot afford would only be refused, and hide the attempt that it can.
    if not cancel and funds.spend((wallet.gas, survey.fee_max(new) - survey.fee_max(old))):
        return None
    return Draft(slot.number, new, survey.fee_max(new), noop=cancel or newest.noop)
