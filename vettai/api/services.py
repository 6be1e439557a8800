"""What request handlers may use. No wallet key is among it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar, cast

from fastapi import Depends, Request, params
from starlette.types import ASGIApp, Receive, Scope, Send
from typing_extensions import TypedDict

from vettai.chains.rpc import Nodes
from vettai.config import Config
from vettai.db import Database

T = TypeVar("T")

ActorState = Literal["starting", "running", "restarting", "stopped"]


class ActorView(TypedDict):
    name: str
    state: ActorState
    restarts: int
    working: bool
    mailbox: int
    lastError: str | None


@dataclass(frozen=True)
class Services:
    config: Config
    db: Database
    nodes: Nodes
    actors: Callable[[], list[ActorView]]


def provide(app: ASGIApp, state: Sequence[object]) -> ASGIApp:
    """Wrap an app so that each request carries the objects that its routes ask for by type."""
    by_type = {type(each): each for each in state}
    if len(by_type) < len(state):
        raise ValueError("two of the objects for the routes have the same type")

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        scope["vettai.provided"] = by_type
        await app(scope, receive, send)

    return serve


def provided_to(request: Request, kind: type[T]) -> T:
    return cast(T, request.scope["vettai.provided"][kind])


def provided(kind: type) -> params.Depends:
    """Annotate a handler's parameter with this to be given the object of that type."""

    async def find(request: Request) -> object:
        return provided_to(request, kind)

    return cast(params.Depends, Depends(find))


ServicesDep = Annotated[Services, provided(Services)]
