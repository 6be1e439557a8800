"""The relay: wakes this process's actors when another process commits work for them."""

import trio

from actors.context import ActorContext
from vettai.db import Database


async def run_relay(db: Database, context: ActorContext) -> None:
    async with trio.open_nursery() as nursery:
        nursery.start_soon(db.relay_notifications)
        context.ready()
        while True:
            await trio.sleep(0.25)
            context.progress()
