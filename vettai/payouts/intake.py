"""Taking payouts. It needs only the database, never a node."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import orjson

from vettai.addresses import parse_address
from vettai.chains.nimiq.wire import SUPPLY_LUNA
from vettai.config import Config
from vettai.db import Tx, columns
from vettai.errors import Conflict, Invalid
from vettai.money import format_amount, parse_amount
from vettai.payouts import store
from vettai.payouts.admission import allowances
from vettai.payouts.admission.gates import Usage, pass_gates, uses_allowance
from vettai.payouts.admission.ips import hash_ips, parse_ip
from vettai.payouts.model import NewPayout, Payout
from vettai.settings.chains import Wallet

_STORED = "id, wallet, asset, decimals, recipient, amount, kind, debit, reserve, user_id, budget, ip_hash"
_stored_fields = attrgetter(*_STORED.split(", "))
_INSERT = f"""
    INSERT INTO payouts ({_STORED}, route, reason, status)
    SELECT {_STORED}, route::jsonb, gate, CASE WHEN gate IS NULL THEN 'queued' ELSE 'held' END
    FROM unnest(
        $1::text[], $2::text[], $3::text[], $4::int[], $5::text[], $6::numeric[], $7::text[], $8::text[],
        $9::text[], $10::text[], $11::text[], $12::bytea[], $13::text[], $14::text[]
    ) n ({_STORED}, route, gate)
    ON CONFLICT (id) DO NOTHING
    RETURNING {store.COLUMNS}
"""
content_of = attrgetter("asset", "recipient", "amount", "budget", "ip_hash")
"""What must be equal for a request to be a repeat."""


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


def parse_payout(
    config: Config, payout_id: str, symbol: str, to: str, amount: str, budget: str | None = None, ip: str | None = None
) -> NewPayout:
    """A caller's request as a payout from the house, or `Invalid`."""
    wallet, decimals = wallet_of(config, symbol), config.assets[symbol].decimals
    units = parse_units(wallet, amount, decimals)
    if budget is not None:
        _require_budget(config, budget, symbol)
    recipient, player = parse_recipient(config, wallet, to), None if ip is None else parse_ip(ip)
    return NewPayout(payout_id, wallet.name, symbol, decimals, recipient, units, budget=budget, ip=player)


def parse_units(wallet: Wallet, amount: str, decimals: int) -> int:
    """An amount that this wallet's chain could carry, or `Invalid`."""
    units = parse_amount(amount, decimals)
    if wallet.network.kind == "nimiq" and units > SUPPLY_LUNA:
        raise Invalid("invalid_amount", "the amount is more than all the NIM there is")
    return units


async def create_payouts(tx: Tx, config: Config, requests: Sequence[NewPayout]) -> list[Taken]:
    """Store those that are new, as queued or held, and find the rest.

    Raises `Conflict` if an id has other content, or if a new claim could never fit its daily cap.
    """
    hashes = await hash_ips(tx, {request.ip for request in requests if request.ip})
    requests = [request._replace(ip_hash=hashes[request.ip]) if request.ip else request for request in requests]
    firsts: dict[str, NewPayout] = {}
    for request in requests:
        firsts.setdefault(request.id, request)
    usage = await allowances.lock_usage(tx, config, requests)
    # A repeat must not use an allowance twice. Under the lock, no twin of it can be stored after this look.
    stored = await _find(tx, [new.id for new in firsts.values() if uses_allowance(config, new)])
    rows = [_row(config, usage, new) for new in firsts.values() if new.id not in stored]
    created = {row["id"]: Payout._make(row) for row in await tx.fetch(_INSERT, *columns(rows, 14))}
    await allowances.record(tx, config, usage.day, list(created.values()))
    stored |= created
    stored |= await _find(tx, [payout_id for payout_id in firsts if payout_id not in stored])
    for payout in created.values():
        store.announce(tx, payout, payout.status)
    for request in requests:
        if content_of(request) != content_of(stored[request.id]):
            raise Conflict("id_conflict", f"the id {request.id} already names a payout with other content")
    return [Taken(stored[request.id], created.pop(request.id, None) is not None) for request in requests]


async def _find(tx: Tx, ids: list[str]) -> dict[str, Payout]:
    return {payout.id: payout for payout in await store.select(tx, "WHERE id = ANY($1)", ids)} if ids else {}


def _row(config: Config, usage: Usage, new: NewPayout) -> tuple[object, ...]:
    cap = config.caps[new.budget].per_recipient_daily if new.budget else None
    if cap is not None and new.amount > cap:
        most = f"{format_amount(cap, new.decimals)} {new.asset}"
        raise Conflict("over_daily_cap", f"{new.id} could never be paid: {new.budget} allows a recipient {most} a day")
    return (*_stored_fields(new), new.route and orjson.dumps(new.route).decode(), pass_gates(config, usage, new))


def _require_budget(config: Config, name: str, symbol: str) -> None:
    if name not in config.caps:
        raise Invalid("unknown_budget", f"no budget is named {name!r}; there are [{', '.join(config.caps)}]")
    if config.caps[name].asset != symbol:
        raise Invalid("wrong_asset", f"the budget {name} pays {config.caps[name].asset}, not {symbol}")
