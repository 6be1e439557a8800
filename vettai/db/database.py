"""Runs transactions from Trio on asyncpg. Each runs whole on the asyncio side, and cannot be cancelled halfway."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar, TypeVarTuple

import asyncpg
import orjson
import trio
import trio_asyncio

from vettai.db.transaction import Clock, Hook, Tx, no_override
from vettai.errors import Refusal, Unavailable
from vettai.logs import hide_credentials, log

T = TypeVar("T")
Args = TypeVarTuple("Args")

# Shorter than a wallet's lease, so that a frozen process holds no row by the time it is replaced.
IDLE_SECONDS_MAX = 3
TRANSACTION_SECONDS_MAX = 20
_CONNECT_SECONDS_MAX = 5

# Each setting is LOCAL, because a transaction pooler keeps no setting from one transaction to the next.
_SETTINGS = f"""
    SET LOCAL idle_in_transaction_session_timeout = '{IDLE_SECONDS_MAX}s';
    SET LOCAL statement_timeout = '{{seconds}}s';
    SET LOCAL lock_timeout = '500ms';
    SET LOCAL jit = off;
    SET LOCAL random_page_cost = 1.1;
"""
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}"
_BEGIN_WRITE = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') <> 'remote_apply';
"""
# A transaction that wrote nothing does not wait for the log to be flushed or replicated. This write
# makes it wait, so that whatever it read and is about to acknowledge is durable too.
_COMMIT_WRITE = "SELECT setval('commit_marker', 1); {notify} COMMIT"

# The idle timeout is not armed between the two round trips of one query, nor while a result is being sent.
# A process that freezes there would hold its locks for ever, so whoever waits for a lock ends it.
_END_FROZEN = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = 'vettai'
        AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
        AND query_start < clock_timestamp() - interval '{IDLE_SECONDS_MAX}s'
"""

_MISCONFIGURED = (
    asyncpg.ClientConfigurationError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.InsufficientPrivilegeError,
)
_OUTAGES = (
    *_MISCONFIGURED,
    OSError,
    asyncio.CancelledError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,
)


class DatabaseUnavailable(Unavailable):
    """The transaction may or may not have committed."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__("database_unavailable", "the database did not answer; send the same request again")
        self.cause = cause
        self.permanent = isinstance(cause, _MISCONFIGURED)


