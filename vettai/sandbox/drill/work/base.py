"""What every kind of work has in common."""

import random
from collections import Counter
from collections.abc import Sequence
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

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        raise NotImplementedError

    def unfinished(self, sql: Sql) -> Found:
        """What is still to happen. It is asked again and again, so it is cheap."""
        return iter(())

    def explain(self, sql: Sql, outflows: list[Transfer]) -> Found:
        """Take out of `outflows` those that are this work's to account for, and not a plain payout's."""
        return iter(())

    def audit(self, sql: Sql, truth: Truth) -> Found:
        raise NotImplementedError

    def amount(self, asset: str, units: int) -> str:
        return f"{Decimal(units).scaleb(-self.arena.stage.config['assets'][asset]['decimals']):f}"


def differences(what: str, expected: dict[str, object], found: dict[str, object], promise: str = "lost") -> Found:
    for key, value in expected.items():
        if found.get(key) != value:
            yield promise, f"{what} {key} should be {value}, and is {found.get(key, 'missing')}"


def pairs(rows: Sequence[Sequence[object]]) -> dict[str, object]:
    return {str(row[0]): row[1] for row in rows}
