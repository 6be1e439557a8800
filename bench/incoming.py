"""10,000 orders, all paid while the service is down."""

import time
from collections.abc import Iterator

from bench import Figure
from bench._load import post_all
from bench._nimiq_rig import add_nimiq, downtime
from bench._rig import open_rig
from vettai.chains.nimiq.wire import address_of
from vettai.sandbox.nimiq import player_key
from vettai.sandbox.service import wait_until

_ORDERS = 10_000
_LUNA = 100_000


def run() -> Iterator[Figure]:
    with open_rig() as rig:
        chain, key = add_nimiq(rig, _LUNA), player_key("buyer")
        rig.start()
        orders = [{"id": str(number), "asset": "NIM", "amount": "1"} for number in range(_ORDERS)]
        yield Figure("orders taken, 64 clients", post_all(rig.api, "/v1/orders", orders, 64)[0], "/s")
        pending = rig.api.get("/v1/orders", params={"limit": _ORDERS}).json()["orders"]
        with downtime(rig):
            chain.fund(address_of(bytes(key.verify_key)), _ORDERS * _LUNA)
            for number, order in enumerate(pending, 1):
                chain.pay(key, order["payTo"], _LUNA, order["memo"].encode())
                if number % 500 == 0:
                    chain.finalize()
        started = time.perf_counter()
        unpaid = "/v1/orders?status=pending&limit=1"
        wait_until(lambda: not rig.api.get(unpaid).json()["orders"], "the backlog", seconds=600, every=0.1)
        seconds = time.perf_counter() - started
        if len(rig.api.get("/v1/orders", params={"status": "paid", "limit": _ORDERS}).json()["orders"]) != _ORDERS:
            raise SystemExit("not every order was paid, so the figure would mean nothing")
        yield Figure("10,000 payments booked and their orders paid, from start-up", seconds, "s", "under 20")
