"""What waits to be paid, and how long each balance will last."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from vettai.chains.settings import Holding
from vettai.config import Config
from vettai.db import Tx
from vettai.ledger.journal import booked_holdings
from vettai.monitoring.tally import spent_in_a_day
from vettai.payouts.model import Status

UNFINISHED: tuple[Status, ...] = ("held", "queued", "sending")

Purpose = Literal["payouts", "fees"]


class Queue(NamedTuple):
    wallet: str
    asset: str
    status: Status
    decimals: int
    payouts: int
    amount: int
    oldest_seconds: float


class Fund(NamedTuple):
    wallet: str
    holding: Holding
    purpose: Purpose
    balance: int
    owed: int
    spent: int
    """In the last 24 hours, fees included."""

    @property
    def runway_days(self) -> float | None:
        """How many days like the last one the balance covers after what is owed. None while nothing is spent."""
        if self.owed > self.balance:
            return 0
        return (self.balance - self.owed) / self.spent if self.spent else None


async def read_queues(tx: Tx) -> list[Queue]:
    query = """
        SELECT wallet, asset, status, max(decimals), count(*), sum(amount),
            greatest(date_part('epoch', now() - min(created_at)), 0)
        FROM payout_summaries WHERE status = ANY($1) GROUP BY 1, 2, 3
    """
    # A queue fills faster than statistics follow. Expecting a few rows, the planner would sort them all, on disk.
    await tx.execute("SET LOCAL enable_sort = off")
    rows = await tx.fetch(query, UNFINISHED)
    await tx.execute("SET LOCAL enable_sort TO DEFAULT")
    return sorted(map(Queue._make, rows))


async def read_funds(tx: Tx, config: Config, queues: Sequence[Queue]) -> list[Fund]:
    owed, spent = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for queue in queues:
        owed[f"wallet:{queue.wallet}", queue.asset] += queue.amount
    for name, asset, amount, fee in await spent_in_a_day(tx):
        if wallet := config.wallets.get(name):
            spent[f"wallet:{name}", asset] += amount
            spent[wallet.gas.account, wallet.gas.asset] += fee
    funds = []
    for name, wallet in config.wallets.items():
        for held, balance in (await booked_holdings(tx, wallet.holdings)).items():
            purpose: Purpose = "payouts" if held in wallet.funds.values() else "fees"
            key = (held.account, held.asset)
            funds.append(Fund(name, held, purpose, balance, owed[key], spent[key]))
    return funds
