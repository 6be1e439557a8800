"""Samples the running service: who holds each lease, how much memory it uses, and whether it is solvent."""

import threading
import time
from contextlib import closing, suppress

from vettai.sandbox.drill.audit import audit_reserves
from vettai.sandbox.drill.environment import Environment
from vettai.sandbox.drill.kills import Killer
from vettai.sandbox.drill.launcher import Recovery
from vettai.sandbox.drill.solvency import Solvency
from vettai.sandbox.drill.sql import OUTAGES, Sql
from vettai.sandbox.drill.violations import ViolationLog

_POLL_SECONDS = 0.05


class Monitor:
    def __init__(self, env: Environment, killer: Killer, solvency: Solvency, violations: ViolationLog) -> None:
        self.takeovers: list[Recovery] = []
        self.megabytes: list[float] = []
        self.wallet_paused = threading.Event()
        """Set once a wallet has paused. Only a person can resume it, so the drill stops waiting."""
        self._env = env
        self._killer = killer
        self._solvency = solvency
        self._violations = violations
        self._orphaned: dict[str, tuple[str, float]] = {}
        """By wallet, the killed or frozen process that holds its lease, and when it was stopped."""

    def run(self, stop: threading.Event) -> None:
        with closing(Sql(self._env.stage.cluster.url())) as sql:
            polls = 0
            while not stop.wait(_POLL_SECONDS):
                polls += 1
                with suppress(*OUTAGES):
                    self._check_leases(sql)
                    if polls % 5 == 0:
                        self._violations.extend(audit_reserves(sql))
                    if polls % 10 == 0:
                        self._violations.extend(self._solvency.audit(sql))
                if polls % 20 == 0 and (megabytes := self._env.instances[0].resident_megabytes()):
                    self.megabytes.append(megabytes)

    def _check_leases(self, sql: Sql) -> None:
        for name, holder, paused in sql("SELECT name, lease_holder, paused FROM wallets"):
            if paused:
                self.wallet_paused.set()
            if name in self._orphaned and self._orphaned[name][0] != holder:
                self.takeovers.append(Recovery(name, self._orphaned.pop(name)[1], time.monotonic()))
            # A frozen leader that wakes up unreplaced ends the wait too, with no takeover.
            if stopped_at := self._killer.stopped_at.get(holder):
                self._orphaned[name] = (holder, stopped_at)
            else:
                self._orphaned.pop(name, None)
