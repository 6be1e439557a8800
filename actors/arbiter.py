"""The arbiter: one for each process. It closes games for the API and for the timed job."""

from contextlib import ExitStack

from actors.context import ActorContext
from actors.mailbox import Mailbox, NoReply, Request, ask
from vettai.db import Database
from vettai.errors import Unavailable
from vettai.games.closing import CLOSE_SECONDS_MAX, Close, close_or_flag
from vettai.logs import log

ArbiterMailbox = Mailbox[Request[Close, None]]


async def run_arbiter(db: Database, mailbox: ArbiterMailbox, context: ActorContext) -> None:
    context.ready()
    while True:
        context.progress()
        with ExitStack() as replies:
            requests = [replies.enter_context(request) for request in await mailbox.take(5)]
            for only_due in (False, True):
                await _close(db, [each for each in requests if each.question.only_due == only_due], only_due)
                context.beat()


async def _close(db: Database, requests: list[Request[Close, None]], only_due: bool) -> None:
    if not requests:
        return
    try:
        await close_or_flag(db, Close([game for each in requests for game in each.question.games], only_due))
    except Unavailable as error:
        # Callers get no answer, and so ask again.
        log.warning("actor.waiting", cause=str(error))
        return
    for request in requests:
        request.answer(None)


async def ask_arbiter(mailbox: ArbiterMailbox, close: Close) -> None:
    try:
        await ask(mailbox, close, CLOSE_SECONDS_MAX)
    except NoReply:
        raise Unavailable("closing", "the game may or may not have closed; send the same request again") from None
