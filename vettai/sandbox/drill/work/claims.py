"""Claims under a budget. Each player makes one more than the daily cap allows."""

import random
from datetime import UTC, datetime

from vettai.addresses import nimiq_address
from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.audit import Found, Owed, audit_acknowledged
from vettai.sandbox.drill.backend import Backend
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Truth
from vettai.sandbox.drill.work.base import Work

_LUNA, _CLAIMS_DAILY = 500, 2


class Claims(Work):
    name = "claims"

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        budget = {"asset": "NIM", "per_recipient_daily": self.amount("NIM", _CLAIMS_DAILY * _LUNA)}
        arena.stage.config.setdefault("budgets", {})["drill"] = budget
        arena.stage.config["claims"] = {"release_seconds": 2}
        self._first_day = datetime.now(UTC).date()
        self._owed: dict[str, Owed] = {}

    def step(self, backend: Backend, number: int, dice: random.Random) -> None:
        player = nimiq_address(dice.randbytes(20))
        terms = {"asset": "NIM", "to": player, "amount": self.amount("NIM", _LUNA), "budget": "drill"}
        for name in (f"claim{number}.{each}" for each in range(_CLAIMS_DAILY + 1)):
            backend.post("/v1/payouts", {"id": name} | terms)
            self._owed[name] = Owed("NIM", player, _LUNA)
            self.acknowledged["claims"] += 1

    def unfinished(self, sql: Sql) -> Found:
        query = """
            SELECT recipient FROM payouts WHERE budget = 'drill' GROUP BY 1
            HAVING bool_or(status = 'held') AND count(*) FILTER (WHERE status NOT IN ('held', 'failed')) < $1
        """
        for row in sql(query, _CLAIMS_DAILY):
            yield "unfinished", f"a claim of {row['recipient']} is held below the cap"

    def audit(self, sql: Sql, truth: Truth) -> Found:
        yield from audit_acknowledged(sql, self._owed)
        days = (datetime.now(UTC).date() - self._first_day).days + 1
        for player in {owed.recipient for owed in self._owed.values()}:
            if (luna := truth.nimiq.balance(player)) > days * _CLAIMS_DAILY * _LUNA:
                yield "paid_twice", f"{player} got {luna} luna, which is over the cap"
