"""Runs transactions from Trio on asyncpg. Each runs whole on the asyncio side, and cannot be cancelled halfway."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from typing import TypeVar, TypeVarTuple

import asyncpg
import trio

from vettai.db.connection import CONNECT_SECONDS_MAX, Connection
from vettai.db.loop import Loop, open_loop
from vettai.db.transaction import Clock, Hook, Tx, no_override
from vettai.errors import Refusal, Unavailable
from vettai.logs import hide_credentials, log

T = TypeVar("T")
Args = TypeVarTuple("Args")

# Shorter than a wallet's lease, so that a frozen process holds no row by the time it is replaced.
IDLE_SECONDS_MAX = 3
TRANSACTION_SECONDS_MAX = 20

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

_WORTH_REPEATING = (asyncpg.DeadlockDetectedError, asyncpg.LockNotAvailableError, asyncpg.InvalidCachedStatementError)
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
    def __init__(self, loop: Loop, url: str, pool_size: int, clock: Clock, hooks: Sequence[Hook]) -> None:
        self.clock = clock
        self._hooks = hooks
        self.process_id = secrets.token_hex(8)
        self._loop = loop
        self._turns = trio.Semaphore(pool_size)
        self._connections: set[Connection] = set()
        self._idle: list[Connection] = []
        self._url = url
        self._closed = False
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
        try:
            with trio.CancelScope(relative_deadline=seconds, shield=True) as scope:
                async with self._turns:
                    connection = self._take_idle() or await self._connect()
                    scope.relative_deadline = seconds
                    try:
                        tx, result = await self._loop.run_aio_coroutine(self._run(connection, writes, work, seconds))
                    finally:
                        self._idle.append(connection)
            if scope.cancelled_caught:
                raise TimeoutError(f"no answer within {seconds} s")
        except _OUTAGES as error:
            raise DatabaseUnavailable(error) from None
        self.wake(*tx.topics)
        for level, event, fields in tx.logs:
            getattr(log, level)(event, **fields)
        return result

    def _take_idle(self) -> Connection | None:
        """The connection that was used last, whose caches are the warmest."""
        while self._idle:
            connection = self._idle.pop()
            if not connection.closed:
                return connection
            self._connections.remove(connection)
        return None

    async def _connect(self) -> Connection:
        if not self._closed:
            connection = await self._loop.run_aio_coroutine(Connection.open(self._url))
            self._connections.add(connection)
            if not self._closed:
                return connection
            connection.close()
        raise asyncpg.InterfaceError("the database is closed")

    def close(self) -> None:
        self._closed = True
        for connection in self._connections:
            connection.close()

    async def _run(
        self, connection: Connection, writes: bool, work: Callable[[Tx], Awaitable[T]], seconds: int
    ) -> tuple[Tx, T]:
        try:
            while True:
                with suppress(*_WORTH_REPEATING):
                    return await self._try_once(connection, writes, work, seconds)
                await connection.run_script(_END_FROZEN)
        except BaseException as error:
            # The deadline is among these. To cancel its query would be to wait for the server.
            if isinstance(error, _OUTAGES) or not connection.ready:
                connection.close()
            raise

    async def _try_once(
        self, connection: Connection, writes: bool, work: Callable[[Tx], Awaitable[T]], seconds: int
    ) -> tuple[Tx, T]:
        tx = Tx(connection, self.clock, self._hooks)
        await connection.begin((_BEGIN_WRITE if writes else _BEGIN_READ).format(seconds=seconds))
        try:
            result = await work(tx)
            await tx.append_events()
            await connection.run_script(self._commit(tx.topics) if writes else "COMMIT")
        except Exception:
            await connection.run_script("ROLLBACK")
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
            connection = await asyncpg.connect(self._url, statement_cache_size=0, timeout=CONNECT_SECONDS_MAX)
            try:
                closed = asyncio.Event()
                connection.add_termination_listener(lambda _: closed.set())
                await connection.add_listener("vettai", heard)
                await closed.wait()
            finally:
                connection.terminate()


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
    async with open_loop() as loop:
        with closing(Database(loop, url, pool_size, clock, hooks)) as db:
            yield db
