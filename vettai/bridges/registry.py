"""The bridges that this program knows, and how a route through one is stored."""

from functools import lru_cache

import orjson

from vettai.bridges.protocol import Bridge
from vettai.bridges.socket import SocketBridge
from vettai.chains.evm.routes import Route

BRIDGES: dict[str, type[Bridge]] = {"socket": SocketBridge}

_DEFAULT_KIND = "socket"


def parse_bridge(table: object) -> Bridge:
    """Check a route's `bridge` table. Raises `ValueError`, as a pydantic validator does."""
    kind = table.get("kind", _DEFAULT_KIND) if isinstance(table, dict) else None
    if not isinstance(kind, str) or kind not in BRIDGES:
        raise ValueError(f"a table whose kind is {' or '.join(map(repr, BRIDGES))}")
    return BRIDGES[kind].model_validate(table)


def route_to_json(route: Route[Bridge]) -> str:
    return orjson.dumps(route.bridge.model_dump() | {"network": route.network, "chain_id": route.chain_id}).decode()


@lru_cache
def route_from_json(text: str) -> Route[Bridge]:
    fields = orjson.loads(text)
    return Route(fields.pop("network"), fields.pop("chain_id"), parse_bridge(fields))
