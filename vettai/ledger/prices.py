"""Reads dollar prices: fixed in the config, or stored from a feed. A stale one is no price."""

from vettai.config import Config
from vettai.db import Tx
from vettai.money import parse_amount
from vettai.settings.withdrawals import USD_DECIMALS


async def fresh_prices(tx: Tx, config: Config) -> dict[str, int]:
    """Read the dollar price of one whole unit of each asset. An asset with no fresh price is left out."""
    texts = {symbol: price.usd for symbol, price in config.prices.items() if price.usd}
    if feeds := [symbol for symbol in config.prices if symbol not in texts]:
        rows = await tx.fetch("SELECT asset, usd FROM fresh_usd_prices WHERE asset = ANY($1)", feeds)
        texts |= {row["asset"]: row["usd"] for row in rows}
    return {symbol: parse_amount(text, USD_DECIMALS) for symbol, text in texts.items()}
