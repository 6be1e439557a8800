"""What every kind of work has in common."""

import random
from collections import Counter
from decimal import Decimal
from typing import ClassVar

from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.audit import Found
from vettai.sandbox.drill.backend import Backend
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Transfer, Truth


class Work:
    """It is made before the service starts, so it may add to the config."""

    name: ClassVar[str]
    every_seconds: ClassVar[float] = 1

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.steps = max(round(arena.plan.seconds / self.every_seconds), 1)
        self.acknowledged = Counter[str]()
        self.cancelled: set[str] = set()
        """The payouts that it asked to have cancelled."""

    def prepare(self, backend: Backend) -> None:
        """Before any fault."""

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        raise NotImplementedError

    def heal(self) -> None:
        """Mend whatever it broke."""

    def unfinished(self, sql: Sql) -> Found:
        """What is still to happen. It is asked again and again, so it is cheap."""
        return iter(())

    def without_fees(self, sql: Sql, outflows: list[Transfer]) -> list[Transfer]:
        """The outflows that a payout has to account for."""
        return outflows

    def audit(self, sql: Sql, truth: Truth) -> Found:
        raise NotImplementedError

    def amount(self, asset: str, units: int) -> str:
        return f"{Decimal(units).scaleb(-self.arena.stage.config['assets'][asset]['decimals']):f}"
