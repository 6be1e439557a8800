"""A wallet's rows: its lease, its pause, its troubles and its cursor."""

from datetime import datetime
from typing import NamedTuple

from vettai.chains.rail import Cursor, Opening
from vettai.config import Config
from vettai.db import Tx
from vettai.errors import Refusal
from vettai.ledger.accounts import HOUSE
from vettai.ledger.journal import Entry, post
from vettai.settings.chains import Wallet

LEASE_SECONDS = 3.5
QUARANTINE_UNMEASURED = -1

_EXTEND = f"lease_until = clock_timestamp() + interval '{LEASE_SECONDS} seconds'"
_SELECT = """
    SELECT name, address, account, next_slot, epoch, lease_holder, lease_until > clock_timestamp(), paused,
        quarantine, quarantined_at, successor, troubles, waiting, opened_block, settled_block, books_block, books_hash
    FROM wallets LEFT JOIN cursors ON wallet = name
"""


class Lease(NamedTuple):
    wallet: str
    epoch: int


class LeaseLost(Exception):
    """Another epoch has begun, and this one may write nothing more."""


class WalletState(NamedTuple):
    name: str
    address: str
    account: str | None
    next_slot: int
    epoch: int
    lease_holder: str | None
    led: bool
    paused: str | None
    quarantine: int | None
    quarantined_at: datetime
    successor: str | None
    troubles: dict[str, str]
    waiting: dict[str, str]
    cursor: Cursor | None
    """None until the first boot has seen the chain."""

    def obstacle(self, asset: str | None = None) -> str | None:
        """Why the wallet cannot pay just now: this asset, or else any asset."""
        if self.paused:
            return f"the wallet is paused: {self.paused}"
        if not self.led:
            return "no signer is running for the wallet"
        waits = [reason for symbol, reason in self.waiting.items() if asset in (None, symbol)]
        return next(iter([*self.troubles.values(), *waits]), None)


async def register_wallets(tx: Tx, config: Config) -> None:
    """Give each wallet a row. One whose books are open can never be pointed at something else."""
    for wallet in config.wallets.values():
        wanted = (wallet.network.identity, wallet.address, wallet.settings.account)
        query = """
            SELECT name, next_slot, chain, address, account FROM wallets
            WHERE name = $1 OR (chain, address) = ($2, $3)
        """
        for row in await tx.fetch(query, wallet.name, *wanted[:2]):
            if (row["name"], *tuple(row)[2:]) == (wallet.name, *wanted):
                continue
            if row["next_slot"] is not None:
                raise _changed(wallet, row["name"], tuple(row)[2:], wanted)
            await tx.execute("DELETE FROM wallets WHERE name = $1", row["name"])
        query = "INSERT INTO wallets (name, chain, address, account) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"
        await tx.execute(query, wallet.name, *wanted)
    await _refuse_stranding(tx, config)


def _changed(wallet: Wallet, name: str, stored: tuple[object, ...], wanted: tuple[object, ...]) -> Refusal:
    if name != wallet.name:
        return Refusal.mismatch(
            f"wallets.{wallet.name}", f"the name {name}, which has this address's books", wallet.name
        )
    keys = zip(("network", "address", "account"), stored, wanted, strict=True)
    key, old, new = next(item for item in keys if item[1] != item[2])
    expected = f"{old}, as in its books (give another wallet another name)"
    return Refusal.mismatch(f"wallets.{name}.{key}", expected, new)


async def _refuse_stranding(tx: Tx, config: Config) -> None:
    """A payout whose wallet or asset left the config would wait for ever, and nobody would be told."""
    query = "SELECT DISTINCT wallet, asset FROM payouts WHERE status IN ('held', 'queued', 'sending')"
    for name, asset in await tx.fetch(query):
        if name not in config.wallets:
            raise Refusal.mismatch(f"wallets.{name}", "this wallet, which has unfinished payouts", "nothing")
        if asset not in config.wallets[name].funds:
            raise Refusal.mismatch(f"assets.{asset}", f"this asset, which {name} still has to pay", "nothing")


async def wallet_states(tx: Tx, names: list[str]) -> dict[str, WalletState]:
    states = {}
    for row in await tx.fetch(f"{_SELECT} WHERE name = ANY($1) ORDER BY name", names):
        values = tuple(row)
        cursor = None if row["opened_block"] is None else Cursor._make(values[-4:])
        states[row["name"]] = WalletState._make((*values[:-4], cursor))
    return states


