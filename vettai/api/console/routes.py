"""The overview and the search."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query, Request
from pydantic import Field

from vettai.api.auth import scoped_router
from vettai.api.keys import Scope
from vettai.api.payouts import BatchView, explained_views
from vettai.api.schemas import Json, View
from vettai.api.services import Use
from vettai.db import Tx
from vettai.money import format_amount
from vettai.monitoring import tally
from vettai.monitoring.funds import Fund, Purpose, Queue, read_funds, read_queues
from vettai.payouts.model import Status
from vettai.payouts.search import find_payouts
from vettai.views import Amount

# More than one transaction can carry.
FOUND_MAX = 300

reads = scoped_router("read", "console")


class CallerView(View):
    name: str
    scope: Scope


class FundView(View):
    wallet: str
    asset: str
    purpose: Purpose
    balance: Amount
    owed: Amount
    spent: Amount = Field(description="In the last 24 hours, fees included")
    runway_days: float | None = Field(description="The balance less what is owed, divided by what was spent")


class QueueView(View):
    wallet: str
    asset: str
    status: Status
    payouts: int
    amount: Amount
    oldest_seconds: float


class PointView(View):
    at: datetime
    paid: int
    mean_seconds: float | None = Field(description="From the request until the payment was final")
    slowest_seconds: float | None


class OverviewView(View):
    key: CallerView
    funds: list[FundView]
    queues: list[QueueView]
    step_seconds: int
    chart: list[PointView]


class FoundView(BatchView):
    more: bool = Field(description=f"There are matches beyond these {FOUND_MAX}")


@reads.get("/overview", response_model=OverviewView)
async def get_overview(request: Request, services: Use, span: tally.Span = "1h") -> Json:
    """Balances with their runway, what waits to be paid, and throughput and latency over `span`."""

    async def read(tx: Tx) -> dict[str, Any]:
        queues = await read_queues(tx)
        return {
            "key": {"name": request.state.api_key.name, "scope": request.state.api_key.scope},
            "funds": list(map(_fund_view, await read_funds(tx, services.config, queues))),
            "queues": list(map(_queue_view, queues)),
            "stepSeconds": tally.SPANS[span].step_seconds,
            "chart": list(map(dict, await tally.chart(tx, span))),
        }

    return Json(await services.db.read(read))


@reads.get("/search", response_model=FoundView)
async def search_payouts(services: Use, q: Annotated[str, Query(pattern=r"\S", max_length=200)]) -> Json:
    """Payouts by id or the start of one, by recipient (newest first), or by transaction hash."""

    async def read(tx: Tx) -> dict[str, Any]:
        found = await find_payouts(tx, q, FOUND_MAX + 1)
        return {"payouts": await explained_views(tx, found[:FOUND_MAX]), "more": len(found) > FOUND_MAX}

    return Json(await services.db.read(read))


def _fund_view(fund: Fund) -> dict[str, Any]:
    amounts = {"balance": fund.balance, "owed": fund.owed, "spent": fund.spent}
    return {
        "wallet": fund.wallet,
        "asset": fund.holding.asset,
        "purpose": fund.purpose,
        **{name: format_amount(units, fund.holding.decimals) for name, units in amounts.items()},
        "runwayDays": fund.runway_days,
    }


def _queue_view(queue: Queue) -> dict[str, Any]:
    return {
        "wallet": queue.wallet,
        "asset": queue.asset,
        "status": queue.status,
        "payouts": queue.payouts,
        "amount": format_amount(queue.amount, queue.decimals),
        "oldestSeconds": queue.oldest_seconds,
    }
