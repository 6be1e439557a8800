"""The relay: wakes this process's actors when another process commits work for them."""

import trio

from actors.life import Life
from vettai.db import Database


async def run_relay(db: Database, life: Life) -> None:
    async with trio.open_nursery() as nursery:
        nursery.start_soon(db.relay_rings)
        life.ready()
        while True:
            await trio.sleep(0.25)
            life.progress()
