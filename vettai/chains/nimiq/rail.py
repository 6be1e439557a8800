"""The Nimiq form of the rail protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from nacl.signing import SigningKey

from vettai.chains.nimiq import wire
from vettai.chains.nimiq.follow import Follower, require_consensus
from vettai.chains.nimiq.history import MEMO_PREFIX, Policy, Transaction, data, read_height, read_policy, walk
from vettai.chains.rail import (
    Books,
    Cursor,
    Draft,
    Funds,
    Opening,
    Payment,
    Plan,
    Position,
    Sighting,
    Signed,
    Slot,
    Survey,
    Wait,
)
from vettai.chains.rpc import Node, NodeUnavailable, RpcError, reads_answers, result
from vettai.settings.chains import NimiqNetwork, Wallet

_HARMLESS = ("Transaction already in mempool", "Transaction already included in chain")


class NimiqKey:
    def __init__(self, secret: bytes) -> None:
        self._key = SigningKey(secret)
        self.address = wire.address_of(bytes(self._key.verify_key))

    def sign(self, unsigned: wire.Transfer) -> Signed:
        return Signed(*wire.sign(self._key, unsigned))


@dataclass(frozen=True)
class NimiqSurvey(Survey):
    policy: Policy
    fee_floor: float


class NimiqRail:
    def __init__(self, wallet: Wallet, network: NimiqNetwork, node: Node) -> None:
        self.wallet = wallet
        self._network = network
        self._node = node
        self._follower = Follower(wallet, node)
        self._known_policy: Policy | None = None

    async def _policy(self) -> Policy:
        self._known_policy = self._known_policy or await read_policy(self._node)
        return self._known_policy

    async def verify(self) -> None:
        """The config says nothing of a Nimiq wallet that the chain could contradict."""

    @reads_answers
    async def opening(self) -> Opening:
        """A node gives only the newest balance, so the final one is worked back through the history."""
        survey = await self.survey()
        final = survey.policy.final(survey.block)
        recent, older = await self._history(final, None, survey.block)
        if not recent and older is None:
            # An empty history proves nothing, so nothing can be worked back.
            return Opening(0, Cursor(survey.block, final, survey.block, None), survey.balances)
        change = sum(each.change_for(self.wallet.address) for each in recent if each.block <= survey.block)
        balance = survey.balances[self.wallet.gas] - change
        return Opening(0, Cursor(survey.block, final, final, older), {self.wallet.gas: balance})

    @reads_answers
    async def spending_since(self, cursor: Cursor) -> tuple[int | None, list[str]]:
        await require_consensus(self._node)
        head = await read_height(self._node)
        cursor.require_caught_up(head)
        recent, _ = await self._history(cursor.books_block, cursor.books_hash, head)
        sent = (each for each in recent if each.sender == self.wallet.address)
        return None, [each.hash for each in sent if each.block > cursor.opened_block]

    async def _history(
        self, after_block: int, known_hash: str | None, head: int
    ) -> tuple[list[Transaction], str | None]:
        history = await walk(self._node, self.wallet.address, after_block, known_hash)
        if history is None and known_hash is None:
            return [], None
        if history is None or history.head < head:
            raise NodeUnavailable("the node's history is behind its head")
        return history.transactions, history.older

    @reads_answers
    async def survey(self) -> NimiqSurvey:
        await require_consensus(self._node)
        account = await result(self._node, "getAccountByAddress", self.wallet.address)
        [floor] = await self._node.batch([("getMinFeePerByte", [])])
        return NimiqSurvey(
            int(account["metadata"]["blockNumber"]),
            None,
            {self.wallet.gas: int(account["data"]["balance"])},
            await self._policy(),
            0 if isinstance(floor, RpcError) else float(floor["data"]),  # Public nodes may not offer the method.
        )

    def capacity(self, slots: int) -> int:
        return slots

    def fee_allowance(self, survey: NimiqSurvey) -> int:
        return self._network.fee_luna_per_byte * wire.signed_size(bytes(wire.MEMO_BYTES_MAX))

    @reads_answers
    async def prepare(self, survey: NimiqSurvey, payments: Sequence[Payment], funds: Funds, slots: range) -> Plan:
        plan, coin, rate = Plan(), self.wallet.gas, self._network.fee_luna_per_byte
        if rate < survey.fee_floor:
            key = f"networks.{self.wallet.settings.network}.fee_luna_per_byte"
            return Plan(waits={coin.asset: Wait(f"{key} is {rate}, below the node's floor of {survey.fee_floor:g}")})
        # Starting at a final block rules out inclusion before the start, which old nodes forget too soon.
        start = survey.policy.final(survey.block)
        for payment in payments[: len(slots)]:
            memo = MEMO_PREFIX + payment.id.encode()
            fee = rate * wire.signed_size(memo)
            if funds.spend((coin, payment.amount + fee)):
                plan.wait(coin.asset, Wait(funds.shortage(coin), payment.amount))
                continue
            network_id = wire.NETWORK_IDS[self._network.chain]
            transfer = wire.Transfer(payment.recipient, payment.amount, fee, start, network_id, memo)
            last_block = start + survey.policy.window - 1
            plan.drafts.append(Draft(slots[len(plan.drafts)], transfer, fee, [payment], last_block=last_block))
        return plan

    def redraft(self, survey: NimiqSurvey, slots: Sequence[Slot], funds: Funds) -> list[Draft]:
        """Nothing can be replaced: any other bytes would be a second payment."""
        return []

    @reads_answers
    async def broadcast(self, attempts: Sequence[Signed], *, again: bool) -> dict[str, str]:
        # Only the second says why it refuses, and only the first gossips a repeat.
        method = "sendRawTransaction" if again else "pushTransaction"
        answers = await self._node.batch([(method, [attempt.raw.hex()]) for attempt in attempts])
        return {
            attempt.hash: str(answer)
            for attempt, answer in zip(attempts, answers, strict=True)
            if isinstance(answer, RpcError) and not answer.data.endswith(_HARMLESS)
        }

    @reads_answers
    async def position(self, *, busy: bool) -> Position:
        head = await read_height(self._node)
        return Position(head, (await self._policy()).final(head))

    @reads_answers
    async def follow(self, position: Position, cursor: Cursor, next_slot: int, slots: list[Slot]) -> Sighting:
        return await self._follower.follow(await self._policy(), position, cursor, slots)

    @reads_answers
    async def horizon(self, since: datetime, next_slot: int) -> int | None:
        head, policy = await data(self._node, "getLatestBlock", False), await self._policy()
        current = head["timestamp"] >= int(since.timestamp()) * 1000
        return head["number"] + policy.window + policy.batch if current else None

    def wants_books(self) -> bool:
        """The history that settles our slots shows every other movement too."""
        return False

    async def explain(self, position: Position, books: Books) -> None:
        return None
