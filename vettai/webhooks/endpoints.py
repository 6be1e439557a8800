"""What an operator sees of each endpoint, and can do about it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field
from typing_extensions import TypedDict

from vettai.db import Tx
from vettai.db.alerts import replace_alerts
from vettai.db.audit import Authority, audit
from vettai.settings.webhooks import Endpoint
from vettai.webhooks.rounds import enrol

_STATES = """
    SELECT name, cursor, greatest((SELECT max(id) FROM event_feed) - cursor, 0), retrying, given_up, delivered,
        delivered_at, failing_since, last_error
    FROM webhook_endpoints, LATERAL (
        SELECT count(due_at) AS retrying, count(*) - count(due_at) AS given_up
        FROM webhook_retries WHERE endpoint = name
    ) counts
    WHERE name = ANY($1) ORDER BY name
"""
# Raising `round` stops a round under way from being recorded, which would move the cursor forward again.
_REWIND = """
    UPDATE webhook_endpoints SET
        cursor = least(cursor, $2), round = round + 1, lease_until = '-infinity', failures = 0,
        resting_until = '-infinity'
    WHERE name = $1 RETURNING cursor
"""


class EndpointState(NamedTuple):
    name: str
    cursor: int
    behind: int
    retrying: int
    given_up: int
    delivered: int
    delivered_at: datetime | None
    failing_since: datetime | None
    last_error: str | None


class EndpointView(TypedDict):
    name: str
    host: Annotated[str | None, Field(description="The rest of the URL may hold a credential, and is not shown")]
    events: list[str]
    cursor: Annotated[str, Field(description="Every event up to this one has been tried")]
    behind: Annotated[int, Field(description="At most this many events have not been tried yet")]
    retrying: int
    givenUp: int
    delivered: int
    deliveredAt: datetime | None
    failingSince: datetime | None
    lastError: str | None


def view(endpoint: Endpoint, state: EndpointState) -> EndpointView:
    return {
        "name": state.name,
        "cursor": str(state.cursor),
        "behind": state.behind,
        "retrying": state.retrying,
        "givenUp": state.given_up,
        "delivered": state.delivered,
        "deliveredAt": state.delivered_at,
        "failingSince": state.failing_since,
        "lastError": state.last_error,
        "host": urlsplit(endpoint.url.get_secret_value()).hostname,
        "events": endpoint.events,
    }


async def endpoint_states(tx: Tx, names: Sequence[str]) -> list[EndpointState]:
    return list(map(EndpointState._make, await tx.fetch(_STATES, names)))


async def replay(tx: Tx, authority: Authority, name: str, after: int | None) -> EndpointState:
    """Send at once whatever has failed, and, if `after` is given, every event after that one."""
    await enrol(tx, [name])
    cursor = await tx.fetchval(_REWIND, name, after)
    await tx.execute("DELETE FROM webhook_retries WHERE endpoint = $1 AND event > $2", name, cursor)
    await tx.execute("UPDATE webhook_retries SET due_at = now(), since = now(), tries = 0 WHERE endpoint = $1", name)
    await audit(tx, authority, "webhook.replay", f"webhook:{name}", after=None if after is None else str(after))
    tx.notify("events")
    return (await endpoint_states(tx, [name]))[0]


async def refresh_webhook_alerts(tx: Tx, endpoints: Mapping[str, Endpoint]) -> None:
    now = await tx.fetchval("SELECT now()")
    states = await endpoint_states(tx, list(endpoints))
    failing = {
        state.name: f"no delivery has succeeded since {since:%Y-%m-%d %H:%M %Z}: {state.last_error}"
        for state in states
        if (since := state.failing_since) and (now - since).total_seconds() > endpoints[state.name].alert_after_seconds
    }
    await replace_alerts(tx, "webhook_failing", failing)
    undelivered = {
        state.name: f"{state.given_up} events are no longer retried; run `vettai webhooks replay {state.name}`"
        for state in states
        if state.given_up
    }
    await replace_alerts(tx, "webhook_undelivered", undelivered)
