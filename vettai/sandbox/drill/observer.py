"""Looks on while the faults are injected: who leads, how much memory is used, and whether reserves hold."""

import threading
import time
from contextlib import closing, suppress

from vettai.sandbox.drill.arena import Arena
from vettai.sandbox.drill.audit import audit_reserves
from vettai.sandbox.drill.findings import Findings
from vettai.sandbox.drill.launcher import Recovery
from vettai.sandbox.drill.sql import OUTAGES, Sql

_LOOK_SECONDS = 0.05


class Observer:
    def __init__(self, arena: Arena, findings: Findings) -> None:
        self.takeovers: list[Recovery] = []
        self.megabytes: list[float] = []
        self.hopeless = threading.Event()
        """A wallet has paused, which no healing undoes."""
        self._arena = arena
        self._findings = findings
        self._orphaned: dict[str, tuple[str, float]] = {}

    def run(self, over: threading.Event) -> None:
        with closing(Sql(self._arena.stage.cluster.url())) as sql:
            looks = 0
            while not over.wait(_LOOK_SECONDS):
                looks += 1
                with suppress(*OUTAGES):
                    self._look_at_leases(sql)
                    if looks % 5 == 0:
                        self._findings.extend(audit_reserves(sql))
                if looks % 20 == 0 and (megabytes := self._arena.seats[0].resident_megabytes()):
                    self.megabytes.append(megabytes)

    def _look_at_leases(self, sql: Sql) -> None:
        for name, holder, paused in sql("SELECT name, lease_holder, paused FROM wallets"):
            if paused:
                self.hopeless.set()
            if name in self._orphaned and self._orphaned[name][0] != holder:
                self.takeovers.append(Recovery(name, self._orphaned.pop(name)[1], time.monotonic()))
            # A frozen leader that wakes up unreplaced ends the wait too, with no takeover.
            if stopped_at := self._arena.killer.stopped.get(holder):
                self._orphaned[name] = (holder, stopped_at)
            else:
                self._orphaned.pop(name, None)
