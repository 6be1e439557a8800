"""Claims under a budget. Each player makes one more than the daily cap allows."""

import random
from datetime import UTC, datetime

from vettai.chains.nimiq.addresses import nimiq_address
from vettai.sandbox.drill.audit import PayoutRequest, audit_acknowledged
from vettai.sandbox.drill.chain_reader import ChainReader
from vettai.sandbox.drill.environment import Environment
from vettai.sandbox.drill.retrying_client import RetryingClient
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.violations import Violations
from vettai.sandbox.drill.workloads.base import Workload

_LUNA, _CLAIMS_DAILY = 500, 2


class Claims(Workload):
    name = "claims"

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        budget = {"asset": "NIM", "per_recipient_daily": self.amount("NIM", _CLAIMS_DAILY * _LUNA)}
        env.stage.config.setdefault("budgets", {})["drill"] = budget
        env.stage.config["claims"] = {"release_seconds": 2}
        self._first_day = datetime.now(UTC).date()
        self._requested: dict[str, PayoutRequest] = {}

    def step(self, api: RetryingClient, number: int, rng: random.Random) -> None:
        player = nimiq_address(rng.randbytes(20))
        terms = {"asset": "NIM", "to": player, "amount": self.amount("NIM", _LUNA), "budget": "drill"}
        for name in (f"claim{number}.{each}" for each in range(_CLAIMS_DAILY + 1)):
            api.post("/v1/payouts", {"id": name} | terms)
            self._requested[name] = PayoutRequest("NIM", player, _LUNA)
            self.acknowledged["claims"] += 1

    def unfinished(self, sql: Sql) -> Violations:
        query = """
            SELECT recipient FROM payouts WHERE budget = 'drill' GROUP BY 1
            HAVING bool_or(status = 'held') AND count(*) FILTER (WHERE status NOT IN ('held', 'failed')) < $1
        """
        for row in sql(query, _CLAIMS_DAILY):
            yield "unfinished", f"a claim of {row['recipient']} is held below the cap"

    def audit(self, sql: Sql, chains: ChainReader) -> Violations:
        yield from audit_acknowledged(sql, self._requested)
        days = (datetime.now(UTC).date() - self._first_day).days + 1
        for player in {request.recipient for request in self._requested.values()}:
            if (luna := chains.nimiq.balance(player)) > days * _CLAIMS_DAILY * _LUNA:
                yield "paid_twice", f"{player} got {luna} luna, which is over the cap"
