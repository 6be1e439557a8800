"""Takes withdrawals. Checks run cheapest first and the reserve comes last, so that a refusal holds nothing."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import trio

from vettai.chains.evm.routes import BridgeQuote
from vettai.chains.rpc import Node, NodeUnavailable
from vettai.config import Config
from vettai.db import Database, DatabaseUnavailable, SharedCommit, Tx
from vettai.errors import Conflict, Invalid, Problem, Unavailable
from vettai.ledger.accounts import canonical_user, user_account
from vettai.ledger.journal import Reserve, booked_holdings, take_reserve
from vettai.money import format_amount, parse_amount
from vettai.payouts.intake import parse_recipient
from vettai.payouts.model import NewPayout, mint_id
from vettai.settings.withdrawals import WithdrawalRoute
from vettai.wallets.store import wallet_states
from vettai.withdrawals import limits, model, store
from vettai.withdrawals.model import Withdrawal
from vettai.withdrawals.prices import fresh_prices
from vettai.withdrawals.route_status import RouteStatusCache, unreachable
from vettai.withdrawals.signin import SignedIn, is_anothers_on, verifies_on
from vettai.withdrawals.store import NewWithdrawal

# The house's own waiting payouts are left out: one that it cannot afford must not stop users from withdrawing.
_PROMISED = """
    SELECT wallet, asset, sum(amount) FROM payout_summaries
    WHERE status IN ('held', 'queued', 'sending') AND (status = 'sending' OR reserve IS NOT NULL)
    GROUP BY wallet, asset
