"""Which payouts a signer takes next."""

from collections.abc import Mapping

from vettai.db import Tx, columns
from vettai.payouts import store
from vettai.payouts.model import Payout

EVACUATION = "evacuation"
"""The one kind of payout that a paused wallet signs."""

# Each asset has its own walk of the index, so that one that cannot be paid hides no other.
_OLDEST = f"""
    SELECT p.* FROM unnest($2::text[], $3::numeric[]) a (symbol, amount_max), LATERAL (
        SELECT {store.COLUMNS} FROM payouts
        WHERE status = 'queued' AND wallet = $1 AND asset = a.symbol AND amount <= a.amount_max
            AND (not_before IS NULL OR not_before <= now()) AND ($5::text IS NULL OR kind = $5)
        ORDER BY wallet, asset, seq LIMIT $4
    ) p ORDER BY seq LIMIT $4
"""


async def any_queued(tx: Tx, wallet: str, kind: str | None) -> bool:
    query = """
        SELECT seq FROM payouts WHERE status = 'queued' AND wallet = $1 AND ($2::text IS NULL OR kind = $2)
        ORDER BY wallet, asset, seq LIMIT 1
    """
    return await tx.fetchval(query, wallet, kind) is not None


async def oldest(tx: Tx, wallet: str, kind: str | None, amounts_max: Mapping[str, int], limit: int) -> list[Payout]:
    """The oldest queued payouts that are due, and no larger than their asset's maximum."""
    payable = [(asset, amount) for asset, amount in amounts_max.items() if amount > 0]
    return list(map(Payout._make, await tx.fetch(_OLDEST, wallet, *columns(payable, 2), limit, kind)))


async def assets_over(tx: Tx, wallet: str, amounts_max: Mapping[str, int]) -> list[str]:
    """The assets that have a queued payout larger than their maximum."""
    query = """
        SELECT symbol FROM unnest($2::text[], $3::numeric[]) a (symbol, amount_max), LATERAL (
            SELECT FROM payouts
            WHERE status = 'queued' AND wallet = $1 AND asset = a.symbol AND amount > a.amount_max LIMIT 1
        ) p
    """
    return [row["symbol"] for row in await tx.fetch(query, wallet, *columns(amounts_max.items(), 2))]
