"""What request handlers may use. No wallet key is among it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar, cast

from fastapi import Depends, FastAPI, Request, params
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


def provide(app: FastAPI, state: Sequence[object]) -> None:
    """Give an app, once, the objects that its routes ask for by type."""
    app.state.provided = {type(each): each for each in state}
    if len(app.state.provided) < len(state):
        raise ValueError("two of the objects for the routes have the same type")


def provided_to(request: Request, kind: type[T]) -> T:
    return cast(T, request.app.state.provided[kind])


def provided(kind: type) -> params.Depends:
    """Annotate a handler's parameter with this to be given the object of that type."""

    async def find(request: Request) -> object:
        return provided_to(request, kind)

    return cast(params.Depends, Depends(find))


ServicesDep = Annotated[Services, provided(Services)]
