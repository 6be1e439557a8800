"""The validators: they hear gossip, make blocks, and do what a test tells them to."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from nacl.signing import SigningKey

from vettai.chains.model import Signed
from vettai.chains.nimiq.wire import NETWORK_IDS, SUPPLY_LUNA, Transfer, address_of, signed_size
from vettai.sandbox.nimiq import htlc
from vettai.sandbox.nimiq.ledger import Included, Ledger
from vettai.sandbox.nimiq.policy import ACCOUNT_TYPES, BLOCKS_PER_BATCH, GENESIS_HEIGHTS
from vettai.sandbox.nimiq.pool import Pool, Rejected
from vettai.sandbox.nimiq.transaction import Transaction, canonical, decode, digest

_FAUCET = SigningKey(digest(b"faucet"))


@dataclass(frozen=True, slots=True)
class Record:
    hash: str
    sender: str
    recipient: str
    value: int
    fee: int
    memo: bytes
    block: int
    success: bool


def player_key(name: str) -> SigningKey:
    """The key of a made-up player. Anyone can derive it, so it must never hold real money."""
    return SigningKey(digest(f"player {name}".encode()))


def sign(key: SigningKey, transfer: Transfer) -> Signed:
    """Sign as a player's wallet would."""
    public_key = bytes(key.verify_key)
    return transfer.signed(public_key, key.sign(transfer.message(public_key)).signature)


