"""Users' registered addresses, and the top-ups that any address has had."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from vettai.db import Row, Tx
from vettai.db.audit import Authority, audit
from vettai.db.pages import next_cursor
from vettai.errors import Conflict, NotFound
from vettai.gas.rules import History
from vettai.settings.gas import GasNetwork

_HISTORIES = """
    SELECT recipient, count(*), count(*) FILTER (WHERE created_at > now() - interval '24 hours'),
        coalesce(max(block) FILTER (WHERE status = 'paid'), 0), bool_or(in_flight), bool_or(stops)
    FROM top_ups WHERE chain = $1 AND recipient = ANY($2) GROUP BY recipient
"""


async def register(tx: Tx, station: GasNetwork, address: str, user: str) -> bool:
    """Whether it is new. Raises `Conflict` if it is another user's."""
    query = """
        INSERT INTO gas_addresses (chain, address, user_id) VALUES ($1, $2, $3)
        ON CONFLICT (chain, address) DO UPDATE SET user_id = gas_addresses.user_id RETURNING user_id, xmax = 0
    """
    [(owner, created)] = await tx.fetch(query, station.chain, address, user)
    if owner != user:
        raise Conflict("address_taken", f"{address} is registered to another user")
    return bool(created)


async def unregister(tx: Tx, station: GasNetwork, address: str) -> str:
    """Whose it was. Its history stays, so that registering it again resets no limit."""
    query = "DELETE FROM gas_addresses WHERE chain = $1 AND address = $2 RETURNING user_id"
    if (user := await tx.fetchval(query, station.chain, address)) is None:
        raise NotFound("not_found", "this address is not registered")
    return str(user)


async def registered(tx: Tx, station: GasNetwork, after_seq: int, limit: int) -> list[Row]:
    query = "SELECT seq, address, user_id FROM gas_addresses WHERE chain = $1 AND seq > $2 ORDER BY seq LIMIT $3"
    return await tx.fetch(query, station.chain, after_seq, limit)


async def histories(tx: Tx, station: GasNetwork, addresses: Sequence[str]) -> dict[str, History]:
    rows = await tx.fetch(_HISTORIES, station.chain, addresses)
    return defaultdict(History, {address: History(*rest) for address, *rest in rows})


async def resume(tx: Tx, authority: Authority, station: GasNetwork, address: str) -> list[str]:
    """Let top-ups go to an address again, and return the ids of those that had stopped them."""
    query = """
        WITH stops AS (SELECT seq, id FROM top_ups WHERE chain = $1 AND recipient = $2 AND stops),
            pardons AS (INSERT INTO gas_pardons SELECT seq FROM stops ON CONFLICT DO NOTHING)
        SELECT id FROM stops ORDER BY seq
    """
    pardoned = [row["id"] for row in await tx.fetch(query, station.chain, address)]
    if not pardoned:
        raise Conflict("not_stopped", "no failed or cancelled top-up stops this address")
    await audit(tx, authority, "gas.resume", f"gas:{address}", network=station.network)
    return pardoned


def view(station: GasNetwork, address: str, user: str) -> dict[str, Any]:
    return {"network": station.network, "address": address, "user": user}


async def page(tx: Tx, station: GasNetwork, after_seq: int, limit: int) -> dict[str, Any]:
    rows = await registered(tx, station, after_seq, limit + 1)
    found = await histories(tx, station, [row["address"] for row in rows])
    shown = [
        view(station, address, user)
        | {"topUps": found[address].made, "inFlight": found[address].in_flight, "stopped": found[address].stopped}
        for _, address, user in rows[:limit]
    ]
    return {"addresses": shown, "nextCursor": next_cursor(rows, limit, lambda each: each["seq"])}
