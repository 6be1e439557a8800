"""Registering users' addresses for gas."""

from fastapi import Request
from pydantic import Field

from vettai.api.auth import authority, scoped_router
from vettai.api.schemas import AddressText, Body, Cursor, Json, Limit, Reasoned, User, View, creates
from vettai.api.services import Use
from vettai.chains.evm.addresses import parse_evm_address
from vettai.config import Config
from vettai.errors import Conflict, Invalid
from vettai.gas import addresses
from vettai.payouts.intake import parse_recipient
from vettai.settings.gas import GasNetwork

reads, writes, admin = scoped_router("read", "gas"), scoped_router("write", "gas"), scoped_router("admin", "gas")
routers = [writes, reads, admin]


class GasAddressRequest(Body):
    user: User
    address: AddressText
    network: str = Field("", description="Needed only if several networks have a gas wallet")


class GasAddressView(View):
    network: str
    address: str
    user: str


class GasAddressStateView(GasAddressView):
    top_ups: int
    in_flight: bool
    stopped: bool


class GasAddressesView(View):
    addresses: list[GasAddressStateView]
    next_cursor: str | None


class GasResumedView(View):
    payouts: list[str] = Field(description="The unpaid top-ups that no longer stop the address")


@writes.post("/gas/addresses", **creates(GasAddressView))
async def register_gas_address(body: GasAddressRequest, services: Use) -> Json:
    """Keep a user's address in gas, from the next pass on."""
    station = _station(services.config, body.network)
    address = parse_recipient(services.config, station.wallet, body.address)
    created = await services.db.write(addresses.register, station, address, body.user)
    return Json(addresses.view(station, address, body.user), 201 if created else 200)


@writes.delete("/gas/addresses/{address}", response_model=GasAddressView)
async def unregister_gas_address(address: AddressText, services: Use, network: str = "") -> Json:
    station, address = _station(services.config, network), parse_evm_address(address)
    return Json(addresses.view(station, address, await services.db.write(addresses.unregister, station, address)))


@reads.get("/gas/addresses", response_model=GasAddressesView)
async def list_gas_addresses(services: Use, network: str = "", cursor: Cursor = "", limit: Limit = 100) -> Json:
    """Oldest first. `nextCursor` is null on the last page."""
    return Json(await services.db.read(addresses.page, _station(services.config, network), int(cursor or 0), limit))


@admin.post("/gas/addresses/{address}/resume", response_model=GasResumedView)
async def resume_gas_address(
    address: AddressText, body: Reasoned, request: Request, services: Use, network: str = ""
) -> Json:
    """Top up an address again, a user's or ours, after a top-up that failed or was cancelled."""
    station, address = _station(services.config, network), parse_evm_address(address)
    pardoned = await services.db.write(addresses.resume, authority(request, body.reason), station, address)
    return Json({"payouts": pardoned})


def _station(config: Config, network: str) -> GasNetwork:
    if not config.stations:
        raise Conflict("no_gas_wallet", "the config has no [gas.NETWORK] section")
    if not network and len(config.stations) == 1:
        [network] = config.stations
    if network not in config.stations:
        raise Invalid("unknown_network", f"network must be one with a gas wallet: {', '.join(config.stations)}")
    return config.stations[network]