"""
# A user's day spans assets and a bridge's room spans users, so no balance's lock covers them. Processes take turns.
_TAKE_TURN = "SELECT pg_advisory_xact_lock(8789, hashtext('withdrawals'))"


class Checked(NamedTuple):
    request: NewWithdrawal
    bridge: BridgeQuote | None


class Accepted(NamedTuple):
    withdrawal: Withdrawal
    created: bool


class Conditions(NamedTuple):
    prices: dict[str, int]
    closed_wallets: set[str]
    """Paused, or with books not yet opened."""


def find_route(config: Config, symbol: str, chain_id: int) -> WithdrawalRoute:
    config.asset(symbol)
    if (symbol, chain_id) not in config.routes:
        chains = [chain for asset, chain in config.routes if asset == symbol]
        raise Invalid("unknown_route", f"{symbol} cannot be withdrawn to chain {chain_id}; it can to {chains}")
    return config.routes[symbol, chain_id]


def paused(symbol: str) -> Unavailable:
    return Unavailable("withdrawals_paused", f"withdrawals of {symbol} are paused; try again later")


class WithdrawalIntake:
    def __init__(self, config: Config, db: Database, nodes: Mapping[str, Node]) -> None:
        self._config = config
        self._db = db
        self._nodes = nodes
        self._route_status = RouteStatusCache(nodes, config.withdrawals.cache_seconds)
        self._conditions = SharedCommit[None, Conditions](self._read_conditions)
        self._unmined = SharedCommit[None, Counter[tuple[str, int]]](self._read_unmined)
        self._intake = SharedCommit[Checked, Accepted](lambda batch: db.write(_take, config, batch))

    async def accept(self, user: SignedIn, key: str, symbol: str, amount: str, chain_id: int) -> Accepted:
        route = find_route(self._config, symbol, chain_id)
        request = self._request(user, key, route, parse_amount(amount, route.decimals))
        try:
            return await self._intake.submit(await self._check(user, route, request))
        except DatabaseUnavailable:
            raise
        except (Conflict, Unavailable):
            # A repeat gets its withdrawal back whatever has changed since, even by its own doing.
            if found := await self._db.write(store.find, [request.payout.id]):
                return Accepted(request.require_same(found[request.payout.id]), created=False)
            raise

    async def describe_routes(self) -> list[dict[str, Any]]:
        """A route that cannot be read says so, and hides no other."""
        conditions, routes = await self._conditions.submit(None), self._config.routes
        unmined = await self._unmined.submit(None)
        views = {
            key: {"asset": r.asset, "chainId": r.chain_id, "bridged": bool(r.bridged)} for key, r in routes.items()
        }

        async def describe(route: WithdrawalRoute, shown: dict[str, Any]) -> None:
            try:
                allowed = await self._allowed(route, conditions, unmined[route.asset, route.chain_id])
                least, most = (format_amount(units, route.decimals) for units in allowed)
                shown |= {"available": True, "reason": None, "minAmount": least, "maxAmount": most}
            except Problem as problem:
                shown |= {"available": False, "reason": problem.code, "minAmount": None, "maxAmount": None}

        async with trio.open_nursery() as nursery:
            for key, route in routes.items():
                nursery.start_soon(describe, route, views[key])
        return list(views.values())

    def _request(self, user: SignedIn, key: str, route: WithdrawalRoute, amount: int) -> NewWithdrawal:
        owner = canonical_user(user.address)
        # The id follows from the key, so a repeat finds its payout by the same unique index as any other.
        payout_id = mint_id("withdrawal", hashlib.sha256(f"{owner} {key}".encode()).hexdigest()[:32])
        recipient = parse_recipient(self._config, route.wallet, user.address)
        payout = NewPayout(payout_id, route.wallet, route.asset, recipient, amount, kind="withdrawal")._replace(
            debit=user_account(owner), reserve="own", user_id=owner, route=route.bridged
        )
        return NewWithdrawal(payout, route.chain_id)

    async def _check(self, user: SignedIn, route: WithdrawalRoute, request: NewWithdrawal) -> Checked:
        conditions, amount = await self._conditions.submit(None), request.payout.amount
        _require_open(route, conditions)
        model.check_value(amount, route.decimals, conditions.prices.get(route.asset), self._config.withdrawal_usd_range)
        limits.outflow_room(self._config, route.asset, amount)
        if quote := await self._route_status.quote(route):
            limits.bridge_room(self._config, route.asset, quote, 0, amount)
        await self._check_owner(user, route)
        return Checked(request._replace(usd=amount * conditions.prices[route.asset] // 10**route.decimals), quote)

    async def _check_owner(self, user: SignedIn, route: WithdrawalRoute) -> None:
        try:
            if not await verifies_on(self._nodes[route.network], user):
                raise Conflict("wallet_not_on_chain", f"the signed-in contract is not yours on chain {route.chain_id}")
            if route.bridged and await is_anothers_on(self._nodes[route.wallet.settings.network], user):
                raise Conflict("wallet_not_on_chain", "the signed-in contract is not yours on the treasury's chain")
        except NodeUnavailable:
            raise unreachable(route) from None

    async def _allowed(self, route: WithdrawalRoute, conditions: Conditions, unmined: int) -> tuple[int, int]:
        _require_open(route, conditions)
        price = conditions.prices.get(route.asset)
        least, most = model.amount_range(route.decimals, price, self._config.withdrawal_usd_range)
        most = min(most, limits.outflow_room(self._config, route.asset, least) or most)
        if quote := await self._route_status.quote(route):
            most = min(most, limits.bridge_room(self._config, route.asset, quote, unmined, least))
        return least, most

    async def _read_unmined(self, askers: list[None]) -> list[Counter[tuple[str, int]]]:
        return [await self._db.read(limits.unmined)] * len(askers)

    async def _read_conditions(self, askers: list[None]) -> list[Conditions]:
        async def read(tx: Tx) -> Conditions:
            states = await wallet_states(tx, list(self._config.wallets))
            closed = {name for name, state in states.items() if state.paused or state.cursor is None}
            return Conditions(await fresh_prices(tx, self._config), closed)

        return [await self._db.read(read)] * len(askers)


def _require_open(route: WithdrawalRoute, conditions: Conditions) -> None:
    if route.paused or route.wallet.name in conditions.closed_wallets:
        raise paused(route.asset)


async def _take(tx: Tx, config: Config, batch: Sequence[Checked]) -> list[Accepted | Problem]:
    """All on one connection, so that no number of requests can wait on each other for the pool."""
    await tx.execute(_TAKE_TURN)
    requests = [each.request for each in batch]
    stored = await store.find(tx, [request.payout.id for request in requests])
    funds, unmined = await _uncommitted_funds(tx, config), await limits.unmined(tx)
    day = await limits.Day.read(tx, {request.payout.user_id for request in requests})
    reserved: dict[str, NewWithdrawal] = {}
    refusals: dict[int, Problem] = {}
    # Postings lock balances in this order too.
    for index, request in sorted(enumerate(requests), key=lambda pair: (pair[1].payout.debit, pair[1].payout.asset)):
        payout = request.payout
        if payout.id in stored or payout.id in reserved:
            continue
        try:
            if quote := batch[index].bridge:
                limits.bridge_room(config, payout.asset, quote, unmined[payout.asset, request.chain_id], payout.amount)
            day.check(config, request)
            if payout.amount > funds[payout.wallet.name, payout.asset]:
                raise Conflict("treasury_short", f"the treasury cannot pay this much {payout.asset} just now")
            if not await take_reserve(tx, Reserve(payout.debit, payout.asset, payout.amount)):
                raise Conflict("insufficient_funds", "the free balance does not cover this amount")
        except Conflict as refusal:
            refusals[index] = refusal
            continue
        funds[payout.wallet.name, payout.asset] -= payout.amount
        unmined[payout.asset, request.chain_id] += payout.amount
        day.add(payout.user_id, payout.asset, 1, request.usd, payout.amount)
        reserved[payout.id] = request
    if reserved:
        stored |= zip(reserved, await store.create(tx, config, list(reserved.values())), strict=True)
    return [
        refusals.get(index) or Accepted(request.require_same(stored[name]), reserved.get(name) is request)
        for index, request in enumerate(requests)
        for name in [request.payout.id]
    ]


async def _uncommitted_funds(tx: Tx, config: Config) -> Counter[tuple[str, str]]:
    """By wallet and asset. A payout that settles between the two reads makes this too high, never too low."""
    holdings = {route.wallet.funds[route.asset]: route.wallet.name for route in config.routes.values()}
    booked = await booked_holdings(tx, list(holdings))
    funds = Counter({(wallet, holding.asset): booked[holding] for holding, wallet in holdings.items()})
    funds.subtract({(wallet, asset): amount for wallet, asset, amount in await tx.fetch(_PROMISED)})
    return funds
