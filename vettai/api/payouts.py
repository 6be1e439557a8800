"""Taking payouts and reading them back."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

import trio
from fastapi import Query
from pydantic import Field

from vettai.api.auth import scoped_router
from vettai.api.schemas import AddressText, Amount, Body, Cursor, Id, Json, Limit, Symbol, View
from vettai.api.services import Services, Use
from vettai.config import Config
from vettai.db import SharedCommit, Tx
from vettai.db.pages import next_cursor
from vettai.errors import Invalid, NotFound
from vettai.payouts import store
from vettai.payouts.intake import Taken, create_payouts, parse_payout
from vettai.payouts.model import NewPayout, Payout, Status, view
from vettai.payouts.wallets import wallet_states

BATCH_MAX = 10_000

reads, writes = scoped_router("read", "payouts"), scoped_router("write", "payouts")
routers = [writes, reads]

BudgetName = Annotated[str, Field(max_length=32, description="Makes it a claim, under this budget's caps")]
IpText = Annotated[str, Field(max_length=64, description="The player's IP address; only a keyed hash is stored")]


class PayoutRequest(Body):
    id: Id
    asset: Symbol
    to: AddressText
    amount: Amount
    budget: BudgetName | None = None
    ip: IpText | None = None


class BatchRequest(Body):
    payouts: list[PayoutRequest] = Field(min_length=1, max_length=BATCH_MAX)


class PayoutView(View):
    id: str
    kind: str
    asset: str
    to: str
    amount: Amount
    budget: str | None
    status: Status
    needs_review: bool
    reason: str | None
    tx_hash: str | None
    block_number: int | None
    fee: str = Field(description="Its share of network fees so far, in the network's coin")
    created_at: datetime


class BatchView(View):
    payouts: list[PayoutView]


class PageView(BatchView):
    next_cursor: str | None


@writes.post(
    "/payouts",
    status_code=202,
    response_model=PayoutView,
    responses={200: {"model": PayoutView, "description": "The same request was taken before"}},
)
async def create_payout(body: PayoutRequest, services: Use) -> Json:
    """Owe a payout. The answer comes once that is durable."""
    [taken] = await services.one(_intake).submit([_parse(services.config, body)])
    return Json(view(taken.payout), 202 if taken.created else 200)


@writes.post(
    "/payouts/batch",
    status_code=202,
    response_model=BatchView,
    responses={200: {"model": BatchView, "description": "Every one of them was taken before"}},
)
async def create_batch(body: BatchRequest, services: Use) -> Json:
    """Owe many payouts, all or none. Repeats are harmless."""
    requests = []
    for index, item in enumerate(body.payouts):
        try:
            requests.append(_parse(services.config, item))
        except Invalid as error:
            raise Invalid(error.code, f"payouts.{index} ({item.id}): {error.detail}") from None
        if index % 1000 == 999:
            await trio.lowlevel.checkpoint()
    taken = await services.one(_intake).submit(requests)
    status = 202 if any(each.created for each in taken) else 200
    return Json({"payouts": [view(each.payout) for each in taken]}, status)


@reads.get("/payouts/{id}", response_model=PayoutView)
async def get_payout(id: str, services: Use) -> Json:  # noqa: A002
    async def read(tx: Tx) -> dict[str, Any]:
        if (payout := await store.get(tx, id)) is None:
            raise NotFound("not_found", "no payout has this id")
        return (await explained_views(tx, [payout]))[0]

    return Json(await services.db.read(read))


@reads.get("/payouts", response_model=PageView)
async def list_payouts(
    services: Use,
    status: Status | Literal[""] = "",
    needs_review: Annotated[bool, Query(alias="needsReview")] = False,
    cursor: Cursor = "",
    limit: Limit = 100,
) -> Json:
    """Oldest first. `nextCursor` is null on the last page."""

    async def read(tx: Tx) -> dict[str, Any]:
        payouts = await store.page(tx, status or None, needs_review, int(cursor or 0), limit + 1)
        after = next_cursor(payouts, limit, lambda each: each.seq)
        return {"payouts": await explained_views(tx, payouts[:limit]), "nextCursor": after}

    return Json(await services.db.read(read))


async def explained_views(tx: Tx, payouts: Sequence[Payout]) -> list[dict[str, Any]]:
    """Views in which a queued payout also says what its wallet is waiting for."""
    names = list({payout.wallet for payout in payouts if payout.status == "queued"})
    wallets = await wallet_states(tx, names) if names else {}
    views = [view(payout) for payout in payouts]
    for payout, shown in zip(payouts, views, strict=True):
        if payout.status == "queued" and payout.wallet in wallets:
            shown["reason"] = wallets[payout.wallet].obstacle(payout.asset) or payout.reason
    return views


def _parse(config: Config, request: PayoutRequest) -> NewPayout:
    return parse_payout(config, request.id, request.asset, request.to, request.amount, request.budget, request.ip)


def _intake(services: Services) -> SharedCommit[list[NewPayout], list[Taken]]:
    async def take(groups: list[list[NewPayout]]) -> list[list[Taken]]:
        requests = [new for group in groups for new in group]
        taken = iter(await services.db.write(create_payouts, services.config, requests))
        return [list(islice(taken, len(group))) for group in groups]

    return SharedCommit(take, weigh=len, weight_max=2000)
