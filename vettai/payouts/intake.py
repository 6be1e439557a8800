"""Taking payouts. It needs only the database, never a node."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from vettai.addresses import parse_address
from vettai.chains.nimiq.wire import SUPPLY_LUNA
from vettai.config import Config
from vettai.db import Tx, columns
from vettai.errors import Conflict, Invalid
from vettai.money import parse_amount
from vettai.payouts import store
from vettai.payouts.model import NewPayout, Payout
from vettai.settings.chains import Wallet

_INSERT = f"""
    INSERT INTO payouts (id, wallet, asset, decimals, recipient, amount, kind, debit, reserve, user_id, route, status)
    SELECT id, wallet, asset, decimals, recipient, amount, kind, debit, reserve, user_id, route::jsonb, 'queued'
    FROM unnest(
        $1::text[], $2::text[], $3::text[], $4::int[], $5::text[], $6::numeric[], $7::text[], $8::text[],
        $9::text[], $10::text[], $11::text[]
    ) n (id, wallet, asset, decimals, recipient, amount, kind, debit, reserve, user_id, route)
    ON CONFLICT (id) DO NOTHING
    RETURNING {store.COLUMNS}
"""


class Taken(NamedTuple):
    payout: Payout
    created: bool


def wallet_of(config: Config, symbol: str) -> Wallet:
    """The wallet that pays an asset, or `Invalid`."""
    if (name := config.asset(symbol).wallet) is None:
        raise Invalid("ledger_only_asset", f"{symbol} exists only in the ledger, and is on no chain")
    return config.wallets[name]


def parse_recipient(config: Config, wallet: Wallet, text: str) -> str:
    """The canonical spelling of an address that this wallet may pay, or `Invalid`."""
    recipient = parse_address(wallet.network.kind, text)
    if recipient in config.own_addresses[wallet.network.identity]:
        raise Invalid("own_address", f"{recipient} is the treasury's own address")
    if any(recipient == asset.token for asset in wallet.tokens.values()):
        raise Invalid("invalid_address", f"{recipient} is a token's contract, where money is lost for ever")
    return recipient


def parse_payout(config: Config, payout_id: str, symbol: str, to: str, amount: str) -> NewPayout:
    """A caller's request as a payout from the house, or `Invalid`."""
    wallet, decimals = wallet_of(config, symbol), config.assets[symbol].decimals
    units = parse_amount(amount, decimals)
    if wallet.network.kind == "nimiq" and units > SUPPLY_LUNA:
        raise Invalid("invalid_amount", "the amount is more than all the NIM there is")
    return NewPayout(payout_id, wallet.name, symbol, decimals, parse_recipient(config, wallet, to), units)


async def create_payouts(tx: Tx, requests: Sequence[NewPayout]) -> list[Taken]:
    """Store those that are new, and find the rest. Raises `Conflict` if an id has other content."""
    firsts: dict[str, NewPayout] = {}
    for request in requests:
        firsts.setdefault(request.id, request)
    rows = [(*new[:-1], new.route and orjson.dumps(new.route).decode()) for new in firsts.values()]
    created = {row["id"]: Payout._make(row) for row in await tx.fetch(_INSERT, *columns(rows, 11))}
    stored = dict(created)
    if repeats := [payout_id for payout_id in firsts if payout_id not in created]:
        stored |= {payout.id: payout for payout in await store.select(tx, "WHERE id = ANY($1)", repeats)}
    for payout in created.values():
        store.announce(tx, payout, payout.status)
    for request in requests:
        _require_same(request, stored[request.id])
    return [Taken(stored[request.id], created.pop(request.id, None) is not None) for request in requests]


def _require_same(request: NewPayout, payout: Payout) -> None:
    if (request.asset, request.recipient, request.amount) != (payout.asset, payout.recipient, payout.amount):
        raise Conflict("id_conflict", f"the id {request.id} already names a payout with other content")
