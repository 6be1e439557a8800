"""What is known of the addresses that pay us: which are the house's own funders, and which were contracts."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from vettai.chains.settings import Network
from vettai.config import Config
from vettai.db import Tx

_MINTER = "0x" + "0" * 40


class KnownContracts(NamedTuple):
    seen: set[str]
    unchecked: set[str]
    """The first release stored them as senders, without asking whether they were contracts."""


async def funders_among(tx: Tx, config: Config, network: Network, senders: Iterable[str | None]) -> set[str]:
    """Find those that are our own or cold addresses, a token's mint, or named as funders by the config or an admin."""
    given = set(filter(None, senders))
    listed = {
        _MINTER,
        *config.deposits.funding_addresses,
        *config.shop.funders,
        *config.own_addresses[network.identity],
        *(each.settings.cold_address for each in config.wallets.values() if each.network.identity == network.identity),
    }
    query = "SELECT address FROM funders WHERE chain = $1 AND address = ANY($2)"
    return given & listed | {row["address"] for row in await tx.fetch(query, network.identity, list(given))}


async def add_funder(tx: Tx, network: Network, address: str) -> bool:
    """Return whether it is new."""
    return bool(
        await tx.execute("INSERT INTO funders VALUES ($1, $2) ON CONFLICT DO NOTHING", network.identity, address)
    )


async def add_contracts(tx: Tx, network: Network, addresses: Collection[str]) -> None:
    if addresses:
        query = "INSERT INTO contracts SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING"
        await tx.execute(query, network.identity, sorted(addresses))


async def contracts_among(tx: Tx, network: Network, addresses: Collection[str]) -> KnownContracts:
    query = """
        SELECT address, true FROM contracts WHERE chain = $1 AND address = ANY($2)
        UNION SELECT sender, false FROM receipts JOIN assets ON symbol = asset
        WHERE NOT sender_checked AND sender = ANY($2) AND chain = $1
    """
    rows = await tx.fetch(query, network.identity, list(addresses)) if addresses else []
    seen = {address for address, is_contract in rows if is_contract}
    return KnownContracts(seen, {address for address, _ in rows} - seen)
