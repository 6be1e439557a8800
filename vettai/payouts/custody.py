"""What a person may do to a wallet: pause it, empty it, retire it, and declare a restored backup.

Money leaves by these calls only for an address in the config, so a stolen admin key cannot take it.
"""

from collections.abc import Sequence

from vettai.chains.rail import Survey
from vettai.config import Config
from vettai.db import Tx
from vettai.db.audit import Authority, audit
from vettai.errors import Conflict, Invalid, NotFound
from vettai.ledger.accounts import HOUSE
from vettai.ledger.journal import booked_holdings, owed_to_others
from vettai.payouts import slots, store, wallets
from vettai.payouts.intake import Taken, create_payouts
from vettai.payouts.model import NewPayout, Payout, mint_id
from vettai.payouts.queue import EVACUATION
from vettai.settings.chains import Holding, Wallet

# More than any database makes between two backups.
_EVENT_ID_JUMP = 10**12

_UNFINISHED = """
    SELECT coalesce(sum(amount) FILTER (WHERE status = 'sending'), 0),
        coalesce(sum(amount) FILTER (WHERE status <> 'sending'), 0),
        coalesce(sum(amount) FILTER (WHERE debit <> $3 AND debit NOT LIKE 'wallet:%'), 0)
    FROM payouts WHERE status IN ('held', 'queued', 'sending') AND wallet = $1 AND asset = $2
"""


def named_wallet(config: Config, name: str) -> Wallet:
    if name not in config.wallets:
        raise NotFound("not_found", f"no wallet has this name; there are {', '.join(config.wallets)}")
    return config.wallets[name]


async def pause(tx: Tx, wallet: Wallet, by: Authority) -> None:
    await wallets.pause(tx, wallet.name, f"{by.who}: {by.why}")
    await audit(tx, by, "wallet.pause", f"wallet:{wallet.name}")


async def resume(tx: Tx, wallet: Wallet, by: Authority) -> None:
    """A new epoch begins, so the signer checks the chain again, and pauses again if the cause remains."""
    await _require_no_quarantine(tx, wallet)
    query = """
        UPDATE wallets SET paused = NULL, successor = NULL, epoch = epoch + 1,
            troubles = '{"signer": "the signer is checking the chain"}'
        WHERE name = $1 AND paused IS NOT NULL
    """
    if await tx.execute(query, wallet.name):
        tx.emit("wallet.resumed", f"wallet:{wallet.name}", {"wallet": wallet.name})
        tx.ring(f"signer:{wallet.name}")
    await audit(tx, by, "wallet.resume", f"wallet:{wallet.name}")


async def declare_restored(tx: Tx, by: Authority) -> list[str]:
    """Pause every wallet until the chain has shown all that was sent after the backup was taken."""
    names = [row["name"] for row in await tx.fetch("SELECT name FROM wallets ORDER BY name")]
    for name in names:
        await wallets.pause(tx, name, "the database was restored from a backup")
    await tx.execute(
        "UPDATE wallets SET quarantine = $1, quarantined_at = now(), epoch = epoch + 1", wallets.QUARANTINE_UNMEASURED
    )
    # Readers hold cursors from the events that were lost. New events must come after those.
    query = "SELECT setval(s, nextval(s) + $1) FROM pg_get_serial_sequence('events', 'id') s"
    await tx.execute(query, _EVENT_ID_JUMP)
    await audit(tx, by, "database.restored", "database")
    return names


async def _require_no_quarantine(tx: Tx, wallet: Wallet) -> None:
    until = (await wallets.wallet_state(tx, wallet.name)).quarantine
    if until is not None:
        when = (
            "the node shows a block mined since, and nothing pending"
            if until == wallets.QUARANTINE_UNMEASURED
            else f"block {until} is final"
        )
        raise Conflict("quarantined", f"what the key sent without this database is not known until {when}")


async def sweep(
    tx: Tx,
    config: Config,
    wallet: Wallet,
    key: str,
    asset: str,
    amount: int | None,
    chain: tuple[Survey, int],
    by: Authority,
) -> Taken:
    """Send spare funds, or some of them, to the cold address. `chain` is a survey and one transfer's fee."""
    if asset not in wallet.funds or asset not in config.assets:
        raise Invalid("unknown_asset", f"the wallet {wallet.name} cannot hold {asset!r}")
    holding, (survey, fee) = wallet.funds[asset], chain
    await _take_turn(tx, wallet)
    if earlier := await store.get(tx, mint_id("sweep", key)):
        if (earlier.wallet, earlier.asset) != (wallet.name, asset) or amount not in (None, earlier.amount):
            raise Conflict("id_conflict", f"the id {key} already names a sweep with other content")
        return Taken(earlier, False)
    sending, unsigned, others_own = tuple((await tx.fetch(_UNFINISHED, wallet.name, asset, HOUSE))[0])
    # The books lack what has only just arrived, which may be a user's. The chain lacks what was lost.
    booked = (await booked_holdings(tx, [holding]))[holding] - sending
    held = min(booked, (await slots.room(tx, wallet, survey)).funds.left[holding])
    owed = unsigned + (await owed_to_others(tx)).get(asset, 0) - others_own
    fees = fee * (wallet.network.max_in_flight + 1) if holding == wallet.gas else 0
    spare = held - owed - fees
    if spare <= 0 or (amount or 0) > spare:
        raise Conflict("insufficient_funds", "that would leave less than the wallet owes and needs for fees")
    new = _payout(wallet, holding, mint_id("sweep", key), "sweep", (_cold_address(wallet), HOUSE), amount or spare)
    await audit(tx, by, "wallet.sweep", f"wallet:{wallet.name}", payout=new.id)
    return (await create_payouts(tx, config, [new]))[0]


