"""Pins what each asset means, so that an edit of the config cannot change amounts already stored."""

from typing import NamedTuple

from vettai.chains.settings import unlisted_coin
from vettai.config import Config
from vettai.db import Tx
from vettai.errors import Refusal
from vettai.ledger.accounts import RENAMING
from vettai.ledger.journal import Entry, owed_to_others, post

_IN_USE = """
    SELECT EXISTS (SELECT FROM balances WHERE asset = $1)
        OR EXISTS (SELECT FROM payout_summaries WHERE asset = $1 AND status <> 'cancelled')
"""


class _Meaning(NamedTuple):
    decimals: int
    chain: str | None
    token: str | None


async def register_assets(tx: Tx, config: Config) -> None:
    for symbol, meaning in (await _new_meanings(tx, config)).items():
        await tx.execute("DELETE FROM assets WHERE symbol = $1", symbol)
        await tx.execute("INSERT INTO assets VALUES ($1, $2, $3, $4)", symbol, *meaning)
    await _rename_coins(tx, config)


async def check_assets(tx: Tx, config: Config) -> None:
    """Raise the `Refusal` that `register_assets` would, and change nothing."""
    await _new_meanings(tx, config)


async def _new_meanings(tx: Tx, config: Config) -> dict[str, _Meaning]:
    """Find the symbols that are new, or have a new meaning. Raises `Refusal` if stored amounts forbid one."""
    wanted = {
        wallet.coin: _Meaning(wallet.network.coin_decimals, wallet.network.identity, None)
        for wallet in config.wallets.values()
    }
    for symbol, asset in config.assets.items():
        chain = config.wallets[asset.wallet].network.identity if asset.wallet else None
        wanted[symbol] = _Meaning(asset.decimals, chain, asset.token)
    rows = await tx.fetch("SELECT symbol, decimals, chain, token FROM assets")
    stored = {symbol: _Meaning(*meaning) for symbol, *meaning in rows}
    new = {symbol: meaning for symbol, meaning in wanted.items() if stored.get(symbol) != meaning}
    carried_over = {unlisted_coin(network) for network in config.networks}
    dropped = {symbol: stored[symbol] for symbol in sorted(stored.keys() - wanted.keys() - carried_over)}
    for symbol, meaning in new.items():
        if symbol in stored and await tx.fetchval(_IN_USE, symbol):
            raise _changed(symbol, stored[symbol], meaning)
        if meaning.chain and symbol in config.assets:
            await _refuse_stranded_owners(tx, symbol, [old for old, was in dropped.items() if was[1:] == meaning[1:]])
    return new


async def _refuse_stranded_owners(tx: Tx, symbol: str, former_symbols: list[str]) -> None:
    """Balances stay under their symbol, so under a new one the money that backs them would look like the house's."""
    for old in former_symbols:
        if (await owed_to_others(tx)).get(old, 0) > 0:
            raise Refusal.mismatch(f"assets.{symbol}", f"the name {old}, under which others are owed it", symbol)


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
