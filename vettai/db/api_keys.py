"""The stored API keys. A key is known here only by its digest."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from vettai.db.transaction import Tx

Scope = Literal["read", "write", "admin"]


class ApiKey(NamedTuple):
    name: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None

    def allows(self, scope: Scope) -> bool:
        return get_args(Scope).index(self.scope) >= get_args(Scope).index(scope)


_COLUMNS = ", ".join(ApiKey._fields)


async def add_key(tx: Tx, digest: bytes, name: str, scope: Scope) -> bool:
    """Store a key. Returns False, and stores nothing, if a key in use has this name."""
    query = "INSERT INTO api_keys (digest, name, scope) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
    return await tx.execute(query, digest, name, scope) == 1


async def mark_revoked(tx: Tx, name: str) -> bool:
    """Revoke the key in use that has this name. Returns False if there is none."""
    return await tx.execute("UPDATE api_keys SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL", name) == 1


async def list_keys(tx: Tx) -> list[ApiKey]:
    return list(map(ApiKey._make, await tx.fetch(f"SELECT {_COLUMNS} FROM api_keys ORDER BY created_at")))


async def find_keys(tx: Tx, digests: Sequence[bytes]) -> list[ApiKey | None]:
    """Return the key that has each digest, or None where it is unknown or revoked."""
    query = f"SELECT digest, {_COLUMNS} FROM api_keys WHERE digest = ANY($1) AND revoked_at IS NULL"
    found = {digest: ApiKey._make(key) for digest, *key in await tx.fetch(query, list(set(digests)))}
    return [found.get(digest) for digest in digests]
