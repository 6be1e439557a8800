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
class _Ticket(Generic[Q, A]):
    request: Q
    called: trio.Event = field(default_factory=trio.Event)
    outcome: list[A | Exception] = field(default_factory=list)


class SharedCommit(Generic[Q, A]):
    """The first caller runs at once. Those who come meanwhile go together, in one run, after it.

    `run` gives one answer or `Problem` for each request. If it raises anything but `Unavailable`, each
    request is run again alone, so that a bad one fails no other. Once submitted, a request is not cancelled.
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
        self._line: list[_Ticket[Q, A]] = []

    async def submit(self, request: Q) -> A:
        if len(self._line) >= _WAITING_MAX:
            raise Unavailable("busy", "too many requests are waiting; send the same request again")
        ticket = _Ticket[Q, A](request)
        self._line.append(ticket)
        with trio.CancelScope(shield=True):
            if self._line[0] is not ticket:
                await ticket.called.wait()
            if not ticket.outcome:
                await self._lead()
        if isinstance(outcome := ticket.outcome[0], Exception):
            raise outcome
        return outcome

    async def _lead(self) -> None:
        group = self._next_group()
        try:
            await self._answer(group)
        finally:
            del self._line[: len(group)]
            # The next in line has no outcome yet, and so takes the lead.
            for ticket in group + self._line[:1]:
                ticket.called.set()

    def _next_group(self) -> list[_Ticket[Q, A]]:
        weight = 0
        for index, ticket in enumerate(self._line):
            weight += self._weigh(ticket.request)
            if index and weight > self._weight_max:
                return self._line[:index]
        return self._line[:]

    async def _answer(self, group: list[_Ticket[Q, A]]) -> None:
        outcomes: Sequence[A | Exception]
        try:
            outcomes = await self._run([ticket.request for ticket in group])
        except Exception as error:
            if len(group) > 1 and not isinstance(error, Unavailable):
                for ticket in group:
                    await self._answer([ticket])
                return
            outcomes = [error] * len(group)
        for ticket, outcome in zip(group, outcomes, strict=True):
            ticket.outcome.append(outcome)
