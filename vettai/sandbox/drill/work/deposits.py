"""Money that arrives unannounced: a user's tokens, and barely enough coin for a key's fees."""

import random

from vettai.addresses import evm_address
from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.audit import Found
from vettai.sandbox.drill.backend import Backend
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Truth
from vettai.sandbox.drill.work.base import Work

_USER_UNITS = 10**12
# It covers a full flight of transactions, but not when fees spike.
_KEY_WEI = 2 * 10**16


class Deposits(Work):
    name = "deposits"

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        config, self._node = arena.stage.config, arena.nodes["appchain"]
        self._user = evm_address(arena.plan.dice("depositor").randbytes(20))
        self._token, self._account = config["assets"]["USDC"]["token"], config["wallets"]["hot"]["account"]
        self._key = config["wallets"]["key"]["address"]
        with self._node.lock:
            self._node.chain.rpc("anvil_setBalance", self._key, hex(_KEY_WEI))
            self._node.chain.fund(self._user, 1000 * 10**18)
            self._node.chain.send(self._token, "mint(address,uint256)", self._user, _USER_UNITS)

    def prepare(self, backend: Backend) -> None:
        """A deposit is credited only to a user who is known."""
        backend.post("/v1/credits", {"id": "welcome", "user": self._user, "asset": "CLIP", "amount": "1"})

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        chain = self._node.chain
        with self._node.lock:
            if number % 2:
                chain.fund(self._key, max(_KEY_WEI - chain.coin_balance(self._key), 1))
            else:
                chain.send(self._token, "transfer(address,uint256)", self._account, 1 + number, sender=self._user)
        self.acknowledged["deposits"] += 1

    def heal(self) -> None:
        with self._node.lock:
            self._node.chain.fund(self._key, 100 * 10**18)

    def audit(self, sql: Sql, truth: Truth) -> Found:
        """The user has what stayed on the chain, and nothing that a reorg took back."""
        deposited = _USER_UNITS - truth.balance("appchain", self._token, self._user)
        query = "SELECT coalesce(sum(total), 0) FROM balances WHERE account = $1 AND asset = 'USDC'"
        [(credited,)] = sql(query, f"user:{self._user.lower()}")
        if credited != deposited:
            yield "books", f"{self._user} deposited {deposited} USDC units, and was credited {credited}"
