"""The watcher's work: read the chain first and the database second, then write down what is proved."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import trio

from vettai.chains.rail import Cursor, Movements, Position, Rail, Sighting, Slot
from vettai.chains.rpc import NodeUnavailable
from vettai.db import Database, Tx
from vettai.db.alerts import set_alert
from vettai.ledger.receipts import Classifier
from vettai.payouts import foreign, settling, slots, wallets
from vettai.payouts.wallets import WalletState

T = TypeVar("T")

# Keeps each transaction, and so each wait behind it, short after a long downtime.
_ROWS_PER_COMMIT = 1000
_PAYOUTS_PER_EXTRA_LOOK = 20
_HASTE_MAX = 20
_BOOKS_FAILURES_TO_ALERT = 5


class Watch:
    def __init__(self, db: Database, rail: Rail, classify: Classifier, on_block: Callable[[], None]) -> None:
        """`on_block` is called as soon as the chain has moved, so that signing need not wait for settling."""
        self._on_block = on_block
        self._db = db
        self._rail = rail
        self._wallet = rail.wallet
        self._classify = classify
        self._again_at = 0.0
        self._unmined = self._books_failures = 0
        self._position: Position | None = None

    @property
    def pause_seconds(self) -> float:
        """The more payouts wait for a block, the less each pays for looking sooner."""
        haste = min(max(self._unmined / _PAYOUTS_PER_EXTRA_LOOK, 1), _HASTE_MAX)
        return self._wallet.network.poll_seconds / haste

    async def look(self) -> Sighting | None:
        """Settle what is final. There is nothing to see unless this process leads the wallet."""
        state, busy, self._unmined = await self._db.read(self._peek)
        if state.cursor is None or state.lease_holder != self._db.process_id:
            return None
        if (position := await self._rail.position(busy=busy)) is None:
            return None
        network = self._wallet.network
        if position != self._position:
            self._on_block()
        elif trio.current_time() < self._again_at:
            return None
        self._position = position
        self._again_at = trio.current_time() + min(network.poll_seconds, network.resend_seconds)
        state, cursor, live = await self._db.read(self._load, position)
        cursor.require_caught_up(position.head)
        if position.nonce is not None and position.nonce > state.next_slot and state.quarantine is None:
            await self._db.write(foreign.check_key, self._wallet.name, position.nonce)
        sighting = await self._rail.follow(position, cursor, state.next_slot, live)
        await self._save(cursor, sighting)
        if state.quarantine == wallets.QUARANTINE_UNMEASURED:
            if (until := await self._rail.horizon(state.quarantined_at, state.next_slot)) is not None:
                await self._db.write(wallets.set_quarantine, state.name, state.quarantine, until)
        elif state.quarantine is not None and cursor.books_block >= state.quarantine:
            await self._db.write(wallets.set_quarantine, state.name, state.quarantine, None)
        return sighting

    async def balance_books(self) -> None:
        """Book what came in, up to the final block of the last look."""
        if self._position is None or not self._rail.wants_books():
            return
        books = await self._db.read(settling.read_books, self._wallet, self._position.final)
        try:
            movements = books and await self._rail.explain(self._position, books)
        except NodeUnavailable as error:
            # The books need the state at a final block, which not every node keeps. Payouts do not.
            self._books_failures += 1
            if self._books_failures == _BOOKS_FAILURES_TO_ALERT:
                message = f"incoming money cannot be booked: {error}"
                await self._db.write(set_alert, "books_behind", self._wallet.name, message)
            return
        if books and movements:
            await self._book(books.cursor, movements)
            self._books_failures = 0

    async def _peek(self, tx: Tx) -> tuple[WalletState, bool, int]:
        name = self._wallet.name
        busy = await slots.first_live_slot(tx, name) is not None
        unmined = await slots.count_unmined(tx, name, _PAYOUTS_PER_EXTRA_LOOK * _HASTE_MAX) if busy else 0
        return await wallets.wallet_state(tx, name), busy, unmined

    async def _load(self, tx: Tx, position: Position) -> tuple[WalletState, Cursor, list[Slot]]:
        state = await wallets.wallet_state(tx, self._wallet.name)
        if state.cursor is None:
            raise RuntimeError("a wallet's cursor is never deleted")
        live = await slots.slots_to_watch(tx, self._wallet.name, position, state.cursor.books_block)
        return state, state.cursor, live

    async def _save(self, cursor: Cursor, sighting: Sighting) -> None:
        wallet = self._wallet
        if sighting.foreign:
            await self._db.write(settling.note_foreign, wallet, cursor, sighting.foreign, sighting.next_slot)
        if sighting.seen or sighting.doubts:
            await self._db.write(settling.note_progress, wallet, cursor, sighting)
        per_commit = max(_ROWS_PER_COMMIT // self._rail.capacity(1), 1)
        for fates in _chunks(sighting.fates, per_commit):
            await self._db.write(settling.settle, wallet, cursor, fates)
        if sighting.movements:
            await self._book(cursor, sighting.movements)

    async def _book(self, cursor: Cursor, movements: Movements) -> None:
        # A rail that compares balances needs all of its movements to commit with the cursor. One that
        # walks a history finds them again after a crash, so a backlog can go in parts.
        *parts, last = list(_chunks(movements.incoming, _ROWS_PER_COMMIT)) or [[]]
        if movements.hash is None:
            parts, last = [], movements.incoming
        for part in parts:
            await self._db.write(settling.receive, self._wallet, cursor, part, self._classify)
        await self._db.write(settling.close_books, self._wallet, cursor, movements, last, self._classify)


def _chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
