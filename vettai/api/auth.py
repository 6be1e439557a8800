"""Routers whose every route needs a credential. It is checked before the body is read."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, cast

import trio
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from vettai.api.keys import ApiKey, Keyring, Scope
from vettai.api.problems import PROBLEM_RESPONSES
from vettai.api.rates import Visits
from vettai.api.services import Services, services_of
from vettai.db.audit import Authority
from vettai.errors import Forbidden, TooMany, Unauthenticated


def guarded_router(guard: Callable[[Request], Awaitable[None]], scheme: dict[str, list[str]], tag: str) -> APIRouter:
    class GuardedRoute(APIRoute):
        def __init__(self, *args: Any, openapi_extra: dict[str, Any] | None = None, **kwargs: Any) -> None:
            super().__init__(*args, openapi_extra={"security": [scheme]} | (openapi_extra or {}), **kwargs)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                await guard(request)
                return await handle(request)

            return guarded

    return APIRouter(prefix="/v1", tags=[tag], route_class=GuardedRoute, responses=PROBLEM_RESPONSES)


def scoped_router(scope: Scope, tag: str) -> APIRouter:
    """Routes for API keys of this scope or a wider one."""
    return guarded_router(partial(require_scope, scope), {"apiKey": [scope]}, tag)


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Unauthenticated("unauthenticated", "send the header Authorization: Bearer KEY")
    return token.strip()


async def require_scope(scope: Scope, request: Request) -> None:
    services = services_of(request)
    key = await services.one(_keyring).find(bearer_token(request))
    if key is None:
        raise Unauthenticated("unauthenticated", "the API key is unknown or revoked")
    if services.one(_visits).count(key.name, trio.current_time()) > (most := services.config.http.requests_per_second):
        raise TooMany("too_many_requests", f"a key may make {most} calls a second")
    if not key.allows(scope):
        raise Forbidden("forbidden", f"this call needs the scope {scope}, and the key has {key.scope}")
    request.state.api_key = key


def authority(request: Request, reason: str) -> Authority:
    """Who makes this admin call, and why."""
    return Authority(cast(ApiKey, request.state.api_key).name, reason)


def _keyring(services: Services) -> Keyring:
    return Keyring(services.db)


def _visits(_services: Services) -> Visits:
    return Visits(1)
