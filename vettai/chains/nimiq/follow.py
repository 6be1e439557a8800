"""Finds out what became of each live Nimiq transaction, and what else touched the address."""

import math
from collections.abc import Mapping

import trio

from vettai.chains.nimiq.history import NotInBlock, Policy, Transaction, data, look_up, walk
from vettai.chains.rail import (
    Cursor,
    Fate,
    ForeignTransfer,
    Incoming,
    Movements,
    Outcome,
    Position,
    Sighting,
    Slot,
    Verdict,
)
from vettai.chains.rpc import Node, NodeUnavailable
from vettai.logs import log
from vettai.settings.chains import Wallet


class Follower:
    def __init__(self, wallet: Wallet, node: Node) -> None:
        self._wallet = wallet
        self._node = node
        self._looked_at_head = -1
        self._resent_at = -math.inf

    async def follow(self, policy: Policy, position: Position, cursor: Cursor, slots: list[Slot]) -> Sighting:
        """When the final block is past the cursor, `slots` must be all of the live ones."""
        sighting = Sighting()
        by_hash = {slot.attempts[0].hash: slot for slot in slots}
        answers: dict[str, Transaction | NotInBlock] = {}
        if position.final > cursor.books_block:
            try:
                answers |= await self._read_history(policy, position, cursor, by_hash, sighting)
            except NodeUnavailable as error:
                # Lookups can still prove a payment, though not a death.
                log.warning("history.unread", cause=str(error))
        resend_due = trio.current_time() >= self._resent_at + self._wallet.network.resend_seconds
        if sighting.movements or resend_due or position.head != self._looked_at_head:
            answers |= await look_up(self._node, [tx_hash for tx_hash in by_hash if tx_hash not in answers])
            self._looked_at_head = position.head
        # Absence is proved only by a walk that reached a hash we knew, up to the block that it covers.
        absent_until = sighting.movements.block if sighting.movements and cursor.books_hash else -1
        for tx_hash, slot in by_hash.items():
            if tx_hash in answers:
                self._judge(policy, slot, answers[tx_hash], absent_until, sighting)
        if any(fate.tx_hash is None for fate in sighting.fates):
            await require_consensus(self._node)
        if not resend_due:
            sighting.resend.clear()
        elif slots:
            self._resent_at = trio.current_time()
        return sighting

    def _judge(
        self,
        policy: Policy,
        slot: Slot,
        answer: Transaction | NotInBlock,
        absent_until: int,
        sighting: Sighting,
    ) -> None:
        [payment], [attempt] = slot.payments, slot.attempts
        if isinstance(answer, Transaction):
            if answer.is_final(policy):
                refused = Verdict(Outcome.FAILED, "the chain took the fee and refused the transfer")
                verdict = Verdict(Outcome.PAID) if answer.success else refused
                sighting.fates.append(Fate(slot.number, answer.hash, answer.block, answer.fee, {payment.id: verdict}))
            elif answer.block != slot.seen_block:
                sighting.seen[slot.number] = answer.block
        elif answer is NotInBlock.UNKNOWN and slot.last_block is not None and slot.last_block <= absent_until:
            verdict = Verdict(Outcome.EXPIRED, "its validity window closed without it")
            sighting.fates.append(Fate(slot.number, None, absent_until, 0, {payment.id: verdict}))
        else:
            if answer is NotInBlock.UNKNOWN and slot.seen_block is not None:
                sighting.seen[slot.number] = None
            if attempt.age_seconds >= self._wallet.network.resend_seconds:
                sighting.resend.append(slot.number)

    async def _read_history(
        self, policy: Policy, position: Position, cursor: Cursor, live: Mapping[str, Slot], sighting: Sighting
    ) -> dict[str, Transaction]:
        """Sort out what became final since the cursor, and return what the history says of live slots."""
        address, coin = self._wallet.address, self._wallet.gas
        history = await walk(self._node, address, cursor.books_block, cursor.books_hash)
        if history is None:
            return {}
        block = min(position.final, policy.final(history.head))
        final = [each for each in history.transactions if each.block <= block]
        if block <= cursor.books_block or not all(each.is_final(policy) for each in final):
            return {}
        movements = sighting.movements = Movements(block, final[-1].hash if final else history.older)
        for each in final:
            if each.sender == address and each.hash not in live:
                paid = (coin.asset, each.recipient, each.value, each.payout_id) if each.success else ()
                transfer = ForeignTransfer(each.hash, 0, each.block, *paid)
                sighting.foreign.append(transfer._replace(costs={coin: -each.change_for(address)}))
            elif each.change_for(address) > 0:
                source = (each.hash, each.sender, each.memo, each.mined_at)
                movements.incoming.append(Incoming(each.hash, coin, each.value, each.block, *source))
        return {each.hash: each for each in history.transactions if each.hash in live}


async def require_consensus(node: Node) -> None:
    if await data(node, "isConsensusEstablished") is not True:
        raise NodeUnavailable("the node has no consensus")
