"""The passes that keep addresses in gas: read balances at a known block, then owe what is missing as payouts."""

from collections.abc import Sequence
from typing import NamedTuple

from vettai.chains.evm import reads
from vettai.chains.rpc import Node, ask, ask_each
from vettai.config import Config
from vettai.db import Database, Tx
from vettai.db.alerts import set_alert
from vettai.gas import addresses, rules
from vettai.ledger.accounts import HOUSE
from vettai.money import format_amount
from vettai.payouts.intake import create_payouts
from vettai.payouts.model import NewPayout, mint_id
from vettai.settings.gas import GasNetwork, TopUpTarget
from vettai.wallets.store import wallet_states

_ADDRESSES_PER_COMMIT = 200

# What is in a block that the balance already reflects is not counted twice.
_OWED = """
    SELECT coalesce(sum(amount), 0) FROM payout_summaries
    WHERE wallet = $1 AND asset = $2 AND status IN ('held', 'queued', 'sending')
        AND (seen_block IS NULL OR seen_block > $3)
"""
_STOPPED = """
    SELECT recipient, id, status, count(*) OVER () FROM top_ups
    WHERE chain = $1 AND status <> 'paid' AND stops
        AND (recipient = ANY($2) OR EXISTS (SELECT FROM gas_addresses a WHERE (a.chain, address) = ($1, recipient)))
    ORDER BY seq LIMIT 1
"""


class Reading(NamedTuple):
    block: int
    balances: dict[str, int]


class GasRefiller:
    """Serves one station. What it remembers only lets a pass that was cut short go on from where it stopped."""

    def __init__(self, db: Database, config: Config, station: GasNetwork, node: Node) -> None:
        self._db = db
        self._config = config
        self._station = station
        self._node = node
        self._after_seq = 0
        self._users_short = 0

    async def fill_own(self) -> None:
        station = self._station
        short = await self._fill(station.own) if station.own else {}
        await self._db.write(_report_own, station, short)

    async def fill_users(self) -> None:
        station = self._station
        while rows := await self._db.read(addresses.registered, station, self._after_seq, _ADDRESSES_PER_COMMIT):
            tanks = [TopUpTarget(address, station.user_level, user) for _, address, user in rows]
            self._users_short += len(await self._fill(tanks))
            self._after_seq = rows[-1]["seq"]
        short, self._after_seq, self._users_short = self._users_short, 0, 0
        await self._db.write(_report_users, station, short)

    async def _fill(self, tanks: Sequence[TopUpTarget]) -> dict[TopUpTarget, int]:
        reading = await _read(self._node, [self._station.wallet.holder, *(tank.address for tank in tanks)])
        low = [tank for tank in tanks if reading.balances[tank.address] < tank.level.floor]
        return await self._db.write(top_up, self._config, self._station, low, reading) if low else {}


async def _read(node: Node, owners: Sequence[str]) -> Reading:
    """At a numbered block, which a replica that lags cannot answer for with an older balance."""
    block = await ask(node, reads.block_number())
    answers = await ask_each(node, [reads.coin_balance(owner, block) for owner in owners])
    return Reading(block, dict(zip(owners, answers, strict=True)))


async def top_up(
    tx: Tx, config: Config, station: GasNetwork, tanks: Sequence[TopUpTarget], reading: Reading
) -> dict[TopUpTarget, int]:
    """Owe each what it is due. Return the amounts that the gas wallet cannot afford, which stop no other."""
    wallet = station.wallet
    await tx.execute("SELECT pg_advisory_xact_lock(8789, hashtext($1))", f"gas:{station.chain}")
    histories = await addresses.histories(tx, station, [tank.address for tank in tanks])
    states = await wallet_states(tx, [tank.wallet for tank in tanks if tank.wallet])
    funds = reading.balances[wallet.holder] - await tx.fetchval(_OWED, wallet.name, wallet.coin, reading.block)
    payouts, short = [], {}
    for tank in tanks:
        # A top-up that came before its wallet's opening balance would be booked twice.
        if tank.wallet and states[tank.wallet].cursor is None:
            continue
        history, balance = histories[tank.address], reading.balances[tank.address]
        amount = rules.amount_due(tank, history, balance, reading.block, station.settings.users.top_ups_daily)
        if amount > max(funds, 0):
            short[tank] = amount
        elif amount:
            funds -= amount
            payouts.append(_payout(station, tank, history.made + 1, amount))
    if payouts:
        await create_payouts(tx, config, payouts)
    return short


def _payout(station: GasNetwork, tank: TopUpTarget, number: int, amount: int) -> NewPayout:
    wallet = station.wallet
    payout_id = mint_id("gas", f"{station.chain.removeprefix('evm:')}:{tank.address}:{number}")
    payout = NewPayout(payout_id, wallet, wallet.coin, tank.address, amount)
    return payout._replace(kind="top_up", debit=tank.account or HOUSE, user_id=tank.user)


async def _report_own(tx: Tx, station: GasNetwork, short: dict[TopUpTarget, int]) -> None:
    wallet = station.wallet
    for tank in station.own:
        amount = format_amount(short.get(tank, 0), wallet.network.coin_decimals)
        message = f"{tank.address} of {tank.wallet} needs {amount} {wallet.coin}; fund {wallet.holder}"
        await set_alert(tx, "gas_shortfall", f"{station.network}/{tank.address}", message if tank in short else None)
    stopped = None
    if row := await tx.fetchrow(_STOPPED, station.chain, [tank.address for tank in station.own]):
        stopped = (
            f"{row['count']} top-ups ended unpaid and stop their addresses. The first is {row['id']} ({row['status']}):"
            f" retry it, or POST /v1/gas/addresses/{row['recipient']}/resume"
        )
    await set_alert(tx, "top_up_stopped", station.network, stopped)


async def _report_users(tx: Tx, station: GasNetwork, short: int) -> None:
    message = f"the gas wallet cannot top up {short} of users' addresses; fund {station.wallet.holder}"
    await set_alert(tx, "gas_wallet_empty", station.network, message if short else None)
