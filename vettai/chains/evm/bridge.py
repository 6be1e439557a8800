"""Payouts that cross a bridge. Such a payout has a `route`, which says all that is needed to send it."""

from collections.abc import Mapping
from typing import NamedTuple, cast

import trio

from vettai.chains.evm import abi, proof, reads
from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.bridge_abi import MESSAGE_OUTBOUND, TOKENS_WITHDRAWN, Terms, read_terms, read_words
from vettai.chains.evm.reads import Json
from vettai.chains.evm.simulation import Failure
from vettai.chains.rail import Facts, Outcome, Payment, Survey, Verdict
from vettai.chains.rpc import Node, NodeUnavailable, reads_answers, result
from vettai.settings.chains import Wallet

# An allowance this large outlasts whatever is in flight. A smaller one may be gone before a payout's turn.
_STANDING_ALLOWANCE = 2**128
# The wallet's other payouts wait while the signer asks the destination, so it does not ask for long or often.
_DESTINATION_SECONDS_MAX = 3
_DESTINATION_REST_SECONDS = 8


class Crossing(NamedTuple):
    calls: list[ContractCall]
    """What the smart account is to do."""
    relay_fee: int
    facts: Facts
    """Stored on the payout with its signed bytes."""


class _Reading(NamedTuple):
    terms: Terms
    allowance: int
    destination_block: int


class _Claim(NamedTuple):
    """Part of a bridge's limit that a payout will use once it is mined."""

    controller: str
    amount: int
    mined_by_nonce: int


class Bridge:
    """It remembers what is in flight, so as not to send past the limit. Losing that costs a revert at worst."""

    def __init__(self, wallet: Wallet, nodes: Mapping[str, Node]) -> None:
        self._wallet = wallet
        self._nodes = nodes
        self._node = nodes[wallet.settings.network]
        self._survey: Survey | None = None
        self._readings: dict[str, _Reading | Failure] = {}
        self._claims: dict[str, _Claim] = {}
        self._silent_until: dict[str, float] = {}

    async def prepare(self, payment: Payment, survey: Survey) -> Crossing | Failure:
        """An unproven failure only sets this payout aside for a while. A proven one counts against it."""
        route, token = cast(Facts, payment.route), str(self._wallet.funds[payment.asset].token)
        if survey is not self._survey:
            await self._begin_pass(survey)
        self._claims.pop(payment.id, None)
        if isinstance(reading := await self._read_once(route, token, survey.block), Failure):
            return reading
        fee, limit, liquidity = reading.terms
        claimed = sum(claim.amount for claim in self._claims.values() if claim.controller == route["controller"])
        if claimed + payment.amount > min(limit, liquidity):
            return Failure(f"waiting for the bridge's {'limit' if limit < liquidity else 'liquidity'}", proven=False)
        if fee > survey.balances[self._wallet.funds[self._wallet.coin]]:
            return Failure(f"{self._wallet.holder} has too little {self._wallet.coin} for the relay fee", proven=False)
        mined_by_nonce = (survey.nonce or 0) + self._wallet.network.max_in_flight
        self._claims[payment.id] = _Claim(route["controller"], payment.amount, mined_by_nonce)
        facts = {"relay_fee": str(fee), "destination_block": reading.destination_block}
        return Crossing(_calls(payment, route, token, reading), fee, facts)

    async def _begin_pass(self, survey: Survey) -> None:
        """Forget the claims that the surveyed block already shows."""
        mined = survey.nonce or 0
        if self._claims and await reads.read_nonce(self._node, self._wallet.address, "pending") <= mined:
            self._claims = {}
        self._claims = {name: claim for name, claim in self._claims.items() if claim.mined_by_nonce > mined}
        self._survey, self._readings = survey, {}

    async def _read_once(self, route: Facts, token: str, block: int) -> _Reading | Failure:
        if (key := repr(route)) not in self._readings:
            try:
                self._readings[key] = await self._read(route, token, block)
            except NodeUnavailable as error:
                self._readings[key] = Failure(f"the route cannot be read: {error}", proven=False)
        return self._readings[key]

    @reads_answers
    async def _read(self, route: Facts, token: str, block: int) -> _Reading:
        terms = await read_terms(self._node, route, token, block)
        question = abi.encode("allowance(address,address)", self._wallet.holder, route["controller"])
        [allowance] = await read_words(self._node, [reads.view(token, question, block)])
        return _Reading(terms, allowance, await self._destination_block(route["network"]))

    async def _destination_block(self, network: str) -> int:
        """Read before sending, since a height read later could be past a quick delivery."""
        if network not in self._nodes:
            raise NodeUnavailable(f"networks.{network} has left the config")
        if trio.current_time() >= self._silent_until.get(network, 0):
            with trio.move_on_after(_DESTINATION_SECONDS_MAX):
                return reads.quantity(await result(self._nodes[network], "eth_blockNumber"))
            self._silent_until[network] = trio.current_time() + _DESTINATION_REST_SECONDS
        raise NodeUnavailable(f"networks.{network} does not answer")

    def judge(self, payment: Payment, receipt: Json) -> Verdict:
        """What a final, successful receipt proves. The verdict's facts join the payout's."""
        route, logs = cast(Facts, payment.route), receipt["logs"]
        connector, holding = route["connector"].lower(), self._wallet.funds[payment.asset]
        owed = (connector, holding.address.lower(), payment.recipient.lower(), payment.amount)
        withdrawn = [fields for log in logs if (fields := TOKENS_WITHDRAWN.read(log, route["controller"]))]
        messages = [fields[4] for log in logs if (fields := MESSAGE_OUTBOUND.read(log)) and fields[1] == connector]
        taken = sum(amount for _, amount in proof.transfers_out(holding, receipt))
        if withdrawn != [owed] or len(messages) != 1 or taken != payment.amount:
            return Verdict(Outcome.DOUBTFUL, "the bridge and the token did not log exactly this withdrawal")
        return Verdict(Outcome.PAID, facts={"message_id": "0x" + messages[0].hex()})


def _calls(payment: Payment, route: Facts, token: str, reading: _Reading) -> list[ContractCall]:
    """Calls that succeed whichever of the transactions before them are mined, reverted or cancelled."""
    arguments = (payment.recipient, payment.amount, route["message_gas_limit"], route["connector"])
    data = abi.encode("withdrawFromAppChain(address,uint256,uint256,address)", *arguments)
    # USDT changes an allowance only from or to zero, and one in flight may leave some behind.
    approvals = () if reading.allowance >= _STANDING_ALLOWANCE else (0, payment.amount)
    return [
        *(ContractCall(token, 0, abi.encode("approve(address,uint256)", route["controller"], n)) for n in approvals),
        ContractCall(route["controller"], reading.terms.relay_fee, data),
    ]
