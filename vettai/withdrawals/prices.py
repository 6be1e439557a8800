"""Dollar prices: fixed in the config, or read from a Chainlink feed. A stale one is no price."""

from typing import NamedTuple

from vettai.chains.evm import abi, reads
from vettai.chains.rpc import Node, Nodes, NodeUnavailable, ask_each
from vettai.config import Config
from vettai.db import Database, Tx, columns
from vettai.money import UNITS_MAX, format_amount
from vettai.settings.withdrawals import USD_DECIMALS, PriceSettings

_STORE = """
    INSERT INTO prices SELECT asset, usd, least(to_timestamp(at), now()) + make_interval(secs => seconds)
    FROM unnest($1::text[], $2::text[], $3::float8[], $4::float8[]) p (asset, usd, at, seconds) ORDER BY asset
    ON CONFLICT (asset) DO UPDATE SET usd = excluded.usd, fresh_until = excluded.fresh_until
"""
_LAST_SECOND = 2**33


class _Round(NamedTuple):
    id: int
    answer: int
    started_at: int
    updated_at: int


async def store_fixed_prices(tx: Tx, config: Config) -> None:
    """Copy the config's fixed prices to the table, where the journal reads them. One that is removed goes stale."""
    fixed = [(symbol, p.usd, _LAST_SECOND, p.max_age_seconds) for symbol, p in config.prices.items() if p.usd]
    await tx.execute(_STORE, *columns(fixed, 4))


async def refresh_feed(db: Database, nodes: Nodes, symbol: str, price: PriceSettings) -> None:
    usd, updated_at = await _read_feed(nodes[str(price.network)], str(price.feed))
    row = (symbol, format_amount(usd, USD_DECIMALS), min(updated_at, _LAST_SECOND), price.max_age_seconds)
    await db.write(lambda tx: tx.execute(_STORE, *columns([row], 4)))


async def _read_feed(node: Node, feed: str) -> tuple[int, int]:
    """Return the price in base units of USD, and the second at which the feed last set it."""
    questions = [reads.view_bytes(feed, abi.selector(signature)) for signature in ("decimals()", "latestRoundData()")]
    decimals, latest = await ask_each(node, questions)
    scale = abi.decode(int, ["uint8"], decimals)
    newest = abi.decode(_Round, ["uint80", "int256", "uint256", "uint256"], latest)
    if scale is None or newest is None:
        raise NodeUnavailable(f"{feed} does not answer as a price feed")
    if not 0 < (usd := newest.answer * 10**USD_DECIMALS // 10**scale) <= UNITS_MAX:
        raise NodeUnavailable(f"the feed {feed} gives no positive price")
    return usd, newest.updated_at
