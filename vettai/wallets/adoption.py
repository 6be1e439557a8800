"""A key that has already sent transactions gets books only when a person says so.

The chain cannot tell a key with a past of its own from one whose payouts this database has forgotten.
"""

from vettai.chains.settings import Wallet
from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Refusal
from vettai.wallets.restores import notice_restore
from vettai.wallets.store import wallet_states


async def adopt(tx: Tx, wallet: Wallet, by: Authority) -> bool:
    """Let the wallet's books open whatever its key has sent. Return False if they are open already."""
    # A restore takes adoptions back, so one that is still unnoticed must come first.
    await notice_restore(tx)
    state = (await wallet_states(tx, [wallet.name])).get(wallet.name)
    if state and state.cursor:
        return False
    query = "INSERT INTO key_adoptions VALUES ($1, $2) ON CONFLICT DO NOTHING"
    await tx.execute(query, wallet.network.identity, wallet.address)
    await audit(tx, by, "wallet.adopt", f"wallet:{wallet.name}", address=wallet.address)
    tx.notify(f"signer:{wallet.name}")
    return True


async def is_adopted(tx: Tx, wallet: Wallet) -> bool:
    query = "SELECT EXISTS (SELECT FROM key_adoptions WHERE chain = $1 AND address = $2)"
    return bool(await tx.fetchval(query, wallet.network.identity, wallet.address))


def not_adopted(wallet: Wallet, *, proven: bool) -> Refusal:
    """Say why the wallet signs nothing, and what to do."""
    found = "has sent transactions" if proven else "has a balance but no history, so it may have sent transactions"
    return Refusal(
        f"the key {wallet.address} {found} that this database does not know. If another Vettai database used it, "
        f"run on that one; if not, run `vettai wallet adopt {wallet.name} --reason WHY`"
    )
