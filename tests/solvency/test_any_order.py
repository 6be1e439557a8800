"""Deposits, payouts, withdrawals, fees, games, reorgs, lies and a restore, in any order, with a nearly empty house.

`VETTAI_SEEDS=100 pytest tests/solvency/test_any_order.py` tries more orders.
"""

import os
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from tests.solvency.machine import Broken, Machine
from tests.world import ungrouped
from vettai.db import open_database
from vettai.ledger.journal import booked_holdings
from vettai.payouts import funds, spending
from vettai.receipts import parking


async def live_through(world, cluster, administer, seed):
    machine = Machine(world, seed)
    async with world.database() as db:
        name = await db.read(lambda tx: tx.fetchval("SELECT current_database()"))

    @asynccontextmanager
    async def running(database):
        with ungrouped():
            async with open_database(cluster.url(database)) as db, AsyncExitStack() as stack:
                await machine.start(db, stack)
                yield

    async with running(name):
        await machine.run(14)
    administer(f"CREATE DATABASE {name}_backup TEMPLATE {name} STRATEGY FILE_COPY")
    world.stack.callback(administer, f"DROP DATABASE {name}_backup (FORCE)")
    async with running(name):
        await machine.run(15)
    async with running(f"{name}_backup"):
        await machine.recover()
        await machine.run(10)
        await machine.check_at_rest()


@pytest.fixture(autouse=True)
def no_waits(world, monkeypatch):
    monkeypatch.setattr("vettai.payouts.planning._RETRY_SECONDS", 0)


@pytest.mark.parametrize("seed", range(int(os.environ.get("VETTAI_SEEDS", "2"))))
async def test_no_user_is_credited_more_than_arrived_and_the_wallets_cover_all_that_is_owed(
    world, cluster, administer, seed
):
    await live_through(world, cluster, administer, seed)


def spends_what_is_not_final(monkeypatch):
    async def read_funds(tx, config, wallet, on_chain, ordinary_fee):
        house = await spending.house_funds(tx, config)
        booked = await booked_holdings(tx, wallet.holdings)
        for held in wallet.holdings:
            unbooked = max(on_chain[held] - booked[held], 0)
            house.by_holding[held] += unbooked
            house.by_asset[held.asset] += unbooked
        return funds.PassFunds(wallet, on_chain, house, None, ordinary_fee)

    monkeypatch.setattr(spending, "read_funds", read_funds)
    monkeypatch.setattr(spending, "require_solvent", nothing)


def pays_fees_from_any_coin(monkeypatch):
    monkeypatch.setattr(funds.PassFunds, "_fee_pots", lambda self, _, held: list(self._pots(held, from_house=False)))
    monkeypatch.setattr(spending, "require_solvent", nothing)


def credits_at_any_wallet(monkeypatch):
    monkeypatch.setattr(parking, "_may_credit", lambda *_: True)


async def nothing(*_):
    pass


@pytest.mark.parametrize(
    ("plant", "seed", "broken"),
    [
        (spends_what_is_not_final, 1, "short of what is owed"),
        (pays_fees_from_any_coin, 0, "short of what is owed"),
        (credits_at_any_wallet, 6, "more than arrived"),
    ],
)
async def test_a_planted_fault_is_caught(world, cluster, administer, monkeypatch, plant, seed, broken):
    plant(monkeypatch)
    with pytest.raises(Broken, match=broken):
        await live_through(world, cluster, administer, seed)
