"""A gas wallet that fills users' addresses, and refills the key of the smart account as that pays its fees."""

import random

from vettai.addresses import evm_address
from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.audit import Found
from vettai.sandbox.drill.backend import Backend
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Truth
from vettai.sandbox.drill.work.base import Work
from vettai.sandbox.stage import new_wallet

_USER_WEI = 5 * 10**12
_KEY_MARGIN_WEI = 5 * 10**15


class Gas(Work):
    name = "gas"
    every_seconds = 4

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        config, self._chain = arena.stage.config, arena.stage.appchain
        config["wallets"]["gas"] = new_wallet(arena.stage.directory / "drill-gas.key", "evm", "appchain")
        with arena.nodes["appchain"].lock:
            self._chain.fund(config["wallets"]["gas"]["address"], 1000 * 10**18)
        key = config["wallets"]["hot"]["address"]
        full = self._chain.coin_balance(key)
        self._floors = {key: full - _KEY_MARGIN_WEI}
        self._users: list[str] = []
        station = {"wallet": "gas", "every_seconds": 1, "users": self._level(1, _USER_WEI)}
        config["gas"] = {"appchain": station | {"keys": {"hot": self._level(self._floors[key], full)}}}

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        address = evm_address(dice.randbytes(20))
        backend.post("/v1/gas/addresses", {"user": f"driver{number}", "address": address})
        self._floors[address] = 1
        self._users.append(address)
        self.acknowledged["gas addresses"] += 1

    def unfinished(self, sql: Sql) -> Found:
        balances = self._chain.batch(("eth_getBalance", address, "latest") for address in self._floors)
        for (address, floor), balance in zip(self._floors.items(), balances, strict=True):
            if int(balance, 16) < floor:
                yield "unfinished", f"{address} is short of gas"

    def audit(self, sql: Sql, truth: Truth) -> Found:
        for address in self._users:
            if (wei := truth.balance("appchain", None, address)) > _USER_WEI:
                yield "paid_twice", f"{address} was topped up to {wei} wei"

    def _level(self, floor: int, target: int) -> dict[str, str]:
        return {"floor": self.amount("ETH", floor), "target": self.amount("ETH", target)}
