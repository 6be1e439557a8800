"""Signing in with a wallet, and the guard of the routes that take a user's token."""

import ipaddress
import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, cast

from fastapi import APIRouter, Request
from pydantic import Field, StringConstraints
from typing_extensions import TypedDict

from vettai.api.auth import bearer_token, guarded_router
from vettai.api.keys import digest
from vettai.api.problems import PROBLEM_RESPONSES
from vettai.api.rates import CallCounter
from vettai.api.schemas import Body, Json
from vettai.api.services import Services, ServicesDep, provided_to
from vettai.db import SharedCommit, Tx
from vettai.errors import NotFound, TooMany, Unauthenticated
from vettai.ledger.accounts import canonical_user
from vettai.receipts import late_matching
from vettai.settings.withdrawals import SigninSettings
from vettai.withdrawals import signin, tokens
from vettai.withdrawals.signin import SignedIn

_UNCACHED = {"cache-control": "no-store"}


class SigninState:
    def __init__(self, services: Services) -> None:
        self.find_user = SharedCommit[bytes, SignedIn | None](
            lambda batch: services.db.read(tokens.find_users, batch)
        ).submit
        self.user_calls = CallCounter(period_seconds=60)
        self.signin_calls = CallCounter(period_seconds=60)


def user_router(tag: str) -> APIRouter:
    """Routes for a signed-in user."""
    return guarded_router(_require_user, {"userToken": []}, tag)


def signed_in(request: Request) -> SignedIn:
    return cast(SignedIn, request.state.user)


async def _require_user(request: Request) -> None:
    services, state = provided_to(request, Services), provided_to(request, SigninState)
    request.state.user = await state.find_user(digest(bearer_token(request)))
    if request.state.user is None:
        raise Unauthenticated("unauthenticated", "this call needs a user's token that has not expired; sign in")
    # Calls are counted by user, not by token, since anyone can get a new token by signing in again.
    calls = state.user_calls.count(signed_in(request).address, _seconds(services))
    if (settings := services.config.signin) and calls > settings.user_requests_per_minute:
        raise TooMany("too_many_requests", f"a user may make {settings.user_requests_per_minute} calls a minute")


anyone, users = APIRouter(prefix="/v1", tags=["sign-in"], responses=PROBLEM_RESPONSES), user_router("sign-in")
routers = [anyone, users]


class SigninRequest(Body):
    message: Annotated[str, StringConstraints(max_length=1024)] = Field(description="In the form of EIP-4361")
    signature: Annotated[str, StringConstraints(max_length=16_384, pattern=r"^(0x)?([0-9a-fA-F]{2})*$")]


class NonceView(TypedDict):
    nonce: str
    domain: str
    expiresAt: datetime


class TokenView(TypedDict):
    token: str
    user: str
    expiresAt: datetime


class SignedOutView(TypedDict):
    status: str


@anyone.get("/auth/nonce", response_model=NonceView)
async def get_nonce(request: Request, services: ServicesDep) -> Json[NonceView]:
    """A nonce for one sign-in."""
    settings = _admit(request, services)
    issued = await services.db.write(tokens.issue_nonce, settings.nonce_seconds)
    return Json({"nonce": issued.nonce, "domain": settings.domain, "expiresAt": issued.expires_at}, headers=_UNCACHED)


@anyone.post("/auth/siwe", response_model=TokenView)
async def sign_in(body: SigninRequest, request: Request, services: ServicesDep) -> Json[TokenView]:
    """Exchange a signed message for a token that reaches that one user's withdrawals."""
    settings = _admit(request, services)
    message = signin.parse_message(body.message)
    now = await services.db.read(Tx.now)
    signin.check_message(message, settings.domain, now)
    signature = bytes.fromhex(body.signature.removeprefix("0x"))
    user = await signin.check_signature(services.config, services.nodes, message, signature)
    token, expires_at = f"vettai_user_{secrets.token_urlsafe(32)}", now + timedelta(seconds=settings.token_seconds)
    if message.expires_at and message.expires_at < expires_at:
        expires_at = message.expires_at
    await services.db.write(late_matching.sign_in, services.config, message.nonce, user, digest(token), expires_at)
    return Json({"token": token, "user": canonical_user(user.address), "expiresAt": expires_at}, headers=_UNCACHED)


@users.post("/auth/signout", response_model=SignedOutView)
async def sign_out(request: Request, services: ServicesDep) -> Json[SignedOutView]:
    """End the token that makes this call."""
    await services.db.write(tokens.revoke_token, digest(bearer_token(request)))
    return Json({"status": "signed_out"})


def _admit(request: Request, services: Services) -> SigninSettings:
    if (settings := services.config.signin) is None:
        raise NotFound("signin_off", "sign-in is off: the config has no signin.domain")
    client, now = _client(request, settings.client_ip_header), _seconds(services)
    if provided_to(request, SigninState).signin_calls.count(client, now) > settings.requests_per_minute:
        raise TooMany("too_many_signins", "too many sign-in calls from this address; wait a minute")
    return settings


def _seconds(services: Services) -> float:
    """The time for counting calls. Each process counts its own, so its own clock will do."""
    return (services.db.clock() or datetime.now(UTC)).timestamp()


def _client(request: Request, header: str | None) -> str:
    # A proxy appends the address that it saw. Whatever comes before that is the client's own claim.
    forwarded = ",".join(request.headers.getlist(header)).rpartition(",")[2].strip() if header else ""
    try:
        address = ipaddress.ip_address(forwarded or (request.client.host if request.client else ""))
    except ValueError:
        return "unknown"
    if address.version == 4:
        return str(address)
    # One subscriber has a whole /64.
    return str(address.ipv4_mapped or address.packed[:8].hex())