async def evacuate(
    tx: Tx, config: Config, wallet: Wallet, to: Wallet | None, chain: tuple[Survey, int], by: Authority
) -> list[Payout]:
    """Send all that a paused wallet holds to another of ours, or else to its cold address."""
    await _take_turn(tx, wallet)
    await _require_paused(tx, wallet)
    clause = "WHERE status IN ('queued', 'sending') AND wallet = $1 AND kind = $2 ORDER BY seq"
    if under_way := await store.select(tx, clause, wallet.name, EVACUATION):
        return under_way
    destination = (_cold_address(wallet), HOUSE) if to is None else await _inside(tx, wallet, to)
    survey, fee = chain
    left = (await slots.room(tx, wallet, survey)).funds.left
    # The coin goes last, since it may be what pays for the others.
    holdings = sorted((held for held in wallet.funds.values() if left[held] > 0), key=lambda held: held.token is None)
    left[wallet.gas] -= fee * len(holdings)
    record = await audit(tx, by, "wallet.evacuate", f"wallet:{wallet.name}", to=destination[0])
    requests = [
        _payout(wallet, held, mint_id(EVACUATION, f"{record}~{held.asset}"), EVACUATION, destination, left[held])
        for held in holdings
        if left[held] > 0
    ]
    return [taken.payout for taken in await create_payouts(tx, config, requests)]


async def rotate(tx: Tx, wallet: Wallet, to: Wallet, by: Authority) -> None:
    """Retire a paused wallet. Its unsigned payouts go to its successor, now and whenever a slot frees one."""
    await _require_paused(tx, wallet)
    await _require_no_quarantine(tx, wallet)
    await _inside(tx, wallet, to)
    if wallet.settings.account and not to.settings.account:
        raise Conflict("unfit_wallet", f"{to.name} has no smart account, which bridged payouts need")
    if (await wallets.wallet_state(tx, to.name)).paused:
        raise Conflict("unfit_wallet", f"{to.name} is paused too")
    await tx.execute("UPDATE wallets SET successor = $2 WHERE name = $1", wallet.name, to.name)
    await audit(tx, by, "wallet.rotate", f"wallet:{wallet.name}", to=to.name)
    await follow_successors(tx)


async def follow_successors(tx: Tx) -> None:
    clause = """
        WHERE status IN ('held', 'queued') AND wallet = $1 AND debit NOT LIKE 'wallet:%' AND kind <> ALL($2)
        ORDER BY seq LIMIT 10000 FOR UPDATE
    """
    for name, successor in await tx.fetch("SELECT name, successor FROM wallets WHERE successor IS NOT NULL"):
        if payouts := await store.select(tx, clause, name, [EVACUATION, "sweep"]):
            await store.change(tx, [(payout, payout._replace(wallet=successor)) for payout in payouts])
            tx.ring(f"signer:{successor}")


async def _take_turn(tx: Tx, wallet: Wallet) -> None:
    """Two calls must not both count the same funds as spare, nor count them halfway through a settlement."""
    if not await tx.execute("SELECT FROM cursors WHERE wallet = $1 FOR UPDATE", wallet.name):
        raise Conflict("books_not_open", f"the service has not yet seen the chain of {wallet.name}")


async def _require_paused(tx: Tx, wallet: Wallet) -> None:
    if not (await wallets.wallet_state(tx, wallet.name)).paused:
        raise Conflict("not_paused", f"pause {wallet.name} first")


async def _inside(tx: Tx, wallet: Wallet, to: Wallet) -> tuple[str, str]:
    """The address and the account of another wallet that can take this one's place."""
    if to.name == wallet.name or to.network != wallet.network or to.funds.keys() != wallet.funds.keys():
        raise Conflict("unfit_wallet", f"{to.name} is not another wallet with the same network and assets")
    if (await wallets.wallet_state(tx, to.name)).cursor is None:
        raise Conflict("books_not_open", f"the service has not yet seen the chain of {to.name}")
    return to.holder, to.funds[to.coin].account


def _cold_address(wallet: Wallet) -> str:
    if wallet.settings.cold_address is None:
        raise Conflict("no_cold_address", f"set wallets.{wallet.name}.cold_address in the config")
    return wallet.settings.cold_address


def _payout(
    wallet: Wallet, holding: Holding, payout_id: str, kind: str, destination: Sequence[str], amount: int
) -> NewPayout:
    address, debit = destination
    return NewPayout(payout_id, wallet.name, holding.asset, holding.decimals, address, amount, kind=kind, debit=debit)
