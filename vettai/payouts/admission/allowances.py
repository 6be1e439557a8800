"""What has been used of each allowance. The database gives it back when a payout is held, fails or is cancelled."""

from collections.abc import Sequence
from datetime import UTC, date

from vettai.config import Config
from vettai.db import Tx, columns
from vettai.db.locks import ALLOWANCE_LOCK
from vettai.payouts.admission.gates import Candidate, Usage, uses_allowance
from vettai.payouts.model import Payout

# A budget has one asset, so one lock for each asset puts all who could share a cap in a line, whatever
# day their clocks show.
_LOCK = f"SELECT {ALLOWANCE_LOCK} FROM (SELECT hashtext(unnest($1::text[])) ORDER BY 1) k (key)"
_TOTALS = """
    SELECT asset, NULL, used FROM outflows WHERE asset = ANY($1) AND day = $2
    UNION ALL SELECT asset, budget, used FROM budget_totals WHERE asset = ANY($1)
"""
# These two look up each key by itself, since the statistics never know how many rows today has.
_BY_RECIPIENT = """
    SELECT k.budget, k.recipient, used FROM unnest($2::text[], $3::text[]) k (budget, recipient), LATERAL (
        SELECT sum(amount) AS used FROM admissions
        WHERE day = $1 AND recipient = k.recipient COLLATE "C" AND budget = k.budget
    ) a WHERE used IS NOT NULL
"""
_BY_IP = """
    SELECT k.budget, k.ip_hash, paid FROM unnest($2::text[], $3::bytea[]) k (budget, ip_hash), LATERAL (
        SELECT array_agg(DISTINCT recipient) AS paid FROM admissions
        WHERE day = $1 AND ip_hash = k.ip_hash AND budget = k.budget
    ) a WHERE paid IS NOT NULL
"""
_RECORD = """
    INSERT INTO admissions (day, payout, asset, budget, recipient, ip_hash, amount)
    SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::text[], $5::text[], $6::bytea[], $7::numeric[])
"""


async def today(tx: Tx) -> date:
    return (await tx.now()).astimezone(UTC).date()


async def lock_usage(tx: Tx, config: Config, payouts: Sequence[Candidate]) -> Usage:
    """Read today's usage of the limits on these payouts. Nobody else can add to it until this transaction ends."""
    counted = [payout for payout in payouts if uses_allowance(config, payout)]
    if not counted:
        return Usage(date.min)
    assets = list({payout.asset for payout in counted})
    await tx.execute(_LOCK, assets)
    usage = await read_totals(tx, assets)
    claims = [(claim, config.caps[claim.budget]) for claim in counted if claim.budget in config.caps]
    if keys := {(claim.budget, claim.recipient) for claim, caps in claims if caps.per_recipient_daily is not None}:
        for budget, recipient, used in await tx.fetch(_BY_RECIPIENT, usage.day, *columns(keys, 2)):
            usage.by_recipient[budget, recipient] = used
    if ips := {(c.budget, c.ip_hash) for c, caps in claims if c.ip_hash and caps.recipients_per_ip_daily is not None}:
        for budget, ip_hash, paid in await tx.fetch(_BY_IP, usage.day, *columns(ips, 2)):
            usage.recipients_by_ip[budget, ip_hash] = set(paid)
    return usage


async def read_totals(tx: Tx, assets: Sequence[str]) -> Usage:
    """Today's outflow of these assets, and what their budgets have used."""
    usage = Usage(await today(tx))
    for asset, budget, used in await tx.fetch(_TOTALS, assets, usage.day):
        if budget is None:
            usage.outflow[asset] = used
        else:
            usage.by_budget[asset, budget] = used
    return usage


async def record(tx: Tx, config: Config, day: date, payouts: Sequence[Payout]) -> None:
    """Count those that were just queued against `day`, the one for which they passed the gates."""
    queued = (payout for payout in payouts if payout.status == "queued" and uses_allowance(config, payout))
    if rows := [(p.seq, p.asset, p.budget, p.recipient, p.ip_hash, p.amount) for p in queued]:
        await tx.execute(_RECORD, day, *columns(rows, 6))
