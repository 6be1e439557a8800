"""The EVM form of the rail protocol."""

import hashlib
import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import trio

from vettai.addresses import evm_address
from vettai.chains.evm import abi, prepare, reads
from vettai.chains.evm.bridge import Bridge
from vettai.chains.evm.fees import Fees, Market
from vettai.chains.evm.follow import Follower
from vettai.chains.evm.inflows import Bookkeeper
from vettai.chains.evm.prepare import EvmSurvey, Planner
from vettai.chains.evm.reads import Json, quantity
from vettai.chains.evm.transaction import Transaction
from vettai.chains.rail import (
    Books,
    Cursor,
    Draft,
    Funds,
    Movements,
    Opening,
    Payment,
    Plan,
    Position,
    Sighting,
    Signed,
    Slot,
)
from vettai.chains.rpc import Node, NodeUnavailable, RpcError, reads_answers
from vettai.errors import Refusal
from vettai.settings.chains import EvmNetwork, Wallet

_TRANSACTION_GAS_MAX = 2**24  # EIP-7825
_TRANSFER_GAS_MAX = 100_000
_L1_FEE_ORACLE = "0x420000000000000000000000000000000000000F"
# The oracle prices what is left after compression, so its sample must not compress.
_L1_SAMPLE = hashlib.shake_128().digest(256)
_HARMLESS = re.compile(r"already ?(known|imported)|known transaction|same hash|nonce too low|oldnonce", re.I)


