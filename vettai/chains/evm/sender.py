"""Reads what the signer needs of an EVM chain, and broadcasts its transactions."""

import hashlib
import re
from collections.abc import Sequence

from vettai.chains.evm import abi, fees, reads
from vettai.chains.evm.addresses import evm_address
from vettai.chains.evm.bridging import BridgePlanner
from vettai.chains.evm.noops import EvmNoopPlanner
from vettai.chains.evm.planner import Conditions, EvmPlanner
from vettai.chains.evm.settings import EvmNetwork
from vettai.chains.evm.simulation import NewHolderGas
from vettai.chains.model import Cursor, KeyUse, MinedSlots, Opening, Signed, WalletSnapshot
from vettai.chains.rpc import UNREAD, Nodes, NodeUnavailable, Question, RpcError, ask, ask_together, try_each
from vettai.chains.settings import Wallet
from vettai.errors import Refusal

_TRANSACTION_GAS_MAX = 2**24  # EIP-7825
_TRANSFER_GAS_MAX = 250_000  # Coin to a new address takes over 200,000 under EIP-8037.
_TRANSFER_BYTES_MAX = 256  # A token's transfer, through a smart account.
_L1_FEE_ORACLE = "0x420000000000000000000000000000000000000F"
# The oracle prices what is left after compression, so its sample must not compress.
_L1_SAMPLE = hashlib.shake_128().digest(256)
_L1_FEE_OF_SAMPLE = reads.view(_L1_FEE_ORACLE, abi.encode("getL1Fee(bytes)", _L1_SAMPLE))
_HARMLESS = re.compile(r"already ?(known|imported)|known transaction|same hash|nonce too low|oldnonce", re.I)


class EvmSender:
    def __init__(self, wallet: Wallet, network: EvmNetwork, nodes: Nodes) -> None:
        self._wallet = wallet
        self._network = network
        self._node = nodes[wallet.settings.network]
        self._bridging = BridgePlanner(wallet, nodes)
        self._new_holder = NewHolderGas(wallet, self._node, network.payout_gas_max)
        self._may_have_l1_fee = True

    async def verify(self) -> None:
        for symbol, asset in self._wallet.tokens.items():
            decimals = await self._view(str(asset.token), "decimals()")
            if decimals is None:
                found = f"{asset.token}, which does not answer decimals()"
                raise Refusal.mismatch(f"assets.{symbol}.token", "an ERC-20 token", found)
            if decimals != asset.decimals:
                raise Refusal.mismatch(f"assets.{symbol}.decimals", f"{decimals}, as on chain", asset.decimals)
        if account := self._wallet.settings.account:
            answer = await self._view(account, "owner()")
            owner = "nobody" if answer is None else evm_address(answer.to_bytes(32)[12:])
            if owner != self._wallet.address:
                expected = f"an account owned by {self._wallet.address}"
                raise Refusal.mismatch(f"wallets.{self._wallet.name}.account", expected, f"one owned by {owner}")

    async def _view(self, contract: str, signature: str) -> int | None:
        return await reads.read_word(self._node, contract, abi.selector(signature), signature)

    async def read_opening(self) -> Opening:
        address, head = self._wallet.address, (await reads.read_block(self._node, "latest")).number
        state = await reads.read_key_state(self._node, address, self._wallet.holdings, head)
        if await ask(self._node, reads.nonce(address, "pending")) > state.nonce:
            raise NodeUnavailable("the key has transactions pending; its books open once they are mined")
        return Opening(state.nonce, Cursor(head, head, head, None), state.balances)

    async def has_sent(self) -> bool:
        return await ask(self._node, reads.nonce(self._wallet.address, "pending")) > 0

    async def read_key_use(self, cursor: Cursor) -> KeyUse:
        address, head = self._wallet.address, (await reads.read_block(self._node, "latest")).number
        cursor.require_caught_up(head)
        mined = await ask(self._node, reads.nonce(address, head))
        return KeyUse(slots_used=max(mined, await ask(self._node, reads.nonce(address, "pending"))))

    async def new_planner(self) -> EvmPlanner:
        conditions = await self._read_conditions()
        return EvmPlanner(self._wallet, self._network, self._node, self._bridging, self._new_holder, conditions)

    async def new_noop_planner(self) -> EvmNoopPlanner:
        conditions = await self._read_conditions()
        return EvmNoopPlanner(self._wallet, self._network, self._node, conditions.snapshot, conditions.market)

    async def _read_conditions(self) -> Conditions:
        latest, tip, price = reads.block("latest"), reads.priority_fee(), reads.gas_price()
        oracle = [_L1_FEE_OF_SAMPLE] if self._may_have_l1_fee else []
        answers = await ask_together(self._node, [latest, tip, price, *oracle])
        if (head := answers.result(latest)) is None:
            raise NodeUnavailable("the node has no latest block")
        market = fees.market_of(
            base_fee=head.base_fee_per_gas,
            tip=None if isinstance(suggested := answers[tip], RpcError) else suggested,
            gas_price=answers.result(price),
            ceiling=round(self._network.max_fee_gwei * 10**9),
            legacy=self._network.fees == "legacy",
        )
        if oracle and not isinstance(l1_fee := answers[_L1_FEE_OF_SAMPLE], RpcError):
            self._may_have_l1_fee = l1_fee is not None
            market = market._replace(l1_fee_per_byte=-(-(l1_fee or 0) // len(_L1_SAMPLE)))
        holdings = self._wallet.holdings
        state = await reads.read_key_state(self._node, self._wallet.address, holdings, head.number)
        snapshot = WalletSnapshot(
            head.number,
            dict.fromkeys(holdings, 0) | state.balances,
            MinedSlots(below=state.nonce),
            transfer_fee=market.fee_max(
                _TRANSFER_GAS_MAX, fees.Fees(3 * market.price, market.tip), _TRANSFER_BYTES_MAX
            ),
        )
        return Conditions(snapshot, market, min(head.gas_limit * 9 // 10, _TRANSACTION_GAS_MAX))

    async def broadcast(self, attempts: Sequence[Signed], *, again: bool) -> dict[str, str]:
        sends = [Question("eth_sendRawTransaction", ["0x" + attempt.raw.hex()], UNREAD) for attempt in attempts]
        return {
            attempt.hash: str(answer)
            for attempt, answer in zip(attempts, await try_each(self._node, sends), strict=True)
            if isinstance(answer, RpcError) and (answer.reverted or not _HARMLESS.search(str(answer)))
        }
