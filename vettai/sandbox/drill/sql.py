"""The drill's own database connection. It uses no proxy and none of the service's code."""

import asyncio
from contextlib import suppress
from typing import Any

import asyncpg

OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
)


class Sql:
    """A blocking client for one thread. After an outage it connects again."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._loop = asyncio.SelectorEventLoop()  # trio-asyncio has taken over `new_event_loop`.
        self._connection: Any = None

    def __call__(self, query: str, *args: object) -> list[Any]:
        # The server may have restarted since the last query, which shows only now.
        with suppress(*OUTAGES):
            return self._loop.run_until_complete(self._fetch(query, args))
        return self._loop.run_until_complete(self._fetch(query, args))

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    async def _fetch(self, query: str, args: tuple[object, ...]) -> list[Any]:
        if self._connection is None or self._connection.is_closed():
            self._connection = await asyncpg.connect(self._url, server_settings={"jit": "off"})
        return list(await self._connection.fetch(query, *args))
