"""Pins what each asset means, so that an edit of the config cannot change amounts already stored."""

from vettai.chains.settings import unlisted_coin
from vettai.config import Config
from vettai.db import Tx
from vettai.errors import Refusal
from vettai.ledger.accounts import RENAMING
from vettai.ledger.journal import Entry, post

_IN_USE = """
    SELECT EXISTS (SELECT FROM balances WHERE asset = $1)
        OR EXISTS (SELECT FROM payout_summaries WHERE asset = $1 AND status <> 'cancelled')
"""


async def register_assets(tx: Tx, config: Config) -> None:
    wanted: dict[str, tuple[int, str | None, str | None]] = {
        wallet.coin: (wallet.network.coin_decimals, wallet.network.identity, None) for wallet in config.wallets.values()
    }
    for symbol, asset in config.assets.items():
        chain = config.wallets[asset.wallet].network.identity if asset.wallet else None
        wanted[symbol] = (asset.decimals, chain, asset.token)
    rows = await tx.fetch("SELECT symbol, decimals, chain, token FROM assets")
    stored = {row["symbol"]: tuple(row)[1:] for row in rows}
    for symbol, meaning in wanted.items():
        if stored.get(symbol) != meaning:
            if symbol in stored and await tx.fetchval(_IN_USE, symbol):
                raise _changed(symbol, stored[symbol], meaning)
            await tx.execute("DELETE FROM assets WHERE symbol = $1", symbol)
            await tx.execute("INSERT INTO assets VALUES ($1, $2, $3, $4)", symbol, *meaning)
    await _rename_coins(tx, config)


def _changed(symbol: str, stored: tuple[object, ...], wanted: tuple[object, ...]) -> Refusal:
    keys = zip(("decimals", "wallet", "token"), stored, wanted, strict=True)
    key, old, new = next(item for item in keys if item[1] != item[2])
    expected = f"{old}, with which amounts are already stored (give another asset another name)"
    return Refusal.mismatch(f"assets.{symbol}.{key}", expected, new)


async def _rename_coins(tx: Tx, config: Config) -> None:
    """Move the balances of a coin that was booked with no symbol to the symbol that the config now gives it."""
    for wallet in config.wallets.values():
        old = unlisted_coin(wallet.settings.network)
        if wallet.coin == old:
            continue
        entries = []
        for account, total in await tx.fetch("SELECT account, total FROM balances WHERE asset = $1", old):
            sides = (account, RENAMING) if total > 0 else (RENAMING, account)
            if account != RENAMING:
                entries += [
                    Entry("renamed", f"{account}/{old}", sides[0], sides[1], old, abs(total)),
                    Entry("renamed", f"{account}/{wallet.coin}", sides[1], sides[0], wallet.coin, abs(total)),
                ]
        await post(tx, entries)


async def asset_decimals(tx: Tx) -> dict[str, int]:
    """The decimals of every asset that was ever configured."""
    return {row["symbol"]: row["decimals"] for row in await tx.fetch("SELECT symbol, decimals FROM assets")}
