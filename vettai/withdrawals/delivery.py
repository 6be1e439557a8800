"""The delivery watcher's work: follow bridged withdrawals from `sent` until all of each has arrived."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from vettai.chains.evm.bridge_arrivals import Arrival, Awaited, Debt, Destination, surely_absent_block
from vettai.chains.rail import Facts, Position
from vettai.chains.rpc import Node
from vettai.db import Database, Tx
from vettai.settings.chains import EvmNetwork
from vettai.withdrawals import model, store
from vettai.withdrawals.model import Delivery, Withdrawal

_ROWS_PER_LOOK = 1000


class DeliveryWatch:
    def __init__(self, db: Database, network: EvmNetwork, node: Node) -> None:
        self._db = db
        self._chain_id = network.chain_id
        self._destination = Destination(network, node)
        self._after_seq = 0

    async def look(self) -> None:
        """The node is asked nothing while nothing is open."""
        awaited, partial = await self._db.read(self._load)
        if not (awaited or partial):
            self._after_seq = 0
            return
        # A long list is taken in turns, so that those which never arrive hide no other.
        self._after_seq = awaited[-1].payout.seq if len(awaited) == _ROWS_PER_LOOK else 0
        position = await self._destination.position()
        await self._save(await self._releases(position, partial))
        await self._save(await self._arrivals(position, awaited))

    async def _load(self, tx: Tx) -> tuple[list[Withdrawal], list[Withdrawal]]:
        watched = "WHERE w.watched AND w.chain_id = $1"
        sent = "AND w.delivered IS NULL AND p.status = 'paid' AND p.facts ? 'message_id'"
        turn = f"AND w.payout > $2 ORDER BY w.payout LIMIT {_ROWS_PER_LOOK}"
        partial = "AND w.pending > 0 ORDER BY w.arrival_block, w.arrival_index"
        return (
            await store.select(tx, f"{watched} {sent} {turn}", self._chain_id, self._after_seq),
            await store.select(tx, f"{watched} {partial}", self._chain_id),
        )

    async def _save(self, changes: Sequence[store.Change]) -> None:
        if changed := [(old, new) for old, new in changes if new != old.delivery]:
            await self._db.write(store.change, sorted(changed, key=lambda change: change[0].payout.seq))

    async def _arrivals(self, position: Position, withdrawals: Sequence[Withdrawal]) -> list[store.Change]:
        awaited = list(map(_awaited, withdrawals))
        executed = await self._destination.executed(position, awaited)
        found = await self._destination.arrivals(position, [a for a, ran in zip(awaited, executed, strict=True) if ran])
        changes = []
        for withdrawal, each, ran in zip(withdrawals, awaited, executed, strict=True):
            if each.message_id in found:
                changes.append((withdrawal, _arrived(withdrawal, found[each.message_id])))
            elif ran == 0 and position.final > each.absent_block:
                changes.append((withdrawal, withdrawal.delivery._replace(absent_block=position.final)))
        return changes

    async def _releases(self, position: Position, withdrawals: Sequence[Withdrawal]) -> list[store.Change]:
        pools = defaultdict[Debt, list[Withdrawal]](list)
        for each in withdrawals:
            # A lagging node's confirmed block can be older than the debt, and would show it as paid.
            if (each.delivery.arrival_block or 0) <= position.final:
                vault = cast(Facts, each.payout.route)["vault"]
                pools[Debt(vault, str(each.delivery.connector), each.payout.recipient)].append(each)
        changes = []
        for pool, owed in zip(pools.values(), await self._destination.owed(position, list(pools)), strict=True):
            if owed is not None:
                lefts = model.still_pending([each.delivery.pending for each in pool], owed)
                changes += [(each, _released(each.delivery, left)) for each, left in zip(pool, lefts, strict=True)]
        return changes


def _awaited(withdrawal: Withdrawal) -> Awaited:
    payout = withdrawal.payout
    route, facts = cast(Facts, payout.route), cast(Facts, payout.facts)
    absent_block = withdrawal.delivery.absent_block or surely_absent_block(facts["destination_block"])
    return Awaited(facts["message_id"], route["socket"], route["vault"], payout.recipient, absent_block)


def _arrived(withdrawal: Withdrawal, arrival: Arrival) -> Delivery:
    place = Delivery(False, withdrawal.delivery.absent_block, *arrival[:4])
    if arrival.connector is None:
        return place._replace(anomaly="its message ran, but the vault logged no payment to its recipient")
    total, expected = arrival.unlocked + arrival.pending, withdrawal.payout.amount
    anomaly = None if total == expected else f"the vault paid or owes {total} base units for it, not {expected}"
    return place._replace(
        watched=arrival.pending > 0, delivered=arrival.unlocked, pending=arrival.pending, anomaly=anomaly
    )


def _released(delivery: Delivery, left: int) -> Delivery:
    delivered = (delivery.delivered or 0) + delivery.pending - left
    return delivery._replace(watched=left > 0, delivered=delivered, pending=left)
