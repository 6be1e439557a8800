"""What on the money path needs a person. Ages are measured on the database's clock."""

from vettai.config import Config
from vettai.db import Tx
from vettai.db.alerts import replace_alerts
from vettai.ledger.accounts import UNEXPLAINED
from vettai.money import format_amount
from vettai.payouts.wallets import wallet_states

# A slot that is in a block is only waiting for finality, which some chains take a quarter of an hour over.
_OLD_SLOT = """
    SELECT number FROM slots WHERE wallet = $1 AND live
        AND created_at < now() - make_interval(secs => $2) * CASE WHEN block IS NULL THEN 1 ELSE 6 END
    ORDER BY number LIMIT 1
"""
_UNEXPLAINED = """
    SELECT asset, total, decimals FROM balances JOIN assets ON symbol = asset WHERE account = $1 AND total <> 0
"""


async def refresh_alerts(tx: Tx, config: Config) -> None:
    states = await wallet_states(tx, list(config.wallets))
    await replace_alerts(
        tx, "wallet_paused", {name: s.paused for name, s in states.items() if s.paused and not s.successor}
    )
    waiting = {f"{name}/{asset}": why for name, s in states.items() for asset, why in s.waiting.items()}
    await replace_alerts(tx, "payouts_waiting", waiting)
    old = {}
    for name, wallet in config.wallets.items():
        seconds = wallet.network.alert_after_seconds
        if (number := await tx.fetchval(_OLD_SLOT, name, seconds)) is not None:
            old[name] = f"slot {number} is unsettled after more than {seconds:g} s"
    await replace_alerts(tx, "slot_old", old)
    reviews = await tx.fetchval("SELECT count(*) FROM payouts WHERE needs_review")
    await replace_alerts(tx, "needs_review", {"payouts": f"{reviews} need review"} if reviews else {})
    unexplained = {
        asset: f"{format_amount(abs(total), decimals)} {asset} {'left' if total < 0 else 'came'} for no known reason"
        for asset, total, decimals in await tx.fetch(_UNEXPLAINED, UNEXPLAINED)
    }
    await replace_alerts(tx, "unexplained_outflow", unexplained)
