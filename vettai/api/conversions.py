"""The backend's conversions: reserve, send, then complete or cancel."""

from datetime import datetime
from typing import Annotated

from fastapi import Path, Query, Request
from pydantic import Field

from vettai.api.auth import authority, scoped_router
from vettai.api.schemas import AddressText, Body, Cursor, Id, Json, Limit, Symbol, User, View, creates
from vettai.api.services import Use
from vettai.api.withdrawals import ChainId, WithdrawalView
from vettai.db.pages import next_cursor
from vettai.views import Amount
from vettai.withdrawals import conversions
from vettai.withdrawals.conversions import Status, view

reads, writes = scoped_router("read", "conversions"), scoped_router("write", "conversions")
routers = [writes, reads]

ConversionId = Annotated[str, Path(alias="id")]


class ConversionRequest(Body):
    id: Id
    user: User
    asset: Symbol
    amount: Amount


class ConversionSendRequest(Body):
    to: AddressText
    chain_id: ChainId | None = Field(None, description="Left out, the asset's own chain")


class ConversionView(View):
    id: str
    user: str
    asset: str
    amount: Amount
    status: Status
    withdrawal: WithdrawalView | None
    created_at: datetime


class ConversionsView(View):
    conversions: list[ConversionView]
    next_cursor: str | None


@writes.post("/conversions", **creates(ConversionView))
async def create_conversion(body: ConversionRequest, services: Use) -> Json:
    """Reserve part of a user's free balance."""
    terms = (body.id, body.user, body.asset, body.amount)
    conversion, created = await services.db.write(conversions.reserve, services.config, *terms)
    return Json(view(conversion), 201 if created else 200)


@writes.post("/conversions/{id}/send", **creates(ConversionView, 202))
async def send_conversion(name: ConversionId, body: ConversionSendRequest, services: Use) -> Json:
    """Send the reserved amount to any address, once."""
    conversion, created = await services.db.write(conversions.send, services.config, name, body.to, body.chain_id)
    return Json(view(conversion), 202 if created else 200)


@writes.post("/conversions/{id}/complete", response_model=ConversionView)
async def complete_conversion(name: ConversionId, services: Use) -> Json:
    """Close a conversion that is `sent`."""
    return Json(view(await services.db.write(conversions.complete, name)))


@writes.post("/conversions/{id}/cancel", response_model=ConversionView)
async def cancel_conversion(name: ConversionId, request: Request, services: Use) -> Json:
    """Free the reserve. It is refused once the withdrawal is signed, unless that has failed."""
    by = authority(request, "its conversion was cancelled")
    return Json(view(await services.db.write(conversions.cancel, name, by)))


@reads.get("/conversions/{id}", response_model=ConversionView)
async def get_conversion(name: ConversionId, services: Use) -> Json:
    return Json(view(await services.db.read(conversions.get, name)))


@reads.get("/conversions", response_model=ConversionsView)
async def list_conversions(
    services: Use, open_only: Annotated[bool, Query(alias="open")] = False, cursor: Cursor = "", limit: Limit = 100
) -> Json:
    """Oldest first. `open=true` leaves out the completed and the cancelled."""
    found = await services.db.read(conversions.page, open_only, int(cursor or 0), limit + 1)
    after = next_cursor(found, limit, lambda each: each.seq)
    return Json({"conversions": list(map(view, found[:limit])), "nextCursor": after})
