"""Health, status and the event feed."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter

from vettai.api.auth import scoped_router
from vettai.api.problems import PROBLEM_RESPONSES
from vettai.api.schemas import Cursor, Json, Limit, View
from vettai.api.services import ActorView, Use
from vettai.chains.settings import Wallet
from vettai.config import Config
from vettai.db import Tx
from vettai.db.alerts import open_alerts
from vettai.db.events import event_view, events_after
from vettai.errors import NotFound, Unavailable
from vettai.ledger.journal import booked_holdings
from vettai.money import format_amount
from vettai.payouts import store
from vettai.wallets.store import wallet_state

health = APIRouter(tags=["health"], responses={code: PROBLEM_RESPONSES[code] for code in (404, 422, 503)})
reads = scoped_router("read", "status")
routers = [health, reads]


class HealthView(View):
    status: str


class HoldingView(View):
    asset: str
    address: str
    amount: str


class WalletView(View):
    name: str
    network: str
    address: str
    account: str | None
    ready: bool
    paused: bool
    reason: str | None
    waiting: dict[str, str]
    epoch: int
    next_slot: int | None
    books_block: int | None
    balances: list[HoldingView]


class AlertView(View):
    kind: str
    subject: str
    message: str
    since: datetime


class StatusView(View):
    payouts: dict[str, int]
    wallets: list[WalletView]
    actors: list[ActorView]
    alerts: list[AlertView]


class EventView(View):
    id: str
    type: str
    at: datetime
    data: dict[str, Any]


class EventsView(View):
    events: list[EventView]
    next_cursor: str


@health.get("/healthz", response_model=HealthView)
async def alive() -> Json:
    return Json({"status": "alive"})


@health.get("/readyz", response_model=HealthView)
async def ready(services: Use, wallet: str | None = None) -> Json:
    """Able to take requests and, if a wallet is named, to pay from it."""
    if wallet is None:
        await services.db.read(_ping, seconds=3)
    elif wallet not in services.config.wallets:
        raise NotFound("not_found", "no wallet has this name")
    elif (await services.db.read(wallet_state, wallet, seconds=3)).obstacle():
        # This call needs no key, so it keeps addresses and balances to itself.
        raise Unavailable("wallet_not_ready", "the wallet cannot pay just now; /v1/status says why")
    return Json({"status": "ready"})


@reads.get("/status", response_model=StatusView)
async def get_status(services: Use) -> Json:
    """Counts, wallets and alerts of the whole deployment, and the actors of the process that answers."""
    return Json(await services.db.read(read_status, services.config) | {"actors": services.actors()})


@reads.get("/events", response_model=EventsView)
async def list_events(services: Use, cursor: Cursor = "", limit: Limit = 1000) -> Json:
    """Oldest first. `nextCursor` is always set: ask with it again to get whatever has happened since."""
    events = await services.db.read(events_after, int(cursor or 0), limit)
    next_cursor = str(events[-1].id) if events else cursor or "0"
    return Json({"events": [event_view(event) for event in events], "nextCursor": next_cursor})


async def _ping(tx: Tx) -> None:
    """Beginning the transaction is the whole test."""


async def read_status(tx: Tx, config: Config) -> dict[str, Any]:
    return {
        "payouts": {**await store.counts(tx), "needsReview": await store.count_reviews(tx)},
        "wallets": [await wallet_view(tx, wallet) for wallet in config.wallets.values()],
        "alerts": [alert._asdict() for alert in await open_alerts(tx)],
    }


async def wallet_view(tx: Tx, wallet: Wallet) -> dict[str, Any]:
    state = await wallet_state(tx, wallet.name)
    return {
        "name": wallet.name,
        "network": wallet.settings.network,
        "address": state.address,
        "account": state.account,
        "ready": state.obstacle() is None,
        "paused": state.paused is not None,
        "reason": state.obstacle(),
        "waiting": state.waiting,
        "epoch": state.epoch,
        "nextSlot": state.next_slot if state.cursor else None,
        "booksBlock": state.cursor.books_block if state.cursor else None,
        "balances": [
            {"asset": held.asset, "address": held.address, "amount": format_amount(amount, held.decimals)}
            for held, amount in (await booked_holdings(tx, wallet.holdings)).items()
        ],
    }
