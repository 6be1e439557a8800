"""The watcher: one for each wallet. It settles our slots, books what comes in, and nudges the signer."""

from collections.abc import Callable
from contextlib import suppress
from typing import Never

from actors.life import Life, Outage
from actors.mailbox import Mailbox
from actors.signer import Nudge
from actors.trouble import Trouble
from vettai.chains.rail import Rail
from vettai.chains.rpc import NodeUnavailable
from vettai.db import Database, DatabaseUnavailable
from vettai.ledger.receipts import Classifier
from vettai.payouts.store import Stale
from vettai.payouts.watching import Watch


async def run_watcher(
    db: Database,
    new_rail: Callable[[], Rail],
    classify: Classifier,
    mailbox: Mailbox[Never],
    signer: Mailbox[Nudge],
    life: Life,
) -> None:
    rail = new_rail()
    watch = Watch(db, rail, classify, lambda: signer.tell(Nudge()))
    trouble, outage = Trouble(db, rail.wallet.name, "watcher"), Outage()
    life.ready()
    while True:
        try:
            if await _round(watch, trouble, signer):
                outage.end()
                life.progress()
                await mailbox.take(watch.pause_seconds)
        except DatabaseUnavailable as error:
            await outage.wait(error)


async def _round(watch: Watch, trouble: Trouble, signer: Mailbox[Nudge]) -> bool:
    try:
        with suppress(Stale):
            if sighting := await watch.look():
                await trouble.clear()
                if sighting.resend or sighting.replace or sighting.seen:
                    signer.tell(Nudge(sighting.resend, sighting.replace))
            await watch.balance_books()
    except NodeUnavailable as error:
        await trouble.wait_out(error)
        return False
    return True
