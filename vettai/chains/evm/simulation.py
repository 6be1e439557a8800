"""Tries transactions before they are signed, so that a doomed payout fails alone and burns no nonce."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vettai.chains.evm import abi
from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.reads import execution_failed, quantity, word
from vettai.chains.rpc import Call, Node, RpcError
from vettai.settings.chains import Holding, Wallet

PLAIN_TRANSFER_GAS = 21_000
# What a transfer costs more if its recipient's balance falls to zero before it is mined.
_NEW_HOLDER_GAS = 25_000
# An ordinary address that nobody has a reason to block: the first bytes of keccak("vettai probe").
_NOBODY = "0x" + abi.topic("vettai probe")[2:42]


class Failure(NamedTuple):
    reason: str
    proven: bool
    """The call itself failed. Otherwise only the node did, and we know nothing."""


class Trial(NamedTuple):
    signed: ContractCall
    first: ContractCall
    """The first call that it makes. An account hides what a token returns, so this is also tried by itself."""
    gas_max: int


class Simulator:
    """Asks about the newest state, which nodes serve fastest.

    A failure is believed only at the surveyed block. There the funds are known to suffice, and a lagging
    replica answers with an error of its own instead of a revert.
    """

    def __init__(self, wallet: Wallet, node: Node, block: int, gas_max: int) -> None:
        self._wallet = wallet
        self._node = node
        self._block = hex(block)
        self._gas_max = gas_max

    def wrap(self, calls: Sequence[ContractCall]) -> ContractCall:
        """The call that the key signs so that these are made by whoever holds the funds."""
        account = self._wallet.settings.account
        return abi.through_account(account, calls) if account else calls[0]

    async def measure(self, tries: Sequence[Trial]) -> list[int | Failure]:
        """For each, a gas limit or why there is none."""
        outcomes = await self._measure_at("latest", tries)
        if doubted := [index for index, outcome in enumerate(outcomes) if isinstance(outcome, Failure)]:
            again = await self._measure_at(self._block, [tries[index] for index in doubted])
            for index, outcome in zip(doubted, again, strict=True):
                outcomes[index] = outcome
        return outcomes

    async def _measure_at(self, block: str, tries: Sequence[Trial]) -> list[int | Failure]:
        questions: list[Call] = []
        for outer, first, _ in tries:
            questions.append(("eth_estimateGas", [outer.sent_by(self._wallet.address), block]))
            if _is_token_transfer(first):
                questions.append(("eth_call", [first.sent_by(self._wallet.holder), block]))
        answers = iter(await self._node.batch(questions))
        measured = []
        for _, first, gas_max in tries:
            estimate = next(answers)
            returned = _failure(next(answers), first) if _is_token_transfer(first) else None
            measured.append(_failure(estimate) or returned or self._limit(quantity(estimate), gas_max))
        return measured

    async def fit(self, calls: Sequence[ContractCall], gas: int) -> list[bool]:
        """Whether each of the key's own calls succeeds within `gas`: one execution, where an estimate is many."""
        sender, limit = self._wallet.address, {"gas": hex(gas)}
        answers = await self._node.batch([("eth_call", [c.sent_by(sender) | limit, "latest"]) for c in calls])
        return [_failure(answer, call) is None for call, answer in zip(calls, answers, strict=True)]

    async def wallet_failure(self, holding: Holding, gas_max: int) -> Failure | None:
        """Why no transfer of this asset works at all, if that is so."""
        probes = [abi.transfer(holding.token, recipient, 1) for recipient in (_NOBODY, holding.address)]
        outcomes = await self.measure([Trial(self.wrap([probe]), probe, gas_max) for probe in probes])
        failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        return failures[0] if len(failures) == len(probes) else None

    def _limit(self, estimate: int, gas_max: int) -> int | Failure:
        if estimate == PLAIN_TRANSFER_GAS:
            return estimate
        if estimate > (most := min(gas_max, self._gas_max)):
            return Failure(f"it needs {estimate} gas, and may use {most}", proven=True)
        return min(estimate * 6 // 5 + _NEW_HOLDER_GAS, self._gas_max)


def _is_token_transfer(call: ContractCall) -> bool:
    return call.data.startswith(abi.TRANSFER)


def _failure(answer: Any, call: ContractCall | None = None) -> Failure | None:
    if isinstance(answer, RpcError):
        return Failure(answer.message[:200], execution_failed(answer))
    if call and _is_token_transfer(call) and word(answer) == 0:
        return Failure("the token returned false", proven=True)
    return None
