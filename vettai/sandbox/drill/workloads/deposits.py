"""Deposits: a user's tokens, those of a stranger who signs in only at the end, and barely enough coin for a key."""

import random

from vettai.sandbox.drill.environment import Environment
from vettai.sandbox.drill.retrying_client import RetryingClient
from vettai.sandbox.drill.users import User
from vettai.sandbox.drill.workloads.base import Workload

# More than a payout, so that a house which spent deposits would soon be short.
_DEPOSIT_UNITS = range(10**6, 10**8)
# Enough for the most transactions that may be in flight, but not when fees spike.
_KEY_WEI = 2 * 10**16


class Deposits(Workload):
    name = "deposits"

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._node, self._key = env.nodes["appchain"], env.stage.config["wallets"]["key"]["address"]
        self._user, self._stranger = (User(env, env.plan.rng(who)) for who in ("depositor", "stranger"))
        self._user.get_funds()
        self._stranger.get_funds()
        with self._node.lock:
            self._node.chain.rpc("anvil_setBalance", self._key, hex(_KEY_WEI))

    def prepare(self, api: RetryingClient) -> None:
        """Create the user, since a deposit is credited only to a known one."""
        api.post("/v1/credits", {"id": "welcome", "user": self._user.address, "asset": "CLIP", "amount": "1"})

    def step(self, api: RetryingClient, number: int, rng: random.Random) -> None:
        (self._stranger if number % 4 == 1 else self._user).deposit(rng.choice(_DEPOSIT_UNITS))
        if number % 2:
            with self._node.lock:
                self._node.chain.fund(self._key, max(_KEY_WEI - self._node.chain.coin_balance(self._key), 1))
        self.acknowledged["deposits"] += 1

    def heal(self, api: RetryingClient) -> None:
        with self._node.lock:
            self._node.chain.fund(self._key, 10 * 10**18)
        self._stranger.sign_in(api)
