"""API keys. Only a digest is stored; a key has 256 random bits, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple, get_args

import trio

from vettai.db import Database, SharedCommit, Tx
from vettai.errors import Conflict, NotFound

Scope = Literal["read", "write", "admin"]

_TRUST_SECONDS = 0.5


class ApiKey(NamedTuple):
    name: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None

    def allows(self, scope: Scope) -> bool:
        return get_args(Scope).index(self.scope) >= get_args(Scope).index(scope)


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


async def create_key(tx: Tx, name: str, scope: Scope) -> str:
    secret = f"vettai_{secrets.token_urlsafe(32)}"
    query = "INSERT INTO api_keys (digest, name, scope) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
    if not await tx.execute(query, digest(secret), name, scope):
        raise Conflict("name_taken", f"a key named {name!r} exists; revoke it or choose another name")
    return secret


async def revoke_key(db: Database, name: str) -> None:
    """Once this returns, no process accepts the key."""
    query = "UPDATE api_keys SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL"
    if not await db.write(lambda tx: tx.execute(query, name)):
        raise NotFound("not_found", f"no key in use is named {name!r}")
    await trio.sleep(_TRUST_SECONDS)


async def list_keys(tx: Tx) -> list[ApiKey]:
    rows = await tx.fetch("SELECT name, scope, created_at, revoked_at FROM api_keys ORDER BY created_at")
    return list(map(ApiKey._make, rows))


class Keyring:
    """Finds keys, and trusts one that it found for a moment, so that a busy caller costs few lookups."""

    def __init__(self, db: Database) -> None:
        self._lookups = SharedCommit[bytes, ApiKey | None](lambda digests: db.read(_find_keys, digests))
        self._trusted: dict[bytes, tuple[ApiKey, float]] = {}

    async def find(self, secret: str) -> ApiKey | None:
        wanted, now = digest(secret), trio.current_time()
        if (known := self._trusted.get(wanted)) and now < known[1]:
            return known[0]
        if key := await self._lookups.submit(wanted):
            self._trusted[wanted] = key, now + _TRUST_SECONDS
        return key


async def _find_keys(tx: Tx, digests: Sequence[bytes]) -> list[ApiKey | None]:
    query = """
        SELECT digest, name, scope, created_at, revoked_at FROM api_keys
        WHERE digest = ANY($1) AND revoked_at IS NULL
    """
    found = {row[0]: ApiKey._make(tuple(row)[1:]) for row in await tx.fetch(query, list(set(digests)))}
    return [found.get(each) for each in digests]
