"""Tries transactions before they are signed, so that a doomed payout fails alone and burns no nonce."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import trio

from vettai.chains.evm import abi, reads
from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.reads import BlockTag
from vettai.chains.rpc import Malformed, Node, NodeUnavailable, RpcError, ask_each, ask_together, try_each, try_one
from vettai.chains.settings import Holding, Wallet

PLAIN_TRANSFER_GAS = 21_000
# Added to every limit, for state that changes between the estimate and the block.
SPARE_GAS = 25_000
_NEW_HOLDER_KEPT_SECONDS = 600


class Failure(NamedTuple):
    reason: str
    proven: bool
    """The call itself failed. Otherwise only the node did, and we know nothing."""


class Trial(NamedTuple):
    outer: ContractCall
    """What the key would sign."""
    first: ContractCall
    """The first call that it makes. An account hides what a token returns, so this is also tried by itself."""
    gas_max: int
    gas_min: int = 0
    """What one transfer would need if its recipient's balance fell to zero before it was mined."""
    gas_spare: int = SPARE_GAS
    """What its limit has beyond a fifth over its estimate."""


class Simulator:
    """Asks about the newest state, which nodes serve fastest.

    A failure is believed only at the snapshot's block. There the funds are known to suffice, and a lagging replica
    answers with an error of its own instead of a revert.
    """

    def __init__(self, wallet: Wallet, node: Node, block: int, gas_max: int) -> None:
        self._wallet = wallet
        self._node = node
        self._block = block
        self._gas_max = gas_max

    def wrap(self, calls: Sequence[ContractCall]) -> ContractCall:
        """The call that the key signs so that these are made by whoever holds the funds."""
        account = self._wallet.settings.account
        return abi.through_account(account, calls) if account else calls[0]

    async def measure(self, trials: Sequence[Trial]) -> list[int | Failure]:
        """Return a gas limit for each, or why there is none."""
        outcomes = await self._measure_at("latest", trials)
        if failed := [index for index, outcome in enumerate(outcomes) if isinstance(outcome, Failure)]:
            again = await self._measure_at(self._block, [trials[index] for index in failed])
            for index, outcome in zip(failed, again, strict=True):
                outcomes[index] = outcome
        return outcomes

    async def _measure_at(self, block: BlockTag, trials: Sequence[Trial]) -> list[int | Failure]:
        estimates = [reads.estimate_gas(trial.outer, self._wallet.address, block) for trial in trials]
        transfers = [
            reads.simulate(trial.first, self._wallet.holder, block) if _is_token_transfer(trial.first) else None
            for trial in trials
        ]
        answers = await ask_together(self._node, [*estimates, *filter(None, transfers)])
        measured: list[int | Failure] = []
        for trial, estimate, transfer in zip(trials, estimates, transfers, strict=True):
            if isinstance(gas := answers[estimate], RpcError):
                measured.append(_failure(gas))
            else:
                refused = _call_failure(trial.first, answers[transfer]) if transfer else None
                measured.append(refused or self._limit(gas, trial))
        return measured

    async def fit(self, calls: Sequence[ContractCall], gas: int) -> list[bool]:
        """Whether each of the key's own calls succeeds within `gas`. This is one execution, and an estimate is many."""
        sender = self._wallet.address
        answers = await try_each(self._node, [reads.simulate(call, sender, "latest", gas) for call in calls])
        return [_call_failure(call, answer) is None for call, answer in zip(calls, answers, strict=True)]

    async def with_code(self, addresses: Sequence[str]) -> set[str]:
        distinct = list(set(addresses))
        codes = await ask_each(self._node, [reads.code(address) for address in distinct]) if distinct else []
        return {address for address, code in zip(distinct, codes, strict=True) if code}

    async def wallet_failure(self, holding: Holding, gas_max: int, at: BlockTag) -> Failure | None:
        """Why no transfer of this asset works at a block, if that is so."""
        probes = [abi.transfer(holding.token, recipient, 1) for recipient in (_nobody(), holding.address)]
        outcomes = await self._measure_at(at, [Trial(self.wrap([probe]), probe, gas_max) for probe in probes])
        failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        return failures[0] if len(failures) == len(probes) else None

    def _limit(self, estimate: int, trial: Trial) -> int | Failure:
        if estimate == PLAIN_TRANSFER_GAS:
            return estimate
        if estimate > (most := min(trial.gas_max, self._gas_max)):
            return Failure(f"it needs {estimate} gas, and may use {most}", proven=True)
        with_spare = estimate * 6 // 5 + trial.gas_spare
        return min(max(with_spare, trial.gas_min * 6 // 5), self._gas_max)


class NewHolderGas:
    """What a transfer needs if its recipient holds none of the asset. The price of new state differs between chains."""

    def __init__(self, wallet: Wallet, node: Node, gas_max: int) -> None:
        self._wallet = wallet
        self._node = node
        self._gas_max = gas_max
        self._gas: dict[Holding, int] = {}
        self._due_at: dict[Holding, float] = {}

    async def of(self, holding: Holding, simulator: Simulator) -> int:
        """Returns 0 until the node has given an estimate."""
        if trio.current_time() >= self._due_at.get(holding, 0):
            probe = simulator.wrap([abi.transfer(holding.token, _nobody(), 1)])
            gas = await try_one(self._node, reads.estimate_gas(probe, self._wallet.address, "latest"))
            if isinstance(gas, int):
                self._gas[holding] = min(gas, self._gas_max)
                self._due_at[holding] = trio.current_time() + _NEW_HOLDER_KEPT_SECONDS
        return self._gas.get(holding, 0)


def _nobody() -> str:
    """An address that holds nothing, and that no token has a reason to block."""
    return "0x" + secrets.token_hex(20)


def _is_token_transfer(call: ContractCall) -> bool:
    return call.data.startswith(abi.TRANSFER)


def _failure(error: RpcError) -> Failure:
    if isinstance(error, Malformed):
        # That says nothing about this payout, so it keeps its place in the queue.
        raise NodeUnavailable(f"a simulation: {error}")
    return Failure(error.message[:200], proven=reads.execution_failed(error))


def _call_failure(call: ContractCall, returned: int | RpcError | None) -> Failure | None:
    if isinstance(returned, RpcError):
        return _failure(returned)
    if _is_token_transfer(call) and returned == 0:
        return Failure("the token returned false", proven=True)
    return None
