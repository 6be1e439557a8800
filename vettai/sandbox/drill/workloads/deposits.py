"""Deposits: a user's tokens, and barely enough coin for a key's fees."""

import random

from eth_utils.address import to_checksum_address

from vettai.sandbox.drill.chain_reader import ChainReader
from vettai.sandbox.drill.environment import Environment
from vettai.sandbox.drill.retrying_client import RetryingClient
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.violations import Violations
from vettai.sandbox.drill.workloads.base import Workload

_USER_UNITS = 10**12
# Enough for the most transactions that may be in flight, but not when fees spike.
_KEY_WEI = 2 * 10**16


class Deposits(Workload):
    name = "deposits"

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        config, self._node = env.stage.config, env.nodes["appchain"]
        self._user = to_checksum_address(env.plan.rng("depositor").randbytes(20))
        self._token, self._account = config["assets"]["USDC"]["token"], config["wallets"]["hot"]["account"]
        self._key = config["wallets"]["key"]["address"]
        with self._node.lock:
            self._node.chain.rpc("anvil_setBalance", self._key, hex(_KEY_WEI))
            self._node.chain.fund(self._user, 1000 * 10**18)
            self._node.chain.send(self._token, "mint(address,uint256)", self._user, _USER_UNITS)

    def prepare(self, api: RetryingClient) -> None:
        """Create the user, since a deposit is credited only to a known one."""
        api.post("/v1/credits", {"id": "welcome", "user": self._user, "asset": "CLIP", "amount": "1"})

    def step(self, api: RetryingClient, number: int, rng: random.Random) -> None:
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

    def audit(self, sql: Sql, chains: ChainReader) -> Violations:
        """The user must be credited with the deposits that stayed on the chain, and none that a reorg undid."""
        deposited = _USER_UNITS - chains.balance("appchain", self._token, self._user)
        query = "SELECT coalesce(sum(total), 0) FROM balances WHERE account = $1 AND asset = 'USDC'"
        [(credited,)] = sql(query, f"user:{self._user.lower()}")
        if credited != deposited:
            yield "books", f"{self._user} deposited {deposited} USDC units, and was credited {credited}"