class EvmRail:
    def __init__(self, wallet: Wallet, network: EvmNetwork, node: Node, bridge: Bridge) -> None:
        self.wallet = wallet
        self._network = network
        self._node = node
        self._bridge = bridge
        self._follower = Follower(wallet, network, node, bridge)
        self._bookkeeper = Bookkeeper(wallet, network, node)
        self._may_have_l1_fee = True
        self._looked_at = self._booked_at = -math.inf
        self._last: tuple[str, Position] | None = None

    @reads_answers
    async def verify(self) -> None:
        for symbol, asset in self.wallet.tokens.items():
            decimals = await self._ask(str(asset.token), "decimals()")
            if decimals is None:
                found = f"{asset.token}, which does not answer decimals()"
                raise Refusal.mismatch(f"assets.{symbol}.token", "an ERC-20 token", found)
            if decimals != asset.decimals:
                raise Refusal.mismatch(f"assets.{symbol}.decimals", f"{decimals}, as on chain", asset.decimals)
        if account := self.wallet.settings.account:
            answer = await self._ask(account, "owner()")
            owner = "nobody" if answer is None else evm_address(answer.to_bytes(32)[12:])
            if owner != self.wallet.address:
                expected = f"an account owned by {self.wallet.address}"
                raise Refusal.mismatch(f"wallets.{self.wallet.name}.account", expected, f"one owned by {owner}")

    async def _ask(self, contract: str, signature: str) -> int | None:
        [answer] = await self._node.batch([reads.view(contract, abi.selector(signature))])
        if not isinstance(answer, RpcError):
            return reads.word(answer)
        if reads.execution_failed(answer):
            return None
        raise NodeUnavailable(f"{signature}: {answer}")

    @reads_answers
    async def opening(self) -> Opening:
        head = quantity((await reads.read_block(self._node, "latest"))["number"])
        nonce, balances = await reads.read_state(self._node, self.wallet.address, self.wallet.holdings, head)
        if await reads.read_nonce(self._node, self.wallet.address, "pending") > nonce:
            raise NodeUnavailable("the key has transactions pending; its books open once they are mined")
        return Opening(nonce, Cursor(head, head, head, None), balances)

    @reads_answers
    async def spending_since(self, cursor: Cursor) -> tuple[int | None, list[str]]:
        head = quantity((await reads.read_block(self._node, "latest"))["number"])
        cursor.require_caught_up(head)
        nonces = [await reads.read_nonce(self._node, self.wallet.address, at) for at in (head, "pending")]
        return max(nonces), []

    @reads_answers
    async def survey(self) -> EvmSurvey:
        calls = [reads.block_call("latest"), ("eth_maxPriorityFeePerGas", []), ("eth_gasPrice", [])]
        if self._may_have_l1_fee:
            calls.append(reads.view(_L1_FEE_ORACLE, abi.encode("getL1Fee(bytes)", _L1_SAMPLE)))
        head, tip, price, *oracle = await self._node.batch(calls)
        for answer in (head, price):
            if isinstance(answer, RpcError):
                raise NodeUnavailable(f"the newest block and its fees: {answer}")
        block, holdings = quantity(head["number"]), self.wallet.holdings
        nonce, balances = await reads.read_state(self._node, self.wallet.address, holdings, block)
        return EvmSurvey(
            block,
            nonce,
            dict.fromkeys(holdings, 0) | balances,
            self._network.chain_id,
            self._market(head, tip, quantity(price)),
            min(quantity(head["gasLimit"]) * 9 // 10, _TRANSACTION_GAS_MAX),
            self._network.payout_gas_max,
            self._l1_fee_per_byte(*oracle),
        )

    def _market(self, head: Json, tip: Any, price: int) -> Market:
        ceiling = round(self._network.max_fee_gwei * 10**9)
        base = quantity(head["baseFeePerGas"]) if head.get("baseFeePerGas") else None
        if base is None or self._network.fees == "legacy":
            # One price must also cover the next block's base fee, which can be an eighth higher.
            return Market(0, price + (base or 0) // 8, True, ceiling)
        return Market(base, max(price - base, 0) if isinstance(tip, RpcError) else quantity(tip), False, ceiling)

    def _l1_fee_per_byte(self, answer: Any = "0x") -> int:
        if isinstance(answer, RpcError):
            return 0
        fee = reads.word(answer)
        self._may_have_l1_fee = fee is not None
        return -(-(fee or 0) // len(_L1_SAMPLE))

    def capacity(self, slots: int) -> int:
        settings = self.wallet.settings
        return slots * (settings.payouts_per_transaction if settings.account else 1)

    def fee_allowance(self, survey: EvmSurvey) -> int:
        fees = Fees(3 * survey.market.price, survey.market.tip)
        return survey.fee_max(Transaction(survey.chain_id, 0, abi.ContractCall(""), _TRANSFER_GAS_MAX, fees))

    @reads_answers
    async def prepare(self, survey: EvmSurvey, payments: Sequence[Payment], funds: Funds, slots: range) -> Plan:
        return await Planner(self.wallet, self._node, self._bridge, survey).plan(payments, funds, slots)

    def redraft(self, survey: EvmSurvey, slots: Sequence[Slot], funds: Funds) -> list[Draft]:
        unmined = (slot for slot in slots if slot.number >= (survey.nonce or 0))
        return [draft for slot in unmined if (draft := prepare.redraft(self.wallet, survey, slot, funds))]

    @reads_answers
    async def broadcast(self, attempts: Sequence[Signed], *, again: bool) -> dict[str, str]:
        answers = await self._node.batch([("eth_sendRawTransaction", ["0x" + a.raw.hex()]) for a in attempts])
        return {
            attempt.hash: str(answer)
            for attempt, answer in zip(attempts, answers, strict=True)
            if isinstance(answer, RpcError) and (answer.reverted or not _HARMLESS.search(str(answer)))
        }

    @reads_answers
    async def position(self, *, busy: bool) -> Position | None:
        if not busy and trio.current_time() < self._looked_at + self._network.books_seconds:
            return None
        head = await reads.read_block(self._node, "latest")
        if self._last is None or self._last[0] != head["hash"]:
            number, final = quantity(head["number"]), await reads.read_final(self._node, self._network, head)
            nonce = await reads.read_nonce(self._node, self.wallet.address, number)
            self._last = head["hash"], Position(number, quantity(final["number"]), final["hash"], nonce)
        self._looked_at = trio.current_time()
        return self._last[1]

    @reads_answers
    async def follow(self, position: Position, cursor: Cursor, next_slot: int, slots: list[Slot]) -> Sighting:
        try:
            return await self._follower.follow(position, next_slot, slots)
        except NodeUnavailable:
            self._last = None  # It may have come from a replica on another fork.
            raise

    @reads_answers
    async def horizon(self, since: datetime, next_slot: int) -> int | None:
        head = await reads.read_block(self._node, "latest")
        if quantity(head["timestamp"]) < int(since.timestamp()):
            return None
        number = quantity(head["number"])
        mined, pending = [await reads.read_nonce(self._node, self.wallet.address, at) for at in (number, "pending")]
        return number if pending <= max(mined, next_slot) else None

    def wants_books(self) -> bool:
        return self._looked_at >= self._booked_at + self._network.books_seconds

    @reads_answers
    async def explain(self, position: Position, books: Books) -> Movements | None:
        self._booked_at = self._looked_at
        return await self._bookkeeper.explain(position, books)
