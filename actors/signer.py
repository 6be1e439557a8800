"""The signer: one for each wallet across all processes. It alone holds the key."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import trio

from actors.life import Life, Outage
from actors.mailbox import Mailbox
from actors.node import BOOT_CHECK_SECONDS
from actors.trouble import Trouble
from vettai.chains.keys import load_key
from vettai.chains.rail import Key, Rail
from vettai.chains.rpc import NodeUnavailable
from vettai.db import Database, DatabaseUnavailable
from vettai.errors import Refusal, leaves
from vettai.logs import log
from vettai.payouts.sending import Pace, Sender
from vettai.payouts.store import Stale
from vettai.payouts.wallets import Lease, LeaseLost, hold_lease, release_lease, take_lease

_RENEW_SECONDS = 1
_STANDBY_SECONDS = 0.4


@dataclass(frozen=True)
class Nudge:
    """From the watcher: the chain has moved, and these slots need their bytes again or a new attempt."""

    resend: list[int] = field(default_factory=list)
    replace: list[int] = field(default_factory=list)


async def run_signer(db: Database, new_rail: Callable[[], Rail], mailbox: Mailbox[Nudge], life: Life) -> None:
    rail, outage = new_rail(), Outage()
    key = await trio.to_thread.run_sync(load_key, rail.wallet)
    if life.booting:
        with trio.move_on_after(BOOT_CHECK_SECONDS), suppress(NodeUnavailable):
            await rail.verify()
    life.ready()
    while True:
        try:
            lease = await db.write(take_lease, rail.wallet.name, db.process_id)
            outage.end()
            if lease:
                await _lead(db, rail, key, lease, mailbox, life)
            await trio.sleep(_STANDBY_SECONDS)
            life.progress()
        except* LeaseLost:
            log.warning("lease.lost")
        except* DatabaseUnavailable as errors:
            # The last commit may or may not have happened. A new epoch reads what is stored, and resends it.
            await outage.wait(leaves(errors)[0])


async def _lead(db: Database, rail: Rail, key: Key, lease: Lease, mailbox: Mailbox[Nudge], life: Life) -> None:
    async def renew() -> None:
        while True:
            await trio.sleep(_RENEW_SECONDS)
            await db.write(hold_lease, lease)

    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(renew)
            await _sign(Sender(db, rail, key, lease), rail, Trouble(db, lease.wallet, "signer"), mailbox, life)
    finally:
        with trio.CancelScope(shield=True), suppress(DatabaseUnavailable):
            await db.write(release_lease, lease, seconds=2)


async def _sign(sender: Sender, rail: Rail, trouble: Trouble, mailbox: Mailbox[Nudge], life: Life) -> None:
    network = rail.wallet.network
    pace = Pace.AGAIN
    while True:
        nudges = await _wait(mailbox, pace, network.poll_seconds)
        pace = Pace.AGAIN
        try:
            await sender.check()
            if replace := sorted({number for nudge in nudges for number in nudge.replace}):
                await sender.replace(replace)
            await sender.resend(sorted({number for nudge in nudges for number in nudge.resend}))
            pace = await sender.send_next()
        except* Stale:
            pass  # Nothing was stored. The next round reads afresh.
        except* (NodeUnavailable, Refusal) as errors:
            await trouble.wait_out(errors.exceptions[0])
        else:
            await trouble.clear()
            life.progress()


async def _wait(mailbox: Mailbox[Nudge], pace: Pace, seconds: float) -> list[Nudge]:
    if pace is Pace.AGAIN:
        return await mailbox.take(0)
    deadline = trio.current_time() + seconds
    while True:
        nudges = await mailbox.take(max(deadline - trio.current_time(), 0))
        # New payouts are no reason to ask the node again while nothing more may be in flight.
        if nudges or pace is Pace.IDLE or trio.current_time() >= deadline:
            return nudges
