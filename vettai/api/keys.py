"""API keys. Only a digest is stored; a key has 256 random bits, so a fast hash is enough."""

import hashlib
import secrets

import trio

from vettai.db import Database, SharedCommit, Tx
from vettai.db.api_keys import ApiKey, Scope, add_key, find_keys, mark_revoked
from vettai.errors import Conflict, NotFound

_CACHE_SECONDS = 0.5


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


async def create_key(tx: Tx, name: str, scope: Scope) -> str:
    secret = f"vettai_{secrets.token_urlsafe(32)}"
    if not await add_key(tx, digest(secret), name, scope):
        raise Conflict("name_taken", f"a key named {name!r} exists; revoke it or choose another name")
    return secret


async def revoke_key(db: Database, name: str) -> None:
    """Revoke a key, and wait out the cache. Once this returns, no process accepts it."""
    if not await db.write(mark_revoked, name):
        raise NotFound("not_found", f"no key in use is named {name!r}")
    await trio.sleep(_CACHE_SECONDS)


class Keyring:
    """Looks keys up, and caches each that it finds for half a second, so that a busy caller costs few queries."""

    def __init__(self, db: Database) -> None:
        self._lookups = SharedCommit[bytes, ApiKey | None](lambda digests: db.read(find_keys, digests))
        self._cached: dict[bytes, tuple[ApiKey, float]] = {}

    async def find(self, secret: str) -> ApiKey | None:
        wanted, now = digest(secret), trio.current_time()
        if (known := self._cached.get(wanted)) and now < known[1]:
            return known[0]
        if key := await self._lookups.submit(wanted):
            self._cached[wanted] = key, now + _CACHE_SECONDS
        return key
