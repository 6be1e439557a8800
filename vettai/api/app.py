"""Puts the routes together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from vettai.api import (
    books,
    checks,
    console,
    conversions,
    games,
    gas,
    metrics,
    operations,
    payouts,
    rewards,
    shop,
    signin,
    status,
    users,
    webhooks,
    withdrawals,
)
from vettai.api.limits import Limits
from vettai.api.problems import PROBLEM_SCHEMA, handle_errors
from vettai.api.services import Services

_FEATURES = (
    payouts,
    checks,
    status,
    operations,
    rewards,
    shop,
    users,
    games,
    signin,
    withdrawals,
    conversions,
    gas,
    webhooks,
    books,
    metrics,
    console,
)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = PROBLEM_SCHEMA
        document["components"]["securitySchemes"] = {
            name: {"type": "http", "scheme": "bearer"} for name in ("apiKey", "userToken")
        }
        return document


def create_app(services: Services) -> FastAPI:
    app = _App(
        title="Vettai",
        version=version("vettai"),
        # FastAPI's own documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # A request is recorded only by our own logs, which are scrubbed.
        telemetry={"tracing": False, "metrics": False, "logs": False, "operation_spans": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.add_middleware(Limits)
    handle_errors(app)
    for feature in _FEATURES:
        for router in feature.routers:
            app.include_router(router)
    return app
