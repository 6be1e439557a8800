"""Asks the chain who paid the Nimiq receipts that the first release stored.

It took a contract for the sender of what was paid from it, and a refund to that address would be lost.
"""

from vettai.chains.nimiq.payers import Payer
from vettai.chains.nimiq.reads import read_payers
from vettai.chains.rpc import Nodes
from vettai.chains.settings import Wallet
from vettai.config import Config
from vettai.db import Database, Tx
from vettai.ledger.receipts import set_sender
from vettai.ledger.senders import add_contracts

_UNCHECKED = """
    SELECT seq, ref, tx_hash FROM booked_receipts JOIN asset_details ON symbol = asset
    WHERE NOT sender_checked AND chain = $1 AND seq < $2 ORDER BY seq DESC LIMIT 100
"""


async def check_all(db: Database, config: Config, nodes: Nodes) -> None:
    """Newest first. A receipt that the node does not show is left for the next run."""
    wallets = {each.network.identity: each for each in config.wallets.values() if each.network.kind == "nimiq"}
    for chain, wallet in wallets.items():
        before = 2**62
        while rows := await db.read(Tx.fetch, _UNCHECKED, chain, before):
            payers = await read_payers(nodes[wallet.settings.network], [row["tx_hash"] for row in rows])
            await db.write(_save, wallet, {ref: payers[tx_hash] for _, ref, tx_hash in rows if tx_hash in payers})
            before = rows[-1]["seq"]


async def _save(tx: Tx, wallet: Wallet, payers: dict[str, Payer]) -> None:
    await add_contracts(tx, wallet.network, {payer.contract for payer in payers.values() if payer.contract})
    for ref, payer in sorted(payers.items()):
        await set_sender(tx, ref, payer.sender)
