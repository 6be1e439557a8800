"""Requests that arrive together share one transaction."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import trio

from vettai.errors import Problem, Unavailable

Q = TypeVar("Q")
A = TypeVar("A")

_WAITING_MAX = 4096


@dataclass
class _Waiter(Generic[Q, A]):
    request: Q
    woken: trio.Event = field(default_factory=trio.Event)
    outcome: list[A | Exception] = field(default_factory=list)


class SharedCommit(Generic[Q, A]):
    """Runs the first request at once, and all that arrive meanwhile together in the next run.

    `run` gives one answer or `Problem` for each request. If it raises anything but `Unavailable`, each request is run
    again alone, so that a bad one fails no other. Once submitted, a request is not cancelled.
    """

    def __init__(
        self,
        run: Callable[[list[Q]], Awaitable[Sequence[A | Problem]]],
        *,
        weigh: Callable[[Q], int] = lambda _: 1,
        weight_max: int = 1000,
    ) -> None:
        self._run = run
        self._weigh = weigh
        self._weight_max = weight_max
        self._waiting: list[_Waiter[Q, A]] = []

    async def submit(self, request: Q) -> A:
        if len(self._waiting) >= _WAITING_MAX:
            raise Unavailable("busy", "too many requests are waiting; send the same request again")
        waiter = _Waiter[Q, A](request)
        self._waiting.append(waiter)
        with trio.CancelScope(shield=True):
            if self._waiting[0] is not waiter:
                await waiter.woken.wait()
            if not waiter.outcome:
                await self._run_next_group()
        if isinstance(outcome := waiter.outcome[0], Exception):
            raise outcome
        return outcome

    async def _run_next_group(self) -> None:
        group = self._next_group()
        try:
            await self._answer(group)
        finally:
            del self._waiting[: len(group)]
            # The next waiting caller is woken with no outcome, which tells it to run the next group.
            for waiter in group + self._waiting[:1]:
                waiter.woken.set()

    def _next_group(self) -> list[_Waiter[Q, A]]:
        weight = 0
        for index, waiter in enumerate(self._waiting):
            weight += self._weigh(waiter.request)
            if index and weight > self._weight_max:
                return self._waiting[:index]
        return self._waiting[:]

    async def _answer(self, group: list[_Waiter[Q, A]]) -> None:
        outcomes: Sequence[A | Exception]
        try:
            outcomes = await self._run([waiter.request for waiter in group])
        except Exception as error:
            if len(group) > 1 and not isinstance(error, Unavailable):
                for waiter in group:
                    await self._answer([waiter])
                return
            outcomes = [error] * len(group)
        for waiter, outcome in zip(group, outcomes, strict=True):
            waiter.outcome.append(outcome)


def answer_each(handle: Callable[[Q], A], requests: Sequence[Q]) -> list[A | Problem]:
    """Handle each request, and return its answer or its `Problem`. `handle` must change nothing before it raises."""
    outcomes: list[A | Problem] = []
    for request in requests:
        try:
            outcomes.append(handle(request))
        except Problem as refusal:
            outcomes.append(refusal)
    return outcomes
