"""Plain payouts: on Nimiq, from an EVM key and through a smart account, in coin and in tokens."""

import random
import time

from vettai.addresses import evm_address, nimiq_address
from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.audit import Found, Owed, audit_acknowledged
from vettai.sandbox.drill.backend import Backend
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Truth
from vettai.sandbox.drill.work.base import Work

# A key pays one payout with each transaction, and anvil keeps every transaction in memory.
_SHARES = {"NIM": 35, "USDC": 35, "ETH": 20, "GOLD": 6, "KEYETH": 4}
# anvil copies its whole state for each block, so recipients repeat and amounts tell payouts apart.
_RECIPIENTS = 100
_STEPS_PER_SECOND = 12


class Payouts(Work):
    name = "payouts"

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        plan, dice = arena.plan, arena.plan.dice("recipients")
        self.steps = min(plan.payouts, round(plan.seconds * _STEPS_PER_SECOND))
        self._shares = {asset: n for asset, n in _SHARES.items() if plan.assets is None or asset in plan.assets}
        self._recipients = [dice.randbytes(20) for _ in range(_RECIPIENTS)]
        self._owed: dict[str, Owed] = {}

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        first, end = (self.arena.plan.payouts * n // self.steps for n in (number, number + 1))
        owed: dict[str, Owed] = {}
        for index in range(first, end):
            # Two payouts with the same terms must both be paid, though one transfer looks just like the other.
            twin = owed.get(f"p{index - 1}") if dice.random() < 0.03 else None
            owed[f"p{index}"] = twin or self._invent(index, dice)
        bodies = [
            {"id": name, "asset": asset, "to": to, "amount": self.amount(asset, units)}
            for name, (asset, to, units) in owed.items()
        ]
        backend.post("/v1/payouts", bodies[0])
        self._owed[f"p{first}"] = owed[f"p{first}"]
        backend.post("/v1/payouts/batch", {"payouts": bodies})
        self._owed |= owed
        self.acknowledged["payouts"] = len(self._owed)
        if dice.random() < 0.05:
            # It races the signer, and then the block: a no-op has to take the nonce, or the payout stands.
            time.sleep(dice.uniform(0, 0.3))
            self.cancelled.add(f"p{first}")
            backend.attempt(f"/v1/payouts/p{first}/cancel", {"reason": "drill"})

    def audit(self, sql: Sql, truth: Truth) -> Found:
        return audit_acknowledged(sql, self._owed)

    def _invent(self, index: int, dice: random.Random) -> Owed:
        [asset] = dice.choices(list(self._shares), list(self._shares.values()))
        recipient = (nimiq_address if asset == "NIM" else evm_address)(dice.choice(self._recipients))
        if dice.random() < 0.02:
            recipient = self.arena.awkward.get(asset, recipient)
        return Owed(asset, recipient, 1000 + index)
