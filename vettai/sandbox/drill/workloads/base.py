"""The interface of a workload."""

import random
from collections import Counter
from typing import ClassVar

from vettai.sandbox.drill.chain_reader import ChainReader, Transfer
from vettai.sandbox.drill.environment import Environment
from vettai.sandbox.drill.retrying_client import RetryingClient
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.violations import Violations


class Workload:
    """It is created before the service starts, so its constructor may add to the config."""

    name: ClassVar[str]
    every_seconds: ClassVar[float] = 1

    def __init__(self, env: Environment) -> None:
        self.env = env
        self.steps = max(round(env.plan.seconds / self.every_seconds), 1)
        self.acknowledged = Counter[str]()
        self.cancelled: set[str] = set()
        """The payouts that it asked to have cancelled."""

    def prepare(self, api: RetryingClient) -> None:
        """Runs once, after the service has started and before any fault."""

    def step(self, api: RetryingClient, number: int, rng: random.Random) -> None:
        """Make one round of requests. Steps run in several threads at once."""
        raise NotImplementedError

    def heal(self, api: RetryingClient) -> None:
        """Undo any shortage that the workload made on purpose."""

    def tend(self, api: RetryingClient, sql: Sql) -> None:
        """Do what the workload is meant to leave to an operator. It is polled while the service heals."""

    def unfinished(self, sql: Sql) -> Violations:
        """Work that the service has yet to finish. It is polled, so keep it cheap."""
        return iter(())

    def without_fees(self, sql: Sql, outflows: list[Transfer]) -> list[Transfer]:
        """The outflows, less the fees that this workload expects. Each one left must be a payout."""
        return outflows

    def audit(self, sql: Sql, chains: ChainReader) -> Violations:
        """Runs with each audit, when the service is at rest."""
        return iter(())

    def amount(self, asset: str, units: int) -> str:
        return self.env.amount(asset, units)
