"""Tells a person of money that has no owner yet."""

from vettai.config import Config
from vettai.db import Tx
from vettai.db.alerts import replace_alerts
from vettai.ledger.accounts import UNCLAIMED, parked_account
from vettai.money import format_amount

_WAITING = """
    SELECT account, asset, total, decimals FROM account_balances JOIN asset_details ON symbol = asset
    WHERE account = ANY($1) AND total > 0
"""


async def refresh_alerts(tx: Tx, config: Config) -> None:
    wallets = {parked_account(name): name for name in config.wallets}
    messages = {}
    for account, asset, total, decimals in await tx.fetch(_WAITING, [UNCLAIMED, *wallets]):
        amount = f"{format_amount(total, decimals)} {asset}"
        if account == UNCLAIMED:
            messages[asset] = f"{amount} has no known owner or bought nothing; refund or reclassify it"
        else:
            name = wallets[account]
            messages[f"{name}/{asset}"] = f"{amount} is parked, since {name} is in doubt or is not the asset's wallet"
    await replace_alerts(tx, "unclaimed_money", messages)
