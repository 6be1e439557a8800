"""The limits on withdrawals: a bridge's capacity, an asset's daily outflow, and each user's daily limits."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from vettai.chains.evm.routes import BridgeQuote
from vettai.config import Config
from vettai.db import Tx
from vettai.errors import Conflict
from vettai.money import format_amount
from vettai.payouts.admission.allowances import today
from vettai.settings.withdrawals import USD_DECIMALS
from vettai.withdrawals.store import NewWithdrawal

# A withdrawal that is in a block is left out, since the bridge's own figures already count it.
_UNMINED = """
    SELECT asset, destination_chain_id, sum(amount) FROM payout_summaries
    WHERE kind = 'withdrawal' AND status IN ('held', 'queued', 'sending') AND destination_chain_id IS NOT NULL
        AND seen_block IS NULL
    GROUP BY 1, 2
"""
# A failed withdrawal adds to the count, as it may have cost gas, but not to the amounts.
_USED = """
    SELECT w.user_id, asset, count(*), coalesce(sum(usd) FILTER (WHERE owed), 0),
        coalesce(sum(amount) FILTER (WHERE owed), 0)
    FROM withdrawals w, LATERAL (
        SELECT asset, amount, status NOT IN ('failed', 'cancelled') AS owed FROM payout_summaries
        WHERE seq = w.payout LIMIT 1
    ) p
    WHERE w.user_id = ANY($1) AND day = $2 AND conversion_id IS NULL GROUP BY 1, 2
"""


async def unmined(tx: Tx) -> Counter[tuple[str, int]]:
    """Sum, by asset and destination chain, the bridged withdrawals that are accepted and not yet in a block."""
    return Counter({(asset, chain_id): amount for asset, chain_id, amount in await tx.fetch(_UNMINED)})


def require_bridge_capacity(config: Config, symbol: str, quote: BridgeQuote, promised: int, amount: int) -> int:
    """Return how much more a bridge takes after `promised`. Raises `Conflict` if that is less than `amount`."""
    for name, capacity in (("limit", quote.limit), ("liquidity", quote.liquidity)):
        if promised + amount > capacity:
            most = _shown(config, symbol, max(capacity - promised, 0))
            raise Conflict(f"bridge_{name}", f"the bridge's {name} allows only {most} just now")
    return min(quote.limit, quote.liquidity) - promised


def require_within_outflow(config: Config, symbol: str, amount: int) -> int | None:
    """Return the asset's daily outflow limit, or None if it has none.

    Raises `Conflict` if `amount` is over it, since such a payout would be held for ever.
    """
    most = _daily_outflow(config, symbol)
    if most is not None and amount > most:
        raise Conflict("above_maximum", f"a withdrawal may be at most {_shown(config, symbol, most)}")
    return most


@dataclass
class DailyUsage:
    """What users have withdrawn today."""

    counts: Counter[str | None] = field(default_factory=Counter)
    usd: Counter[str | None] = field(default_factory=Counter)
    amounts: Counter[tuple[str | None, str]] = field(default_factory=Counter)
    """By user and asset."""

    @classmethod
    async def read(cls, tx: Tx, users: Collection[str | None]) -> "DailyUsage":
        usage = cls()
        for row in await tx.fetch(_USED, list(users), await today(tx)):
            usage.add(*row)
        return usage

    def add(self, user: str | None, symbol: str, count: int, usd: int, amount: int) -> None:
        self.counts[user] += count
        self.usd[user] += usd
        self.amounts[user, symbol] += amount

    def check(self, config: Config, request: NewWithdrawal) -> None:
        user, symbol, settings = request.payout.user_id, request.payout.asset, config.withdrawals
        if self.counts[user] >= settings.user_daily_count:
            raise _over_daily_limit(f"make {settings.user_daily_count} withdrawals")
        if self.usd[user] + request.usd > config.user_daily_usd:
            raise _over_daily_limit(f"withdraw {format_amount(config.user_daily_usd, USD_DECIMALS)} USD")
        # A user's first withdrawal of the day may be of any size. Later ones are held to a share of the outflow, or a
        # user could use it all up by depositing and withdrawing the same money.
        if (outflow := _daily_outflow(config, symbol)) is not None and self.amounts[user, symbol]:
            share = outflow * settings.user_outflow_percent // 100
            if self.amounts[user, symbol] + request.payout.amount > share:
                raise _over_daily_limit(f"take {_shown(config, symbol, share)} in several withdrawals")


def _over_daily_limit(allowed: str) -> Conflict:
    return Conflict("daily_limit", f"a user may {allowed} in one UTC day")


def _daily_outflow(config: Config, symbol: str) -> int | None:
    return config.limits[symbol].daily_outflow if symbol in config.limits else None


def _shown(config: Config, symbol: str, amount: int) -> str:
    return f"{format_amount(amount, config.assets[symbol].decimals)} {symbol}"
