"""The state of webhook endpoints, and replay."""

from fastapi import Request
from pydantic import Field
from typing_extensions import TypedDict

from vettai.api.auth import authority, scoped_router
from vettai.api.schemas import Json, Reasoned
from vettai.api.services import ServicesDep
from vettai.errors import NotFound
from vettai.webhooks.endpoints import EndpointView, endpoint_states, replay, view

admin = scoped_router("admin", "webhooks")
routers = [admin]


class EndpointsView(TypedDict):
    webhooks: list[EndpointView]


class ReplayRequest(Reasoned):
    after: str | None = Field(
        None, pattern=r"^[0-9]{1,18}$", description='Also send every event after this id again; "0" is all of them'
    )


@admin.get("/webhooks", response_model=EndpointsView)
async def list_webhooks(services: ServicesDep) -> Json[EndpointsView]:
    states = await services.db.read(endpoint_states, list(services.config.webhooks))
    return Json({"webhooks": [view(services.config.webhooks[state.name], state) for state in states]})


@admin.post("/webhooks/{name}/replay", response_model=EndpointView)
async def replay_webhook(name: str, body: ReplayRequest, request: Request, services: ServicesDep) -> Json[EndpointView]:
    """Send at once every event that has failed, those given up on included."""
    if name not in services.config.webhooks:
        raise NotFound("not_found", "no webhook has this name")
    after = None if body.after is None else int(body.after)
    state = await services.db.write(replay, authority(request, body.reason), name, after)
    return Json(view(services.config.webhooks[state.name], state))
