"""Bugs to plant in the service's processes. Each is a mistake that a payout service could really make."""

from contextlib import suppress

from actors import signer
from vettai.chains.evm import reads
from vettai.chains.nimiq import follow
from vettai.chains.nimiq.history import NotInBlock
from vettai.chains.nimiq.rail import NimiqRail
from vettai.chains.rail import Fate, Outcome, Verdict
from vettai.chains.rpc import NodeUnavailable
from vettai.ledger.journal import Reserve, free_reserves
from vettai.payouts import slots, store
from vettai.payouts.sending import Sender


def broadcast_before_commit():
    """The signer sends its signed bytes to the node first, and stores them afterwards."""

    async def carry_out(self, plan, survey, _payouts):
        if signed := self._sign(plan.drafts):
            await self._broadcast([attempt for _, attempt in signed], again=False)
            await self._db.write(slots.record_slots, self._lease, survey.block, signed)

    Sender._carry_out = carry_out


def _rebuild_when(is_dead):
    """Make the Nimiq watcher call a slot expired, with no proof, whenever `is_dead` says so."""
    judge = follow.Follower._judge

    def hasty(self, policy, slot, answer, absent_until, sighting):
        if is_dead(slot, answer, self._looked_at_head):
            verdicts = {slot.payments[0].id: Verdict(Outcome.EXPIRED, "the chain does not know it")}
            sighting.fates.append(Fate(slot.number, None, slot.attempts[0].block, 0, verdicts))
        else:
            judge(self, policy, slot, answer, absent_until, sighting)

    follow.Follower._judge = hasty


def timeout_read_as_unknown():
    """The watcher carries on when the node does not answer, and takes silence for "no such transaction"."""
    look_up, position, timed_out, last = follow.look_up, NimiqRail.position, object(), []

    async def guessed(self, *, busy):
        try:
            last[:] = [await position(self, busy=busy)]
        except NodeUnavailable:
            if not last:
                raise
            last[0] = last[0]._replace(head=last[0].head + 1)
        return last[0]

    async def forgiving(node, hashes):
        try:
            return await look_up(node, hashes)
        except NodeUnavailable:
            return dict.fromkeys(hashes, timed_out)

    async def unasked(_node):
        pass

    follow.look_up, follow.require_consensus, NimiqRail.position = forgiving, unasked, guessed
    _rebuild_when(lambda _slot, answer, _head: answer is timed_out)


def rebuild_after_15_minutes():
    """A Nimiq transaction that is in no block after 900 blocks is taken for dead, though it is valid for 7,200."""
    _rebuild_when(lambda slot, answer, head: answer is NotInBlock.UNKNOWN and head > slot.attempts[0].block + 900)


def no_fencing():
    """A signer that has lost its lease still writes: every lease has the same epoch, and no write checks its reads."""
    take_lease, record_slots, change = signer.take_lease, slots.record_slots, store.change

    async def take_epoch_one(tx, name, process_id):
        if lease := await take_lease(tx, name, process_id):
            await tx.execute("UPDATE wallets SET epoch = 1 WHERE name = $1", name)
            return lease._replace(epoch=1)
        return None

    async def record_in_next_free_slots(tx, lease, block, signed):
        first = await tx.fetchval("SELECT next_slot FROM wallets WHERE name = $1 FOR UPDATE", lease.wallet)
        await record_slots(tx, lease, block, [(d._replace(slot=first + n), s) for n, (d, s) in enumerate(signed)])

    async def ignore_conflicts(*args, **options):
        with suppress(store.Stale):
            await change(*args, **options)

    signer.take_lease, slots.record_slots, store.change = take_epoch_one, record_in_next_free_slots, ignore_conflicts


def paid_before_final():
    """The newest EVM block is taken for final."""

    async def the_head(_node, _network, head):
        return head

    reads.read_final = the_head


def reserve_freed_on_review():
    """A payout that comes under review gives its reserve back to the user."""
    change = store.change

    async def freeing(tx, changes, **options):
        await change(tx, changes, **options)
        flagged = (new for old, new in changes if new.needs_review and not old.needs_review and new.reserve)
        await free_reserves(tx, (Reserve(payout.debit, payout.asset, payout.amount) for payout in flagged))

    store.change = freeing
