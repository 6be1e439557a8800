"""API keys. Only a digest is stored; a key has 256 random bits, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from vettai.db import Tx
from vettai.errors import Conflict, NotFound

Scope = Literal["read", "write", "admin"]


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


async def revoke_key(tx: Tx, name: str) -> None:
    if not await tx.execute("UPDATE api_keys SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL", name):
        raise NotFound("not_found", f"no key in use is named {name!r}")


async def list_keys(tx: Tx) -> list[ApiKey]:
    rows = await tx.fetch("SELECT name, scope, created_at, revoked_at FROM api_keys ORDER BY created_at")
    return list(map(ApiKey._make, rows))


async def find_keys(tx: Tx, digests: Sequence[bytes]) -> list[ApiKey | None]:
    query = """
        SELECT digest, name, scope, created_at, revoked_at FROM api_keys
        WHERE digest = ANY($1) AND revoked_at IS NULL
    """
    found = {row[0]: ApiKey._make(tuple(row)[1:]) for row in await tx.fetch(query, list(set(digests)))}
    return [found.get(each) for each in digests]
