"""Finds out what became of each live nonce."""

import math
from collections.abc import Sequence

import trio

from vettai.chains.evm import proof
from vettai.chains.evm.bridge import Bridge
from vettai.chains.evm.reads import Json, quantity, read_final_blocks, read_nonce
from vettai.chains.evm.transaction import decode
from vettai.chains.rail import Attempt, Fate, ForeignTransfer, Outcome, Position, Sighting, Slot, Verdict
from vettai.chains.rpc import Node, NodeUnavailable, RpcError
from vettai.logs import log
from vettai.settings.chains import EvmNetwork, Wallet

_SEARCH_BLOCKS_MAX = 25
_RECEIPTS_MAX = 5000


class Follower:
    """What it remembers only spaces its questions out. Losing that delays nothing but a review."""

    def __init__(self, wallet: Wallet, network: EvmNetwork, node: Node, bridge: Bridge) -> None:
        self._bridge = bridge
        self._wallet = wallet
        self._network = network
        self._node = node
        self._no_receipt_since: dict[int, float] = {}
        self._nudged_at = self._searched_at = -math.inf

    async def follow(self, position: Position, next_slot: int, slots: list[Slot]) -> Sighting:
        mined = position.nonce or 0
        sighting = Sighting()
        lost = await self._read_receipts(position, [slot for slot in slots if slot.number < mined], sighting)
        if lost or mined > next_slot:
            lost = await self._search(position, lost, range(next_slot, mined), sighting)
        self._doubt(lost, sighting)
        await self._nudge(range(mined, next_slot), [slot for slot in slots if slot.number >= mined], sighting)
        return sighting

    async def _read_receipts(self, position: Position, slots: list[Slot], sighting: Sighting) -> list[Slot]:
        """Settle the slots whose receipts are final. Return those that have none."""
        slots = slots[:_RECEIPTS_MAX]
        pairs = [(slot, attempt) for slot in slots for attempt in slot.attempts]
        receipts = await self._receipts(position, [attempt.hash for _, attempt in pairs])
        found = set()
        for slot, attempt in pairs:
            if receipt := receipts.get(attempt.hash):
                found.add(slot.number)
                if (block := quantity(receipt["blockNumber"])) <= position.final:
                    sighting.fates.append(self._fate(slot, attempt, receipt))
                else:
                    _note_seen(slot, block, sighting)
        return [slot for slot in slots if slot.number not in found]

    async def _receipts(self, position: Position, hashes: Sequence[str]) -> dict[str, Json]:
        """Receipts by hash. One at a final height is left out unless its block is the canonical one."""
        if not hashes:
            return {}
        answers = await self._node.batch([("eth_getTransactionReceipt", [tx_hash]) for tx_hash in hashes])
        receipts = {
            tx_hash: (quantity(answer["blockNumber"]), answer)
            for tx_hash, answer in zip(hashes, answers, strict=True)
            if answer and not isinstance(answer, RpcError)
            if answer["transactionHash"] == tx_hash and answer["blockNumber"]
        }
        heights = sorted({height for height, _ in receipts.values() if height <= position.final})
        blocks = await read_final_blocks(self._node, position, heights)
        return {
            tx_hash: receipt
            for tx_hash, (height, receipt) in receipts.items()
            if height > position.final or receipt["blockHash"] == blocks[height]["hash"]
        }

    def _fate(self, slot: Slot, attempt: Attempt, receipt: Json) -> Fate:
        # Chains that never had EIP-1559 may leave the price out of a receipt.
        price = receipt.get("effectiveGasPrice")
        fee = proof.fee_paid(receipt, quantity(price) if price else decode(attempt.raw).fees.cap)
        first = slot.payments[0]
        if first.route and not attempt.noop and proof.succeeded(receipt):
            verdicts = {first.id: self._bridge.judge(first, receipt)}
        else:
            verdicts = proof.judge(self._wallet, slot.payments, receipt, noop=attempt.noop)
        return Fate(slot.number, attempt.hash, quantity(receipt["blockNumber"]), fee, verdicts)

    async def _search(self, position: Position, lost: list[Slot], unknown: range, sighting: Sighting) -> list[Slot]:
        """Fetch the final transactions at nonces that no receipt explains. Return the slots still lost."""
        if trio.current_time() < self._searched_at + self._network.resend_seconds:
            return lost
        self._searched_at = trio.current_time()
        try:
            found = await self._final_transactions(position, [*(slot.number for slot in lost), *unknown[:5000]])
            ours = {attempt.hash for slot in lost for attempt in slot.attempts}
            strangers = {nonce: sent for nonce, sent in found.items() if sent["hash"] not in ours}
            receipts = await self._receipts(position, [sent["hash"] for sent in strangers.values()])
        except NodeUnavailable as error:
            # A node that keeps no old state cannot be searched. That must not stop other slots from settling.
            log.warning("nonce.search_failed", cause=str(error))
            return lost
        proven = {
            nonce: (sent, receipt)
            for nonce, sent in strangers.items()
            if (receipt := receipts.get(sent["hash"])) and receipt["blockHash"] == sent["blockHash"]
        }
        for slot in lost:
            if slot.number in proven:
                self._taken(slot, *proven[slot.number], sighting)
        for nonce in unknown:
            if nonce not in proven:
                break
            sighting.foreign += proof.foreign_transfers(self._wallet, *proven[nonce])
            sighting.next_slot = nonce + 1
        return [slot for slot in lost if slot.number not in proven]

    def _taken(self, slot: Slot, sent: Json, receipt: Json, sighting: Sighting) -> None:
        first, block = slot.attempts[0], quantity(receipt["blockNumber"])
        if "nonce" in sent and proof.call_of(sent) == decode(first.raw).call:
            priced = {"effectiveGasPrice": sent.get("gasPrice")} | receipt
            fate = self._fate(slot, first._replace(hash=sent["hash"]), priced)
            sighting.fates.append(fate._replace(adopted=True))
            sighting.foreign.append(ForeignTransfer(sent["hash"], 0, block))
        else:
            verdicts = {payment.id: Verdict(Outcome.USURPED) for payment in slot.payments}
            sighting.fates.append(Fate(slot.number, sent["hash"], block, 0, verdicts))
            sighting.foreign += proof.foreign_transfers(self._wallet, sent, receipt)

    async def _final_transactions(self, position: Position, nonces: list[int]) -> dict[int, Json]:
        """The key's final transactions at these ascending nonces, from a bounded number of blocks."""
        address = self._wallet.address
        final_nonce = await read_nonce(self._node, address, position.final)
        sent: dict[int, Json] = {}
        wanted = [nonce for nonce in nonces if nonce < final_nonce]
        for _ in range(_SEARCH_BLOCKS_MAX):
            if not wanted:
                break
            height = await self._block_using(wanted[0], position.final)
            block = (await read_final_blocks(self._node, position, [height], full=True))[height]
            ours = (each for each in block["transactions"] if each["from"].lower() == address.lower())
            sent |= {quantity(each["nonce"]): each | {"blockHash": block["hash"]} for each in ours}
            # An EIP-7702 authorization uses a nonce too, and anyone's transaction may carry it.
            for each in block["transactions"]:
                if any(quantity(grant["nonce"]) == wanted[0] for grant in each.get("authorizationList") or ()):
                    sent.setdefault(wanted[0], {"hash": each["hash"], "blockHash": block["hash"]})
            wanted = [nonce for nonce in wanted[1:] if nonce not in sent]
        return {nonce: sent[nonce] for nonce in nonces if nonce in sent}

    async def _block_using(self, nonce: int, final: int) -> int:
        """The first block after which the nonce is used. Steps back from the final one, as old state may be gone."""
        used, unused, step = final, None, 1
        while used > 0 and (unused is None or used - unused > 1):
            height = max(used - step, 0) if unused is None else (used + unused) // 2
            if await read_nonce(self._node, self._wallet.address, height) > nonce:
                used, step = height, step * 2
            else:
                unused = height
        return used

    def _doubt(self, lost: list[Slot], sighting: Sighting) -> None:
        """One sight of a used nonce with no receipt is a lagging replica. Two, well apart, need a person."""
        now = trio.current_time()
        self._no_receipt_since = {slot.number: self._no_receipt_since.get(slot.number, now) for slot in lost}
        for slot in lost:
            waited = now - self._no_receipt_since[slot.number]
            if waited >= self._network.review_after_seconds and not slot.under_review:
                sighting.doubts[slot.number] = f"nonce {slot.number} is used, but no attempt has a receipt"

    async def _nudge(self, open_nonces: range, unmined: list[Slot], sighting: Sighting) -> None:
        """Ask for resends and replacements."""
        for slot in unmined:
            _note_seen(slot, None, sighting)
            if not slot.attempts[-1].noop and any(payment.cancelling for payment in slot.payments):
                sighting.replace.append(slot.number)
        ages = {slot.number: slot.attempts[-1].age_seconds for slot in unmined}
        # An open nonce with no live slot was settled and then undone by a reorg deeper than the
        # configured depth. Its bytes go out again too, or nothing after it could ever be mined.
        due = [nonce for nonce in open_nonces if ages.get(nonce, math.inf) >= self._network.resend_seconds]
        if not due or trio.current_time() < self._nudged_at + self._network.resend_seconds:
            return
        self._nudged_at = trio.current_time()
        sighting.replace += [nonce for nonce, age in ages.items() if age >= self._network.bump_after_seconds]
        # The pending nonce is the first that the node lacks. It cannot tell one attempt from another.
        pending = await read_nonce(self._node, self._wallet.address, "pending")
        replaced = {slot.number for slot in unmined if len(slot.attempts) > 1}
        sighting.resend = [nonce for nonce in due if nonce >= pending or nonce in replaced]


def _note_seen(slot: Slot, block: int | None, sighting: Sighting) -> None:
    if block != slot.seen_block:
        sighting.seen[slot.number] = block
    if slot.under_review and block is not None:
        sighting.doubts[slot.number] = None
