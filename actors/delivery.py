"""The delivery watcher: one for each network that a bridge leads to. It confirms that withdrawals arrived."""

from contextlib import suppress

import trio

from actors.life import Life, Outage
from vettai.chains.rpc import Node
from vettai.db import Database
from vettai.errors import Unavailable
from vettai.payouts.store import Stale
from vettai.settings.chains import EvmNetwork
from vettai.withdrawals.delivery import DeliveryWatch


async def run_delivery(db: Database, network: EvmNetwork, node: Node, life: Life) -> None:
    watch, outage = DeliveryWatch(db, network, node), Outage()
    life.ready()
    while True:
        try:
            with suppress(Stale):
                await watch.look()
            outage.end()
            life.progress()
        except Unavailable as error:
            await outage.wait(error)
        await trio.sleep(network.poll_seconds)
