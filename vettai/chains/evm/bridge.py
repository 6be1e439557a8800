"""Payouts that cross a bridge. Such a payout has a `route`, which says all that is needed to send it."""

from collections.abc import Mapping
from typing import NamedTuple

from vettai.chains.evm.abi import ContractCall
from vettai.chains.evm.reads import Json
from vettai.chains.evm.simulation import Failure
from vettai.chains.rail import Facts, Payment, Survey, Verdict
from vettai.chains.rpc import Node
from vettai.settings.chains import Wallet


class Crossing(NamedTuple):
    calls: list[ContractCall]
    """What the smart account is to do."""
    relay_fee: int
    facts: Facts
    """Stored on the payout with its signed bytes."""


class Bridge:
    def __init__(self, wallet: Wallet, nodes: Mapping[str, Node]) -> None:
        self._wallet = wallet
        self._nodes = nodes

    async def prepare(self, payment: Payment, survey: Survey) -> Crossing | Failure:
        """An unproven failure only sets this payout aside for a while. A proven one counts against it."""
        raise NotImplementedError

    def judge(self, payment: Payment, receipt: Json) -> Verdict:
        """What a final, successful receipt proves. The verdict's facts join the payout's."""
        raise NotImplementedError