class Database:
    def __init__(
        self,
        loop: trio_asyncio.TrioEventLoop,
        pool: "asyncpg.Pool[asyncpg.Record]",
        url: str,
        clock: Clock,
        hooks: Sequence[Hook],
    ) -> None:
        self.clock = clock
        self._hooks = hooks
        self.process_id = secrets.token_hex(8)
        self._loop = loop
        self._pool = pool
        self._url = url
        self._subscribers: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)

    async def read(
        self, work: Callable[[Tx, *Args], Awaitable[T]], *args: *Args, seconds: int = TRANSACTION_SECONDS_MAX
    ) -> T:
        """Run `work(tx, *args)` on one snapshot."""
        return await self._run_shielded(False, lambda tx: work(tx, *args), seconds)

    async def write(
        self, work: Callable[[Tx, *Args], Awaitable[T]], *args: *Args, seconds: int = TRANSACTION_SECONDS_MAX
    ) -> T:
        """Run `work(tx, *args)` and commit durably. Any error but `DatabaseUnavailable` saved nothing."""
        return await self._run_shielded(True, lambda tx: work(tx, *args), seconds)

    def subscribe(self, topic: str, wake: Callable[[], None]) -> None:
        """Call `wake` after each commit that notifies `topic`. A notification can be lost, so subscribers also poll."""
        self._subscribers[topic].append(wake)

    async def _run_shielded(self, writes: bool, work: Callable[[Tx], Awaitable[T]], seconds: int) -> T:
        await trio.lowlevel.checkpoint_if_cancelled()
        with trio.CancelScope(shield=True):
            finished: tuple[Tx, T] = await self._loop.run_aio_coroutine(self._run(writes, work, seconds))
        tx, result = finished
        self.wake(*tx.topics)
        for level, event, fields in tx.logs:
            getattr(log, level)(event, **fields)
        return result

    async def _run(self, writes: bool, work: Callable[[Tx], Awaitable[T]], seconds: int) -> tuple[Tx, T]:
        loop = asyncio.get_running_loop()
        try:
            connection = await self._pool.acquire(timeout=seconds)
            # Cancelling a query would wait for the server, so the deadline closes the connection instead.
            deadline = loop.call_later(seconds, _disconnect, connection)
            try:
                while True:
                    with suppress(asyncpg.DeadlockDetectedError, asyncpg.LockNotAvailableError):
                        return await self._try_once(connection, writes, work, seconds)
                    await connection.execute(_END_FROZEN)
            except _OUTAGES:
                _disconnect(connection)
                if loop.time() >= deadline.when():
                    raise TimeoutError(f"no answer within {seconds} s") from None
                raise
            finally:
                deadline.cancel()
                await self._pool.release(connection)
        except _OUTAGES as error:
            raise DatabaseUnavailable(error) from None

    async def _try_once(
        self, connection: Any, writes: bool, work: Callable[[Tx], Awaitable[T]], seconds: int
    ) -> tuple[Tx, T]:
        tx = Tx(connection, self.clock, self._hooks)
        await connection.execute((_BEGIN_WRITE if writes else _BEGIN_READ).format(seconds=seconds))
        try:
            result = await work(tx)
            await tx.append_events()
            await connection.execute(self._commit(tx.topics) if writes else "COMMIT")
        except Exception:
            await connection.execute("ROLLBACK")
            raise
        return tx, result

    def _commit(self, topics: set[str]) -> str:
        payload = " ".join([self.process_id, *topics]).replace("'", "''")
        return _COMMIT_WRITE.format(notify=f"NOTIFY vettai, '{payload}';" if topics else "")

    def wake(self, *topics: str) -> None:
        """Wake subscribers in this process only, with no commit."""
        for topic in topics:
            for wake in self._subscribers.get(topic, ()):
                wake()

    async def relay_notifications(self) -> None:
        """Pass other processes' notifications on to this one's subscribers, for ever."""
        while True:
            await self._loop.run_aio_coroutine(self._listen())
            await trio.sleep(1)

    async def _listen(self) -> None:
        def heard(_connection: object, _pid: int, _channel: str, payload: object) -> None:
            sender, *topics = str(payload).split(" ")
            if sender != self.process_id:
                self.wake(*topics)

        with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError):
            connection = await asyncpg.connect(self._url, statement_cache_size=0, timeout=_CONNECT_SECONDS_MAX)
            try:
                closed = asyncio.Event()
                connection.add_termination_listener(lambda _: closed.set())
                await connection.add_listener("vettai", heard)
                await closed.wait()
            finally:
                connection.terminate()


def _disconnect(connection: Any) -> None:
    # The pool takes a connection back by itself when the server closes it.
    with suppress(asyncpg.InterfaceError):
        connection.terminate()


async def _set_codecs(connection: Any) -> None:
    # Every numeric column is a whole number of base units.
    await connection.set_type_codec("numeric", schema="pg_catalog", encoder=str, decoder=int)
    for name in ("json", "jsonb"):
        await connection.set_type_codec(
            name,
            schema="pg_catalog",
            encoder=lambda value: orjson.dumps(value).decode(),
            decoder=orjson.loads,
        )


async def _keep_session(_connection: Any) -> None:
    """No transaction leaves anything in its session, so the pool's usual reset is a wasted round trip."""


async def _create_pool(url: str, size: int) -> Any:
    return await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=size,
        timeout=_CONNECT_SECONDS_MAX,
        statement_cache_size=0,  # Named statements break behind a transaction pooler.
        # The pool would set a timer at each release, and trio-asyncio keeps a cancelled one until it is due.
        max_inactive_connection_lifetime=0,
        init=_set_codecs,
        reset=_keep_session,
        server_settings={"application_name": "vettai"},
    )


@asynccontextmanager
async def open_database(
    url: str, *, pool_size: int = 10, clock: Clock = no_override, hooks: Sequence[Hook] = ()
) -> AsyncIterator[Database]:
    """Open the asyncio loop and a pool that connects on demand.

    `hooks` are what `Tx.run_hooks` calls.
    """
    if not url.startswith(("postgresql://", "postgres://")):
        raise Refusal.mismatch("database.url", "a postgresql:// URL", "something else (not shown)")
    hide_credentials(url, in_path=False)
    async with trio_asyncio.open_loop() as loop:
        pool = await loop.run_aio_coroutine(_create_pool(url, pool_size))
        try:
            yield Database(loop, pool, url, clock, hooks)
        finally:
            pool.terminate()
