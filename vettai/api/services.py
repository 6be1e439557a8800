"""What request handlers may use. No key is among it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Request

from vettai.chains.rpc import Node
from vettai.config import Config
from vettai.db import Database

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    config: Config
    db: Database
    nodes: Mapping[str, Node]
    actors: Callable[[], list[dict[str, Any]]]
    _made: dict[object, object] = field(default_factory=dict)

    def one(self, make: "Callable[[Services], T]") -> T:
        """The process's one result of `make`: a feature's shared commit, cache or rate limit."""
        if make not in self._made:
            self._made[make] = make(self)
        return cast(T, self._made[make])

    def provide(self, make: "Callable[[Services], T]", made: T) -> None:
        """Have `one(make)` give this, which is how a handler reaches an actor that it may not import."""
        self._made[make] = made


def services_of(request: Request) -> Services:
    return cast(Services, request.app.state.services)


async def _dependency(request: Request) -> Services:
    return services_of(request)


Use = Annotated[Services, Depends(_dependency)]
