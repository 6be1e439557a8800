"""The state of webhook endpoints, and replay."""

from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request
from pydantic import Field
from pydantic.alias_generators import to_camel

from vettai.api.auth import authority, scoped_router
from vettai.api.schemas import Json, Reasoned, View
from vettai.api.services import Use
from vettai.config import Config
from vettai.errors import NotFound
from vettai.webhooks.endpoints import EndpointState, endpoint_states, replay

admin = scoped_router("admin", "webhooks")
routers = [admin]


class EndpointView(View):
    name: str
    host: str | None = Field(description="The rest of the URL may hold a credential, and is not shown")
    events: list[str]
    cursor: str = Field(description="Every event up to this one has been tried")
    behind: int = Field(description="At most this many events have not been tried yet")
    retrying: int
    given_up: int
    delivered: int
    delivered_at: datetime | None
    failing_since: datetime | None
    last_error: str | None


class EndpointsView(View):
    webhooks: list[EndpointView]


class ReplayRequest(Reasoned):
    after: str | None = Field(
        None, pattern=r"^[0-9]{1,18}$", description='Also send every event after this id again; "0" is all of them'
    )


@admin.get("/webhooks", response_model=EndpointsView)
async def list_webhooks(services: Use) -> Json:
    states = await services.db.read(endpoint_states, list(services.config.webhooks))
    return Json({"webhooks": [_view(services.config, state) for state in states]})


@admin.post("/webhooks/{name}/replay", response_model=EndpointView)
async def replay_webhook(name: str, body: ReplayRequest, request: Request, services: Use) -> Json:
    """Send at once every event that has failed, those given up on included."""
    if name not in services.config.webhooks:
        raise NotFound("not_found", "no webhook has this name")
    after = None if body.after is None else int(body.after)
    state = await services.db.write(replay, authority(request, body.reason), name, after)
    return Json(_view(services.config, state))


def _view(config: Config, state: EndpointState) -> dict[str, Any]:
    endpoint = config.webhooks[state.name]
    return {to_camel(field): value for field, value in state._asdict().items()} | {
        "cursor": str(state.cursor),
        "host": urlsplit(endpoint.url.get_secret_value()).hostname,
        "events": endpoint.events,
    }
