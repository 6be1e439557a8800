"""JSON-RPC as the rails see it."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, Protocol, TypeVar

from vettai.errors import Unavailable

P = ParamSpec("P")
T = TypeVar("T")

Call = tuple[str, Sequence[Any]]


@dataclass(frozen=True)
class RpcError:
    """A node's error for one call. It picks the next action, and never proves anything about money."""

    code: int | None
    message: str
    data: str = ""

    @property
    def reverted(self) -> bool:
        """Ask this before any other test of the text, since a contract's reason can quote anything."""
        return self.code == 3 or "revert" in f"{self.message} {self.data}".lower()

    def __str__(self) -> str:
        return f"{self.message}: {self.data}"[:300] if self.data else self.message[:300]


class NodeUnavailable(Unavailable):
    def __init__(self, detail: str) -> None:
        super().__init__("node_unavailable", detail)


class Node(Protocol):
    async def batch(self, calls: Sequence[Call]) -> list[Any]:
        """A result or an `RpcError` for each call, in order. Raises `NodeUnavailable`."""


async def results(node: Node, calls: Sequence[Call]) -> list[Any]:
    """The result of each call. An error for any of them is `NodeUnavailable`."""
    answers = await node.batch(calls)
    for (method, _), answer in zip(calls, answers, strict=True):
        if isinstance(answer, RpcError):
            raise NodeUnavailable(f"{method}: {answer}")
    return answers


async def result(node: Node, method: str, *params: Any) -> Any:
    return (await results(node, [(method, params)]))[0]


def reads_answers(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """For code that picks a node's answers apart: one of the wrong shape is its outage, not our crash."""

    @wraps(function)
    async def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await function(*args, **kwargs)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise NodeUnavailable(f"the node's answer makes no sense: {error!r:.200}") from error

    return checked
