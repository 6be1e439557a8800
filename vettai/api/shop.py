"""Orders, the money that came in, and refunds."""

from typing import Annotated, Literal

from fastapi import Path, Request
from pydantic import Field
from typing_extensions import TypedDict

from vettai.api.auth import authority, scoped_router
from vettai.api.schemas import AddressText, Body, Cursor, Id, Json, Limit, Reasoned, Symbol, creates
from vettai.api.services import Services, ServicesDep, provided
from vettai.db import SharedCommit
from vettai.db.pages import next_cursor
from vettai.errors import NotFound
from vettai.payouts import model
from vettai.payouts.model import PayoutView
from vettai.settings.shop import ORDER_SECONDS_MAX
from vettai.shop import orders, refunds
from vettai.shop.orders import NewOrder, Placed
from vettai.shop.refunds import ReceiptView
from vettai.shop.rules import OrderStatus, OrderView, UnpaidReason, view
from vettai.views import Amount

reads, writes, admin = scoped_router("read", "shop"), scoped_router("write", "shop"), scoped_router("admin", "shop")
routers = [writes, reads, admin]

ReceiptId = Annotated[str, Path(pattern=r"^[^\x00]{1,300}$")]


class OrderRequest(Body):
    id: Id
    asset: Symbol
    amount: Amount
    sender: AddressText | None = Field(None, alias="from", description="The only address that may pay it")
    expires_in_seconds: int | None = Field(None, gt=0, le=ORDER_SECONDS_MAX)


class RefundRequest(Reasoned):
    even_if_funding: bool = Field(False, description="Needed for a payment with no memo, which may be a top-up")


class OrdersView(TypedDict):
    orders: list[OrderView]
    nextCursor: str | None


class ReceiptsView(TypedDict):
    receipts: list[ReceiptView]
    nextCursor: str | None


class OrderIntake:
    """Orders that arrive together share a commit."""

    def __init__(self, services: Services) -> None:
        self.submit = SharedCommit[NewOrder, Placed](
            lambda batch: services.db.write(orders.create_orders, services.config, batch)
        ).submit


Intake = Annotated[OrderIntake, provided(OrderIntake)]


@writes.post("/orders", **creates(OrderView))
async def create_order(body: OrderRequest, services: ServicesDep, intake: Intake) -> Json[OrderView]:
    """Get the address and the memo that a player pays with."""
    new = orders.parse_order(services.config, body.id, body.asset, body.amount, body.sender, body.expires_in_seconds)
    placed = await intake.submit(new)
    return Json(view(placed.order), 201 if placed.created else 200)


@reads.get("/orders/{id}", response_model=OrderView)
async def get_order(id: Id, services: ServicesDep) -> Json[OrderView]:  # noqa: A002
    if (order := await services.db.read(orders.get, id)) is None:
        raise NotFound("not_found", "no order has this id")
    return Json(view(order))


@reads.get("/orders", response_model=OrdersView)
async def list_orders(
    services: ServicesDep, status: OrderStatus | Literal[""] = "", cursor: Cursor = "", limit: Limit = 100
) -> Json[OrdersView]:
    """Oldest first. `nextCursor` is null on the last page."""
    found = await services.db.read(orders.page, status or None, int(cursor or 0), limit + 1)
    after = next_cursor(found, limit, lambda each: each.seq)
    return Json({"orders": [view(order) for order in found[:limit]], "nextCursor": after})


@reads.get("/receipts", response_model=ReceiptsView)
async def list_receipts(
    services: ServicesDep,
    outcome: UnpaidReason | Literal["paid", "funding", "deposit", "unknown_sender", "no_log", ""] = "",
    refundable: bool = False,
    cursor: Cursor = "",
    limit: Limit = 100,
) -> Json[ReceiptsView]:
    """Money that came in, oldest first. `refundable` leaves only what bought nothing and is still to be refunded."""
    found = await services.db.read(refunds.page, outcome or None, refundable, int(cursor or 0), limit + 1)
    after = next_cursor(found, limit, lambda each: each.seq)
    return Json({"receipts": [refunds.view(receipt) for receipt in found[:limit]], "nextCursor": after})


@reads.get("/receipts/{id}", response_model=ReceiptView)
async def get_receipt(id: ReceiptId, services: ServicesDep) -> Json[ReceiptView]:  # noqa: A002
    return Json(refunds.view(await services.db.read(refunds.get, id)))


@admin.post("/receipts/{id}/refund", **creates(PayoutView, 202))
async def refund_receipt(
    id: ReceiptId,  # noqa: A002
    body: RefundRequest,
    request: Request,
    services: ServicesDep,
) -> Json[PayoutView]:
    """Send money that bought nothing back to its sender, once."""
    who = authority(request, body.reason)
    refund = await services.db.write(refunds.refund, services.config, who, id, body.even_if_funding)
    return Json(model.view(refund.payout), 202 if refund.created else 200)
