"""Users' registered addresses, and the top-ups that any address has had."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from typing_extensions import TypedDict

from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.db.pages import next_cursor
from vettai.errors import Conflict, NotFound
from vettai.gas.rules import PastTopUps
from vettai.settings.gas import GasNetwork

_PAST_TOP_UPS = """
    SELECT recipient, count(*), count(*) FILTER (WHERE created_at > now() - interval '24 hours'),
        coalesce(max(block) FILTER (WHERE status = 'paid'), 0), bool_or(in_flight), bool_or(stops)
    FROM top_ups WHERE chain = $1 AND recipient = ANY($2) GROUP BY recipient
"""


class GasAddressView(TypedDict):
    network: str
    address: str
    user: str


class GasAddressStateView(GasAddressView):
    topUps: int
    inFlight: bool
    stopped: bool


class GasAddressesView(TypedDict):
    addresses: list[GasAddressStateView]
    nextCursor: str | None


class RegisteredAddress(NamedTuple):
    seq: int
    address: str
    user: str


async def register(tx: Tx, network: GasNetwork, address: str, user: str) -> bool:
    """Register an address, and return whether it is new. Raises `Conflict` if it is another user's."""
    query = """
        INSERT INTO gas_addresses (chain, address, user_id) VALUES ($1, $2, $3)
        ON CONFLICT (chain, address) DO UPDATE SET user_id = gas_addresses.user_id RETURNING user_id, xmax = 0
    """
    [(owner, created)] = await tx.fetch(query, network.chain, address, user)
    if owner != user:
        raise Conflict("address_taken", f"{address} is registered to another user")
    return bool(created)


async def unregister(tx: Tx, network: GasNetwork, address: str) -> str:
    """Remove an address, and return its user. Its past top-ups stay, so registering it again resets no limit."""
    query = "DELETE FROM gas_addresses WHERE chain = $1 AND address = $2 RETURNING user_id"
    if (user := await tx.fetchval(query, network.chain, address)) is None:
        raise NotFound("not_found", "this address is not registered")
    return str(user)


async def registered(tx: Tx, network: GasNetwork, after_seq: int, limit: int) -> list[RegisteredAddress]:
    query = "SELECT seq, address, user_id FROM gas_addresses WHERE chain = $1 AND seq > $2 ORDER BY seq LIMIT $3"
    return list(map(RegisteredAddress._make, await tx.fetch(query, network.chain, after_seq, limit)))


async def past_top_ups(tx: Tx, network: GasNetwork, addresses: Sequence[str]) -> dict[str, PastTopUps]:
    rows = await tx.fetch(_PAST_TOP_UPS, network.chain, addresses)
    return defaultdict(PastTopUps, {address: PastTopUps(*rest) for address, *rest in rows})


async def resume(tx: Tx, authority: Authority, network: GasNetwork, address: str) -> list[str]:
    """Let top-ups go to an address again, and return the ids of those that had stopped them."""
    query = """
        WITH stops AS (SELECT seq, id FROM top_ups WHERE chain = $1 AND recipient = $2 AND stops),
            inserted AS (INSERT INTO gas_pardons SELECT seq FROM stops ON CONFLICT DO NOTHING)
        SELECT id FROM stops ORDER BY seq
    """
    cleared = [row["id"] for row in await tx.fetch(query, network.chain, address)]
    if not cleared:
        raise Conflict("not_stopped", "no failed or cancelled top-up stops this address")
    await audit(tx, authority, "gas.resume", f"gas:{address}", network=network.name)
    return cleared


def view(network: GasNetwork, address: str, user: str) -> GasAddressView:
    return {"network": network.name, "address": address, "user": user}


async def page(tx: Tx, network: GasNetwork, after_seq: int, limit: int) -> GasAddressesView:
    found = await registered(tx, network, after_seq, limit + 1)
    past = await past_top_ups(tx, network, [each.address for each in found])
    return {
        "addresses": [_state_view(network, each, past[each.address]) for each in found[:limit]],
        "nextCursor": next_cursor(found, limit, lambda each: each.seq),
    }


def _state_view(network: GasNetwork, each: RegisteredAddress, past: PastTopUps) -> GasAddressStateView:
    return {
        **view(network, each.address, each.user),
        "topUps": past.total,
        "inFlight": past.in_flight,
        "stopped": past.stopped,
    }
