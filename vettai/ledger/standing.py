"""Which wallet may credit users with an asset, and for which assets the users' balances are in doubt."""

from typing import NamedTuple

from vettai.chains.settings import Wallet
from vettai.config import Config
from vettai.db import Tx
from vettai.errors import Unavailable


class Standing(NamedTuple):
    wallet: Wallet
    """The asset's current wallet: the config's, or the one that has succeeded it."""
    in_doubt: bool
    """Its key has sent, or may have sent, what the books do not explain."""


async def read_standings(tx: Tx, config: Config) -> dict[str, Standing]:
    """By on-chain asset."""
    rows = {row["name"]: row for row in await tx.fetch("SELECT * FROM wallet_standings")}
    # After a restore, any wallet of the chain may have been the current one, and paid users.
    restored = {row["chain"] for row in rows.values() if row["restored"]}
    standings = {}
    for symbol, asset in config.assets.items():
        if (name := asset.wallet) and name in rows:
            for _ in rows:
                name = successor if (successor := rows[name]["successor"]) in config.wallets else name
            # A successor that is left here is one that this process's config lacks.
            in_doubt = rows[name]["in_doubt"] or rows[name]["chain"] in restored or bool(rows[name]["successor"])
            standings[symbol] = Standing(config.wallets[name], in_doubt)
    return standings


async def assets_in_doubt(tx: Tx, config: Config) -> set[str]:
    """Balances in these may have been paid out in transactions that the books lack, so none can be spent."""
    return {asset for asset, standing in (await read_standings(tx, config)).items() if standing.in_doubt}


def balances_in_doubt(asset: str) -> Unavailable:
    return Unavailable("quarantined", f"balances in {asset} cannot be spent until their wallet's books are checked")