async def wallet_state(tx: Tx, name: str) -> WalletState:
    return (await wallet_states(tx, [name]))[name]


async def take_lease(tx: Tx, name: str, process_id: str) -> Lease | None:
    """Begin a new epoch, if the lease is dead or this process's own.

    The update waits for any earlier write of the wallet's row. So a commit whose outcome was unknown has
    by then either happened, durably, or can never happen.
    """
    query = f"""
        UPDATE wallets SET epoch = epoch + 1, lease_holder = $2, {_EXTEND},
            troubles = '{{"signer": "the signer is checking the chain"}}'
        WHERE name = $1 AND (lease_holder = $2 OR lease_until < clock_timestamp())
        RETURNING epoch
    """
    epoch = await tx.fetchval(query, name, process_id)
    if epoch is None:
        return None
    tx.log("info", "lease.taken", epoch=epoch)
    return Lease(name, epoch)


async def hold_lease(tx: Tx, lease: Lease) -> tuple[int, str | None]:
    """Lock the wallet's row and extend the lease, or raise `LeaseLost`. Return the next slot and any pause."""
    query = f"UPDATE wallets SET {_EXTEND} WHERE name = $1 AND epoch = $2 RETURNING next_slot, paused"
    if (row := await tx.fetchrow(query, *lease)) is None:
        raise LeaseLost
    return row["next_slot"], row["paused"]


async def release_lease(tx: Tx, lease: Lease) -> None:
    await tx.execute("UPDATE wallets SET lease_until = '-infinity' WHERE name = $1 AND epoch = $2", *lease)


async def open_books(tx: Tx, lease: Lease, opening: Opening) -> None:
    """Adopt the chain as it is. Only a wallet's first boot does this."""
    next_slot, _ = await hold_lease(tx, lease)
    if next_slot is not None:
        return
    await tx.execute("UPDATE wallets SET next_slot = $2 WHERE name = $1", lease.wallet, opening.next_slot)
    await tx.execute("INSERT INTO cursors VALUES ($1, $2, $3, $4, $5)", lease.wallet, *opening.cursor)
    block = opening.cursor.books_block
    entries = (
        Entry(
            "opening",
            f"{holding.account}/{holding.asset}",
            holding.account,
            HOUSE,
            holding.asset,
            amount,
            block,
        )
        for holding, amount in opening.balances.items()
    )
    await post(tx, entries)
    tx.log("info", "wallet.opened", block=block, next_slot=opening.next_slot)
    tx.ring(f"watcher:{lease.wallet}")


async def pause(tx: Tx, name: str, reason: str) -> None:
    if await tx.execute("UPDATE wallets SET paused = $2 WHERE name = $1 AND paused IS NULL", name, reason):
        tx.emit("wallet.paused", f"wallet:{name}", {"wallet": name, "reason": reason})
        tx.log("error", "wallet.paused", wallet=name, reason=reason)


async def quarantine(tx: Tx, name: str, reason: str) -> None:
    """Pause a wallet whose key may have signed what we do not know, until the chain has shown it all."""
    await pause(tx, name, reason)
    query = "UPDATE wallets SET quarantine = $2, quarantined_at = now() WHERE name = $1 AND quarantine IS NULL"
    await tx.execute(query, name, QUARANTINE_UNMEASURED)


async def set_quarantine(tx: Tx, name: str, old: int, new: int | None) -> None:
    await tx.execute("UPDATE wallets SET quarantine = $3 WHERE name = $1 AND quarantine = $2", name, old, new)


async def set_trouble(tx: Tx, name: str, process_id: str, actor: str, trouble: str | None) -> None:
    query = """
        UPDATE wallets SET troubles = jsonb_strip_nulls(troubles || jsonb_build_object($3::text, $4::text))
        WHERE name = $1 AND lease_holder = $2
    """
    await tx.execute(query, name, process_id, actor, trouble)


async def set_waiting(tx: Tx, lease: Lease, waiting: dict[str, str]) -> None:
    await hold_lease(tx, lease)
    await tx.execute("UPDATE wallets SET waiting = $2 WHERE name = $1", lease.wallet, waiting)
