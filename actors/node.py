"""The node actor: one for each network, and the only one that speaks to its URLs."""

from collections.abc import Sequence

import trio

from actors.context import ActorContext
from actors.mailbox import Mailbox, NoReply, Request, ask
from vettai.chains.rpc import Call, Node, NodeUnavailable
from vettai.chains.settings import Network
from vettai.chains.transport import Transport, http_client

NodeRequest = Request[Sequence[Call], list[object] | NodeUnavailable]
NodeMailbox = Mailbox[NodeRequest]

BOOT_CHECK_SECONDS = 3
_REPLY_SECONDS = 45
_REQUESTS_AT_ONCE = 16


async def run_node(name: str, network: Network, mailbox: NodeMailbox, context: ActorContext) -> None:
    async with http_client() as client:
        transport = Transport(name, network, client)
        if context.booting:
            await transport.verify_all(BOOT_CHECK_SECONDS)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(transport.pass_over_laggards)
            await serve_requests(transport, mailbox, context)


async def serve_requests(node: Node, mailbox: NodeMailbox, context: ActorContext) -> None:
    """Answer the mailbox from `node`, which is the transport or a fake."""
    turns = trio.Semaphore(_REQUESTS_AT_ONCE)

    async def handle(request: NodeRequest) -> None:
        with request:
            async with turns:
                try:
                    if not request.abandoned:
                        request.answer(await node.batch(request.question))
                except NodeUnavailable as error:
                    request.answer(error)
        context.progress()

    context.ready()
    async with trio.open_nursery() as nursery:
        while True:
            requests = await mailbox.take(0.5)
            for request in requests:
                nursery.start_soon(handle, request)
            if not requests:
                context.progress()


class NodeClient:
    """How the other actors reach a node actor."""

    def __init__(self, mailbox: NodeMailbox, network: Network) -> None:
        self._mailbox = mailbox
        # No more than can be answered well within the deadline, even at a provider's pace.
        paced = (network.rpc_calls_per_second or float("inf")) * 5
        self._calls_max = max(int(min(network.rpc_batch_size * 10, paced)), 1)

    async def batch(self, calls: Sequence[Call]) -> list[object]:
        answers: list[object] = []
        for start in range(0, len(calls), self._calls_max):
            try:
                some = await ask(self._mailbox, calls[start : start + self._calls_max], _REPLY_SECONDS)
            except NoReply:
                raise NodeUnavailable("the node actor did not answer") from None
            if isinstance(some, NodeUnavailable):
                raise some
            answers += some
        return answers
