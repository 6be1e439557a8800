"""Sign-in nonces, and the tokens that they are exchanged for. Only a token's digest is stored."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from vettai.db import Tx
from vettai.errors import Unauthenticated
from vettai.ledger.accounts import canonical_user
from vettai.withdrawals.signin import SignedIn


class IssuedNonce(NamedTuple):
    nonce: str
    expires_at: datetime


async def issue_nonce(tx: Tx, seconds: float) -> IssuedNonce:
    nonce, expires_at = secrets.token_hex(16), await tx.now() + timedelta(seconds=seconds)
    await tx.execute("INSERT INTO signin_nonces VALUES ($1, $2)", nonce, expires_at)
    return IssuedNonce(nonce, expires_at)


async def redeem_nonce(tx: Tx, nonce: str, user: SignedIn, token_digest: bytes, expires_at: datetime) -> None:
    if not await tx.execute("DELETE FROM signin_nonces WHERE nonce = $1 AND expires_at > $2", nonce, await tx.now()):
        raise Unauthenticated("wrong_nonce", "the nonce is unknown, used or expired; ask for another")
    await tx.execute("INSERT INTO wallet_users VALUES ($1) ON CONFLICT DO NOTHING", canonical_user(user.address))
    query = "INSERT INTO user_tokens (digest, expires_at, address, contract_check) VALUES ($1, $2, $3, $4)"
    await tx.execute(query, token_digest, expires_at, user.address, user.contract_check)


async def find_users(tx: Tx, digests: Sequence[bytes]) -> list[SignedIn | None]:
    query = "SELECT digest, address, contract_check FROM user_tokens WHERE digest = ANY($1) AND expires_at > $2"
    found = {digest: SignedIn(*user) for digest, *user in await tx.fetch(query, list(set(digests)), await tx.now())}
    return [found.get(digest) for digest in digests]


async def revoke_token(tx: Tx, token_digest: bytes) -> None:
    await tx.execute("DELETE FROM user_tokens WHERE digest = $1", token_digest)


async def forget_expired(tx: Tx) -> None:
    await tx.execute("DELETE FROM signin_nonces WHERE expires_at <= $1", await tx.now())
    await tx.execute("DELETE FROM user_tokens WHERE expires_at <= $1", await tx.now())
