"""Users' balances and statements, and the credits, debits and transfers that the backend asks for."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from vettai.config import Config
from vettai.db import Tx, columns
from vettai.errors import Conflict, Problem
from vettai.ledger.accounts import HOUSE, user_account
from vettai.ledger.assets import asset_decimals
from vettai.ledger.journal import Entry, post
from vettai.money import format_amount

Q = TypeVar("Q")
A = TypeVar("A")

BalanceKey = tuple[str, str]
"""An account and an asset."""

# In the order in which a posting locks them.
_LOCK = """
    SELECT account, asset, total - reserved FROM balances
    WHERE (account, asset) IN (SELECT * FROM unnest($1::text[], $2::text[]))
    ORDER BY account, asset FOR NO KEY UPDATE
"""
# One statement, so that a payout which is signed meanwhile is seen once. The limit is a signer's largest pass.
_OWED = """
    SELECT (
        SELECT coalesce(sum(amount), 0) FROM payout_summaries WHERE status = 'sending' AND debit = $1 AND asset = $2
    ), ARRAY(
        SELECT amount FROM payout_summaries
        WHERE status = 'queued' AND wallet = $3 AND asset = $2 AND debit = $1 AND amount <= $4
        ORDER BY wallet, asset, seq LIMIT 2000
    )
"""
_BOOKED = """
    SELECT kind, ref, debit, credit, asset, amount, at FROM journal
    WHERE (kind, ref) IN (SELECT * FROM unnest($1::text[], $2::text[]))
"""
_STATEMENT = """
    SELECT id, at, kind, ref, other, asset, amount FROM user_postings
    WHERE account = $1 AND ($2::text IS NULL OR asset = $2) AND id > $3 ORDER BY id LIMIT $4
