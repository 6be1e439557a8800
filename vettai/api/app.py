"""Puts the routes together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from vettai.api import payouts, status
from vettai.api.limits import Limits
from vettai.api.problems import PROBLEM_SCHEMA, handle_errors
from vettai.api.services import Services

_ROUTERS = [*payouts.routers, *status.routers]


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = PROBLEM_SCHEMA
        document["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
        return document


def create_app(services: Services) -> FastAPI:
    app = _App(
        title="Vettai",
        version=version("vettai"),
        # FastAPI's own documentation pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.add_middleware(Limits)
    handle_errors(app)
    for router in _ROUTERS:
        app.include_router(router)
    return app