class Network:
    """A whole chain in memory. Every method may be called from any thread.

    These may be set at any time, and hold for every node:

    - `min_fee_per_byte`: the floor of every pool, the validators' too.
    - `history_index`: without it, nodes cannot look up a hash or an address.
    - `consensus`: without it, nodes read no accounts and validate no transactions.
    - `censor`: transactions are accepted, and blocks stay empty.
    - `clock_offset_seconds`: added to the clock to stamp new blocks.
    """

    def __init__(self, chain: str, clock: Callable[[], float] = time.time) -> None:
        if chain not in NETWORK_IDS:
            raise ValueError(f"{chain} is not one of {', '.join(NETWORK_IDS)}")
        self.chain = chain
        self._clock = clock
        self.min_fee_per_byte: float = 0
        self.history_index = True
        self.consensus = True
        self.censor = False
        self.clock_offset_seconds: float = 0
        self.lock = threading.RLock()
        self.ledger = Ledger(GENESIS_HEIGHTS[chain], self._now_ms(), {_address(_FAUCET): SUPPLY_LUNA})
        self.stakes: dict[str, int] = {}
        self._htlc_owners: dict[str, SigningKey] = {}
        self._pool = Pool(self.ledger, NETWORK_IDS[chain])
        self._node_pools: list[Pool] = []
        self._block_seconds: float | None = None
        self._pace_changed = threading.Condition(self.lock)

    @property
    def head(self) -> int:
        with self.lock:
            return self.ledger.head

    @property
    def final(self) -> int:
        return self.ledger.last_macro(self.head)

    @property
    def block_seconds(self) -> float | None:
        """The pause between blocks. With `None`, only `mine`, `finalize` and `fund` make any."""
        return self._block_seconds

    @block_seconds.setter
    def block_seconds(self, seconds: float | None) -> None:
        if seconds is not None and not 0 < seconds <= threading.TIMEOUT_MAX:
            raise ValueError("the pause between blocks must be a positive number of seconds")
        with self.lock:
            self._block_seconds = seconds
            self._pace_changed.notify()

    def balance(self, address: str) -> int:
        with self.lock:
            return self.ledger.balance(canonical(address), self.head)

    def history(self, address: str) -> list[Record]:
        """Everything in a block that is from or to the address, oldest first."""
        with self.lock:
            return [_record(included) for included in self.ledger.history(canonical(address))]

    def set_stake(self, address: str, luna: int) -> None:
        """Takes effect at once, on replicas too. A stake of 0 removes the staker."""
        self.stakes[canonical(address)] = luna

    def set_account_type(self, address: str, kind: str) -> None:
        """Any type but `basic` makes later transfers to the address fail in their block."""
        if kind not in ACCOUNT_TYPES:
            raise ValueError(f"{kind} is not one of {', '.join(ACCOUNT_TYPES)}")
        self.ledger.account_types[canonical(address)] = kind

    def fund(self, address: str, luna: int) -> str:
        """Pay from the faucet, whatever the floor or the censor say, then `finalize`. Returns the hash."""
        with self.lock:
            tx_hash = self._grant(address, luna)
            self.finalize()
            return tx_hash

    def pay(self, key: SigningKey, to: str, luna: int, memo: bytes = b"") -> str:
        """Pool a transfer at the lowest fee and return its hash, or raise `Rejected`."""
        with self.lock:
            return self._submit(self._sign_anew(key, to, luna, self._fee(memo), memo))

    def pay_as(self, player: str, to: str, luna: int, memo: bytes = b"") -> str:
        """`pay` with the key of a made-up player, who first gets what they lack from the faucet."""
        key = player_key(player)
        with self.lock:
            lacking = luna + self._fee(memo) - self._pool.spendable(_address(key))
            if lacking > 0:
                self._grant(_address(key), lacking)
            return self.pay(key, to, luna, memo)

    def open_htlc(self, player: str, luna: int) -> str:
        """Mine a new HTLC of a made-up player, with money from the faucet. Returns its address."""
        key = player_key(player)
        with self.lock:
            self._grant(_address(key), luna)
            creation = htlc.creation(key, self._sign_anew(key, _address(_FAUCET), luna, 0, b""))
            self._mine_alone(creation)
            self._htlc_owners[creation.recipient] = key
            return creation.recipient

    def pay_from_htlc(self, contract: str, to: str, luna: int, memo: bytes = b"", *, proof: bytes | None = None) -> str:
        """`pay` from an HTLC, with no fee. It is pruned once empty. Any `proof` is taken in place of the real one."""
        with self.lock:
            owner = self._htlc_owners[contract]
            spending = partial(htlc.spending, owner, contract, proof=proof)
            return self._submit(self._sign_anew(owner, to, luna, 0, memo, spending))

    def gossip(self, transaction: Transaction) -> None:
        """Hand a transaction to the validators, who drop a bad one and tell nobody."""
        with self.lock:
            self._offer(transaction, [self._pool])

    def mine(self, blocks: int = 1) -> None:
        with self.lock:
            target = self.head + blocks
            while self.head < target and self._mine_from_pool():
                pass
            if self.head < target:
                self.ledger.add_empty_blocks(target - self.head, self._now_ms())

    def finalize(self) -> None:
        """Mine what is pooled, unless it is censored, and go on until the head is a macro block."""
        with self.lock:
            while self._mine_from_pool():
                pass
            self.mine((self.final - self.head) % BLOCKS_PER_BATCH)

    def revert(self, blocks: int, keep_transactions: bool = True) -> None:
        """Undo micro blocks, which lowers the head. Their transactions return to the pools, or are lost."""
        with self.lock:
            pools = [self._pool, *self._node_pools]
            undone = self.ledger.revert(blocks)
            for transaction in undone:
                if keep_transactions:
                    self._offer(transaction, pools)
                else:
                    for pool in pools:
                        pool.discard(transaction.hash)

    def drop_pool(self) -> None:
        """Make every node forget what waits, as a restart would."""
        with self.lock:
            for pool in (self._pool, *self._node_pools):
                pool.clear()

    def add_node_pool(self, lag_blocks: int = 0) -> Pool:
        """The pool of one more node. Validators never read it."""
        if lag_blocks < 0:
            raise ValueError("a node cannot be ahead of the chain")
        pool = Pool(self.ledger, NETWORK_IDS[self.chain], lag_blocks)
        with self.lock:
            self._node_pools.append(pool)
        return pool

    @contextmanager
    def node_pool(self, lag_blocks: int) -> Iterator[Pool]:
        """`add_node_pool`, for a node that stops at the end of the `with` block."""
        pool = self.add_node_pool(lag_blocks)
        try:
            yield pool
        finally:
            with self.lock:
                self._node_pools.remove(pool)

    @contextmanager
    def producing(self) -> Iterator[None]:
        """Make a block every `block_seconds`."""
        stop = threading.Event()
        thread = threading.Thread(target=self._produce, args=(stop,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            self.block_seconds = None
            thread.join()

    def _produce(self, stop: threading.Event) -> None:
        with self.lock:
            while not stop.is_set():
                interrupted = self._pace_changed.wait(self._block_seconds)
                # The pace can be turned off between the end of the wait and the return of the lock.
                if not interrupted and self._block_seconds is not None:
                    self.mine()

    def _mine_from_pool(self) -> bool:
        """Make one block if anything waits for one, and say whether it did."""
        body = [] if self.censor else self._pool.next_body()
        if body:
            self.ledger.add_block([] if self.ledger.is_macro(self.head + 1) else body, self._now_ms())
        return bool(body)

    def _grant(self, address: str, luna: int) -> str:
        if luna > self._pool.spendable(_address(_FAUCET)):
            raise ValueError("the faucet does not hold that much")
        transaction = self._sign_anew(_FAUCET, address, luna, 0, b"")
        self._mine_alone(transaction)
        return transaction.hash

    def _mine_alone(self, transaction: Transaction) -> None:
        if self.ledger.is_macro(self.head + 1):
            self.mine()
        self.ledger.add_block([transaction], self._now_ms())

    def _submit(self, transaction: Transaction) -> str:
        self._pool.admit(transaction, self.min_fee_per_byte)
        self._offer(transaction, self._node_pools)
        return transaction.hash

    def _sign_anew(
        self,
        key: SigningKey,
        to: str,
        luna: int,
        fee: int,
        memo: bytes,
        recast: Callable[[Transaction], Transaction] = lambda same: same,
    ) -> Transaction:
        # Equal transfers are one payment, so paying twice in one block takes two validity heights.
        for start in range(self.head, -1, -1):
            _, raw = sign(key, Transfer(to, luna, fee, start, NETWORK_IDS[self.chain], memo))
            transaction = recast(decode(raw))
            if not self._pool.get(transaction.hash) and not self.ledger.find(transaction.hash, self.head):
                return transaction
        raise Rejected("Transaction already in mempool")

    def _offer(self, transaction: Transaction, pools: list[Pool]) -> None:
        for pool in pools:
            with suppress(Rejected):
                pool.admit(transaction, self.min_fee_per_byte)

    def _fee(self, memo: bytes) -> int:
        return math.ceil(self.min_fee_per_byte * signed_size(memo))

    def _now_ms(self) -> int:
        return int((self._clock() + self.clock_offset_seconds) * 1000)


def _address(key: SigningKey) -> str:
    return address_of(bytes(key.verify_key))


def _record(included: Included) -> Record:
    tx = included.transaction
    return Record(tx.hash, tx.sender, tx.recipient, tx.value, tx.fee, tx.memo, included.block, included.success)
