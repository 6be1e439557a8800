"""The signer's work during one epoch: prepare, sign, commit, and only then broadcast."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import trio

from vettai.chains.rail import Draft, Funds, Key, Plan, Rail, Signed, Survey, Wait
from vettai.db import Database, Tx
from vettai.ledger.journal import owed_to_others
from vettai.logs import log
from vettai.payouts import foreign, queue, rules, slots, store, wallets
from vettai.payouts.model import Payout
from vettai.payouts.queue import Ceiling
from vettai.payouts.wallets import Lease, LeaseLost, WalletState

_PAYOUTS_PER_PASS_MAX = 2000
_RETRY_SECONDS = 2
_DEFER_SECONDS, _DEFER_SECONDS_MAX = 10, 300


class Pace(Enum):
    AGAIN = auto()
    """There may be more to sign at once."""
    IDLE = auto()
    FULL = auto()
    """Nothing more can be signed until a block takes some of what is in flight."""


class _Work(NamedTuple):
    state: WalletState
    room: slots.Room
    free_slots: range
    payouts: list[Payout]
    matches: list[foreign.Match]
    shortages: dict[str, str] | None
    """By asset. Unknown while a backlog is being worked off."""


class Sender:
    """If a commit's outcome is unknown, the caller drops this object and begins a new epoch."""

    def __init__(self, db: Database, rail: Rail, key: Key, lease: Lease) -> None:
        self._db = db
        self._rail = rail
        self._key = key
        self._lease = lease
        self._wallet = rail.wallet
        self._checked = False
        self._unsent = True
        self._committed: list[Signed] = []
        self._waits: dict[str, tuple[Wait, float]] = {}

    async def check(self) -> None:
        """A new epoch signs nothing until it has been checked against the chain."""
        if not self._checked:
            await self._rail.verify()
            cursor = (await self._db.read(self._state)).cursor
            if cursor is None:
                await self._db.write(wallets.open_books, self._lease, await self._rail.opening())
            else:
                nonce, hashes = await self._rail.spending_since(cursor)
                await self._db.write(foreign.check_key, self._wallet.name, nonce, hashes)
            self._checked = True

    async def resend(self, numbers: Sequence[int]) -> None:
        """Send these slots' stored bytes or, after a restart or a failed send, those of all that are unmined."""
        if numbers or self._unsent:
            attempts = await self._db.write(slots.stored_bytes, self._lease, None if self._unsent else numbers)
            if attempts:
                log.info("slots.resent", count=len(attempts), hash=attempts[0].hash)
            self._unsent = False
            await self._broadcast(attempts, again=True)

    async def replace(self, numbers: Sequence[int]) -> None:
        """Sign fee bumps and no-ops."""
        survey = await self._rail.survey()
        stuck = await self._db.read(slots.slots_numbered, self._wallet.name, numbers)
        room = await self._db.read(slots.room, self._wallet, survey)
        # A pause stops new payouts. A slot that is already signed must still be able to end.
        if signed := self._sign(self._rail.redraft(survey, stuck, room.funds)):
            await self._db.write(slots.record_replacements, self._lease, survey.block, stuck, signed)
            await self._broadcast([attempt for _, attempt in signed], again=False)

    async def send_next(self) -> Pace:
        """Broadcast the batch that the last call committed, while preparing and committing the next."""
        committed, self._committed = self._committed, []
        async with trio.open_nursery() as nursery:
            if committed:
                nursery.start_soon(partial(self._broadcast, committed, again=False))
                await trio.sleep(self._wallet.network.spacing_seconds)
            pace = await self._sign_next()
        return Pace.AGAIN if self._committed else pace

    async def _sign_next(self) -> Pace:
        state, queued = await self._db.read(self._peek)
        if state.paused and (matches := await self._db.read(foreign.find_all_matches, self._wallet.name)):
            await self._db.write(foreign.apply_matches, matches)
            return Pace.AGAIN
        if not queued:
            await self._report(state, {})
            return Pace.IDLE
        survey = await self._rail.survey()
        work = await self._db.read(self._gather, survey, self._current_waits())
        if survey.nonce is not None and survey.nonce > work.state.next_slot:
            await self._db.write(foreign.check_key, self._wallet.name, survey.nonce)
            return Pace.IDLE
        if work.matches:
            await self._db.write(foreign.apply_matches, work.matches)
            return Pace.AGAIN
        if not work.free_slots:
            return Pace.FULL
        plan = Plan()
        if work.payouts:
            plan = await self._rail.prepare(survey, work.payouts, work.room.funds, work.free_slots)
            await self._carry_out(plan, survey, work.payouts)
        if work.shortages is None:
            return Pace.AGAIN
        waits = {asset: wait.reason for asset, wait in self._current_waits().items()}
        await self._report(work.state, work.shortages | waits)
        return Pace.AGAIN if plan.drafts or plan.rejected or plan.deferred else Pace.IDLE

    async def _carry_out(self, plan: Plan, survey: Survey, payouts: Sequence[Payout]) -> None:
        self._waits |= {asset: (wait, trio.current_time() + _RETRY_SECONDS) for asset, wait in plan.waits.items()}
        if plan.rejected or plan.deferred:
            await self._db.write(self._set_aside, plan, payouts)
        if signed := self._sign(plan.drafts):
            await self._db.write(slots.record_slots, self._lease, survey.block, signed)
            self._committed = [attempt for _, attempt in signed]

    def _sign(self, drafts: Sequence[Draft]) -> list[slots.SignedDraft]:
        return [(draft, self._key.sign(draft.unsigned)) for draft in drafts]

    async def _broadcast(self, attempts: Sequence[Signed], *, again: bool) -> None:
        """Every caller has seen the commit of these bytes confirmed."""
        earlier, self._unsent = self._unsent, True
        complaints = await self._rail.broadcast(attempts, again=again) if attempts else {}
        if complaints:
            tx_hash, complaint = next(iter(complaints.items()))
            log.warning("send.refused", count=len(complaints), hash=tx_hash, complaint=complaint)
        if complaints and not again:
            await self._rail.broadcast([each for each in attempts if each.hash in complaints], again=True)
        self._unsent = earlier
        if attempts and not again:
            self._db.wake(f"watcher:{self._wallet.name}")

    async def _report(self, state: WalletState, waiting: dict[str, str]) -> None:
        if waiting != state.waiting:
            await self._db.write(wallets.set_waiting, self._lease, waiting)

    def _current_waits(self) -> dict[str, Wait]:
        return {asset: wait for asset, (wait, until) in self._waits.items() if until > trio.current_time()}

    async def _state(self, tx: Tx) -> WalletState:
        state = await wallets.wallet_state(tx, self._wallet.name)
        if state.epoch != self._lease.epoch:
            raise LeaseLost
        return state

    async def _peek(self, tx: Tx) -> tuple[WalletState, bool]:
        state = await self._state(tx)
        return state, await queue.any_queued(tx, state.name, _only_kind(state))

    async def _gather(self, tx: Tx, survey: Survey, waits: dict[str, Wait]) -> _Work:
        name, network = self._wallet.name, self._wallet.network
        state = await self._state(tx)
        if state.cursor:
            state.cursor.require_caught_up(survey.block)
        room = await slots.room(tx, self._wallet, survey)
        free = max(min(network.max_in_flight - room.in_flight, network.sign_batch_size), 0)
        owed, left = await owed_to_others(tx), room.funds.left
        ceilings = {a: Ceiling(left[held], left[held] - owed.get(a, 0)) for a, held in self._wallet.funds.items()}
        lowered = {a: Ceiling(*(min(most, wait.amount_min - 1) for most in ceilings[a])) for a, wait in waits.items()}
        limit = min(self._rail.capacity(free), _PAYOUTS_PER_PASS_MAX)
        due = await queue.oldest(tx, name, _only_kind(state), ceilings | lowered, limit)
        payouts = queue.within_house_funds(due, ceilings)
        shortages = await self._shortages(tx, room.funds, ceilings) if len(payouts) == len(due) < limit else None
        free_slots = range(state.next_slot, state.next_slot + free)
        return _Work(state, room, free_slots, payouts, await foreign.find_matches(tx, payouts), shortages)

    async def _shortages(self, tx: Tx, funds: Funds, ceilings: dict[str, Ceiling]) -> dict[str, str]:
        return {
            asset: funds.shortage(self._wallet.funds[asset])
            if above_all
            else f"insufficient funds: the rest of the wallet's {asset} is owed to users"
            for asset, above_all in (await queue.too_large(tx, self._wallet.name, ceilings)).items()
        }

    async def _set_aside(self, tx: Tx, plan: Plan, payouts: Sequence[Payout]) -> None:
        await wallets.hold_lease(tx, self._lease)
        rejected = [(p, rules.rejected(p, plan.rejected[p.id])) for p in payouts if p.id in plan.rejected]
        await store.change(tx, rejected, delay_seconds=_RETRY_SECONDS)
        deferred = [(p, p._replace(reason=plan.deferred[p.id])) for p in payouts if p.id in plan.deferred]
        if deferred:
            # The longer they have been stuck, the less of the signer's time they get.
            age = await tx.fetchval("SELECT now() - $1::timestamptz", max(payout.created_at for payout, _ in deferred))
            delay = min(max(age.total_seconds() / 4, _DEFER_SECONDS), _DEFER_SECONDS_MAX)
            await store.change(tx, deferred, delay_seconds=delay)


def _only_kind(state: WalletState) -> str | None:
    return queue.EVACUATION if state.paused else None