"""


async def lock_balances(tx: Tx, purses: Collection[BalanceKey]) -> dict[BalanceKey, int]:
    """Lock those that exist, and return what is free in each."""
    rows = await tx.fetch(_LOCK, *columns(purses, 2)) if purses else []
    return {(account, asset): free for account, asset, free in rows}


async def _left_by_payouts(tx: Tx, wallet: str | None, asset: str, free: int) -> int:
    """What the house keeps once it has paid what it can. The signer holds back the rest, so that stops nothing here."""
    [(sending, queued)] = await tx.fetch(_OWED, HOUSE, asset, wallet, free)
    free -= int(sending)
    for amount in queued:
        if amount <= free:
            free -= amount
    return free


class LockedBalances:
    """Locked free balances. Requests that share a commit spend from them in turn, and each is refused alone."""

    def __init__(self, config: Config, free: dict[BalanceKey, int]) -> None:
        self._config = config
        self._free = Counter(free)
        self.entries: list[Entry] = []
        """What was allowed, for the caller to post."""

    @classmethod
    async def lock(cls, tx: Tx, config: Config, purses: Collection[BalanceKey]) -> "LockedBalances":
        funds = cls(config, await lock_balances(tx, purses))
        for asset in {asset for account, asset in purses if account == HOUSE and not funds._issued(asset)}:
            wallet = config.assets[asset].wallet if asset in config.assets else None
            funds._free[HOUSE, asset] = await _left_by_payouts(tx, wallet, asset, funds._free[HOUSE, asset])
        return funds

    def spend(self, *entries: Entry) -> None:
        """Allow all of these or, with `Conflict`, none."""
        needs = Counter[BalanceKey]()
        for entry in entries:
            needs[entry.debit, entry.asset] += entry.amount
        for (account, asset), need in needs.items():
            if need <= max(self._free[account, asset], 0):
                continue
            if account != HOUSE:
                raise Conflict("insufficient_funds", f"the user's free {asset} does not cover this amount")
            if not self._issued(asset):
                detail = f"the house's {asset}, less the payouts on their way, does not cover this amount"
                raise Conflict("house_underfunded", detail)
        for entry in entries:
            self._free[entry.debit, entry.asset] -= entry.amount
            self._free[entry.credit, entry.asset] += entry.amount
        self.entries += entries

    def _issued(self, asset: str) -> bool:
        return asset in self._config.assets and self._config.assets[asset].wallet is None


def each_or_refusal(handle: Callable[[Q], A], requests: Sequence[Q]) -> list[A | Problem]:
    """Handle requests that share a commit. `handle` must change nothing before it refuses."""
    outcomes: list[A | Problem] = []
    for request in requests:
        try:
            outcomes.append(handle(request))
        except Problem as refusal:
            outcomes.append(refusal)
    return outcomes


class Moved(NamedTuple):
    entry: Entry
    at: datetime
    created: bool


async def book_moves(tx: Tx, config: Config, moves: Sequence[Entry]) -> list[Moved | Problem]:
    """Book credits, debits and transfers, in order. The journal itself remembers their ids."""
    # One writer at a time, so that an id which is not found below is not being booked elsewhere.
    at = await tx.fetchval("SELECT now() FROM pg_advisory_xact_lock(8789, hashtext('moves'))")
    rows = await tx.fetch(_BOOKED, *columns([move[:2] for move in moves], 2))
    booked = {(row["kind"], row["ref"]): (tuple(row)[:6], row["at"]) for row in rows}
    funds = await LockedBalances.lock(
        tx, config, {(side, move.asset) for move in moves for side in (move.debit, move.credit)}
    )

    def book(move: Entry) -> Moved:
        if earlier := booked.get(move[:2]):
            if earlier[0] != move[:6]:
                raise Conflict("id_conflict", f"the id {move.ref} already names a {move.kind} with other content")
            return Moved(move, earlier[1], False)
        funds.spend(move)
        booked[move[:2]] = (move[:6], at)
        tx.emit(f"{move.kind}.booked", f"{move.kind}:{move.ref}", move_view(config, move, at))
        return Moved(move, at, True)

    outcomes = each_or_refusal(book, moves)
    await post(tx, funds.entries)
    return outcomes


def move_view(config: Config, move: Entry, at: datetime) -> dict[str, Any]:
    sender, recipient = move.debit.removeprefix("user:"), move.credit.removeprefix("user:")
    parties = {"from": sender, "to": recipient} if move.kind == "transfer" else {"user": move.user_id}
    amount = format_amount(move.amount, config.assets[move.asset].decimals)
    return {"id": move.ref, **parties, "asset": move.asset, "amount": amount, "createdAt": at}


async def balances_of(tx: Tx, user: str) -> dict[str, dict[str, str]]:
    query = """
        SELECT asset, decimals, total, reserved, total - reserved AS free
        FROM balances JOIN assets ON symbol = asset WHERE account = $1 ORDER BY asset
    """
    return {
        row["asset"]: {name: format_amount(row[name], row["decimals"]) for name in ("total", "reserved", "free")}
        for row in await tx.fetch(query, user_account(user))
    }


async def statement_of(tx: Tx, user: str, asset: str | None, after_id: int, limit: int) -> list[dict[str, Any]]:
    """A user's postings, oldest first, each with the total that it left."""
    account, decimals = user_account(user), await asset_decimals(tx)
    query = "SELECT asset, sum(amount) FROM user_postings WHERE account = $1 AND id <= $2 GROUP BY asset"
    totals = Counter({row["asset"]: row["sum"] for row in await tx.fetch(query, account, after_id)})
    lines = []
    for entry_id, at, kind, ref, other, symbol, amount in await tx.fetch(_STATEMENT, account, asset, after_id, limit):
        totals[symbol] += amount
        origin = {"id": str(entry_id), "at": at, "kind": kind, "ref": ref, "counterparty": other, "asset": symbol}
        amounts = {"amount": amount, "balance": totals[symbol]}
        lines.append(origin | {name: format_amount(units, decimals[symbol]) for name, units in amounts.items()})
    return lines
