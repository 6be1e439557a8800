"""One drill from start to end: inflict, heal, wait, and audit."""

import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import orjson

from vettai.sandbox.drill import audit, result
from vettai.sandbox.drill.arena import CONFIRMATIONS, Arena
from vettai.sandbox.drill.audit import Found
from vettai.sandbox.drill.backend import Backend, GaveUp
from vettai.sandbox.drill.faults import LANES, Spell, rotate_clients, run_lane
from vettai.sandbox.drill.findings import Findings
from vettai.sandbox.drill.observer import Observer
from vettai.sandbox.drill.plan import Pace, Plan
from vettai.sandbox.drill.sql import Sql
from vettai.sandbox.drill.truth import Truth
from vettai.sandbox.drill.work.base import Work
from vettai.sandbox.drill.work.claims import Claims
from vettai.sandbox.drill.work.deposits import Deposits
from vettai.sandbox.drill.work.games import Games
from vettai.sandbox.drill.work.gas import Gas
from vettai.sandbox.drill.work.orders import Orders
from vettai.sandbox.drill.work.payouts import Payouts
from vettai.sandbox.drill.work.withdrawals import Withdrawals
from vettai.sandbox.nimiq.transaction import decode
from vettai.sandbox.service import wait_until
from vettai.sandbox.stage import open_stage

Progress = Callable[[str], None]

_WORK = (Payouts, Deposits, Claims, Orders, Games, Withdrawals, Gas)
_STATES_KEPT = 256


def run_drill(plan: Plan, directory: Path, progress: Progress = lambda _: None) -> result.Json:
    """The service's logs and database are left in `directory`."""
    started = time.monotonic()
    with ExitStack() as stack:
        # Every message of the service passes through threads of this process.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.001)
        progress("Starting PostgreSQL, the chains and three service processes")
        stage = stack.enter_context(open_stage(directory, 0, anvil_args=[f"--prune-history={_STATES_KEPT}"]))
        drill = _Drill(Arena(plan, stage, stack), stack, progress)
        drill.inflict()
        drill.heal()
        progress("Auditing")
        drill.audit()
        return {"seed": plan.seed, "seconds": round(time.monotonic() - started, 1)} | drill.figures()


class _Drill:
    def __init__(self, arena: Arena, stack: ExitStack, progress: Progress) -> None:
        self._arena = arena
        self._plan = plan = arena.plan
        self._progress = progress
        self._findings = Findings()
        self._spells: list[Spell] = []
        self._truth = Truth(arena.stage)
        self._work: list[Work] = [kind(arena) for kind in _WORK if plan.features is None or kind.name in plan.features]
        self._sql = stack.enter_context(closing(Sql(arena.stage.cluster.url())))
        # The machine itself never crashes here, so this loses nothing. It spares each recovery a sync of every file.
        self._sql("ALTER SYSTEM SET fsync = off")
        self._sql("SELECT pg_reload_conf()")
        self._observer = Observer(arena, self._findings)
        self._healing_seconds = 0.0
        arena.start_services(stack)
        wait_until(self._is_ready, "the service to be ready")
        backend = Backend([seat.port for seat in arena.seats], arena.api_key, self._findings, arena.over)
        self._backend = stack.enter_context(closing(backend))
        for work in self._work:
            work.prepare(backend)
        stack.enter_context(_alongside(self._observer.run))

    def inflict(self) -> None:
        arena, plan, killer, backend = self._arena, self._plan, self._arena.killer, self._backend
        pace = Pace(plan, arena.over)
        lanes = [partial(run_lane, arena, lane, self._spells) for lane in LANES]
        with _alongside(partial(rotate_clients, arena), *lanes), closing(pace):
            for work in self._work:
                pace.add(work.name, work.steps, partial(_step, work, backend), threads=16)
            pace.add("kills", plan.kills, killer.kill_actor, threads=24)
            pace.add("process kills", plan.process_kills, killer.kill_process, threads=2)
            pace.add("freezes", plan.freezes, killer.freeze_process, threads=1)
            while not pace.finished() and not self._observer.hopeless.wait(0.25):
                self._report_progress()

    def heal(self) -> None:
        started = time.monotonic()
        for work in self._work:
            work.heal()
        self._arena.killer.wait_for_thaws()
        self._wait_for_rest()
        self._healing_seconds = time.monotonic() - started
        self._replay_everything()

    def audit(self) -> None:
        sql, truth, found = self._sql, self._truth, self._findings.extend
        found(self._open_questions())
        outflows = list(truth.outflows())
        for work in self._work:
            outflows = work.without_fees(sql, outflows)
            found(work.audit(sql, truth))
        cancelled = [payout_id for work in self._work for payout_id in work.cancelled]
        found(audit.audit_payouts(sql, truth, outflows))
        found(audit.audit_failures(sql, self._arena.awkward.values(), cancelled))
        found(audit.audit_written(sql, (raw for link in self._arena.links.values() for raw in link.broadcast.copy())))
        found(audit.audit_journal(sql))
        found(audit.audit_reserves(sql))
        found(audit.audit_nonces(sql, truth))
        found(self._crashes())

    def figures(self) -> result.Json:
        killer, spells = self._arena.killer, self._spells
        recoveries = [recovery for seat in killer.seats for recovery in seat.recoveries]
        return {
            "passed": not self._findings.counts,
            "violations": result.violations(self._findings),
            "acknowledged": dict(sum((work.acknowledged for work in self._work), Counter())),
            "payouts": dict(map(tuple, self._sql("SELECT status, count(*) FROM payouts GROUP BY 1 ORDER BY 2 DESC"))),
            "retries": self._backend.retries,
            "kills": {kind: killer.counts[kind] for kind in ("cancelled", "crashed", "sigkilled", "frozen")},
            "killsMidSend": dict(killer.moments),
            "faults": dict(Counter(spell.fault for spell in spells).most_common()),
            "actorRecoverySeconds": result.timings(recoveries, [(s.began, s.ended) for s in spells] + killer.frozen),
            "takeoverSeconds": result.timings(
                self._observer.takeovers, [(s.began, s.ended) for s in spells if s.lane == "database"]
            ),
            "healingSeconds": round(self._healing_seconds, 1),
            "residentMegabytes": result.memory(self._observer.megabytes),
        }

    def _is_ready(self) -> bool:
        if not all(seat.started for seat in self._arena.seats):
            return False
        return len(self._sql("SELECT FROM cursors")) == len(self._arena.stage.config["wallets"])

    def _report_progress(self) -> None:
        plan, counts = self._plan, self._arena.killer.counts
        payouts = sum(work.acknowledged["payouts"] for work in self._work)
        self._progress(
            f"{payouts}/{plan.payouts} payouts, {counts['cancelled'] + counts['crashed']}/{plan.kills} actor kills, "
            f"{counts['sigkilled']}/{plan.process_kills} process kills, {len(self._spells)} faults"
        )

    def _open_questions(self) -> Found:
        """What time alone should put right."""
        yield from audit.audit_finished(self._sql)
        for work in self._work:
            yield from work.unfinished(self._sql)
        yield from audit.audit_holdings(self._sql, self._truth)

    def _wait_for_rest(self) -> None:
        """Wait for as long as something changes, and then a while longer."""
        seen: set[tuple[str, str]] = set()
        deadline = time.monotonic() + self._plan.patience_seconds
        while (questions := list(self._open_questions())) and time.monotonic() < deadline:
            self._progress(f"Healed. Waiting: {questions[0][1]}")
            if not seen.issuperset(questions):
                deadline = time.monotonic() + self._plan.patience_seconds
            seen.update(questions)
            if self._observer.hopeless.wait(0.25):
                return

    def _replay_everything(self) -> None:
        """Bytes that once left the service may turn up at any time, so offer them all to the chains again."""
        nimiq = self._arena.stage.nimiq
        with nimiq.lock:
            wallets = self._arena.stage.config["wallets"].values()
            addresses = (wallet["address"] for wallet in wallets if wallet["network"] == "nimiq")
            mined = {each.transaction.proof.hex() for a in addresses for each in nimiq.ledger.history(a)}
            for raw in self._arena.links["nimiq"].broadcast.copy():
                # The proof comes last, and decoding checks a signature, which is slow.
                if raw[-196:] not in mined:
                    nimiq.gossip(decode(bytes.fromhex(raw)))
            nimiq.finalize()
        for node in self._arena.nodes.values():
            with node.lock:
                for each in node.unmined.values():
                    node.pool.place(each)
                for _ in range(CONFIRMATIONS):
                    node.mine()

    def _crashes(self) -> Found:
        for seat in self._arena.seats:
            for status in seat.exits:
                yield "crashed", f"a process exited with status {status}; see {seat.log.name}"
            for line in seat.log.read_text(errors="replace").splitlines():
                with suppress(orjson.JSONDecodeError):
                    entry = orjson.loads(line)
                    cause = entry.get("exception", "").strip().rpartition("\n")[2]
                    if cause and not cause.endswith("supervisor.Killed"):
                        yield "crashed", f"{entry.get('actor')}: {entry['event']}: {cause}; see {seat.log.name}"


def _step(work: Work, backend: Backend, number: int, dice: random.Random) -> None:
    with suppress(GaveUp):
        work.step(backend, number, dice)


@contextmanager
def _alongside(*tasks: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run tasks in threads. The end of the block sets their event, waits for them, and raises what they did."""
    over = threading.Event()
    with ThreadPoolExecutor(len(tasks)) as pool:
        running = [pool.submit(task, over) for task in tasks]
        try:
            yield
        finally:
            over.set()
    for task in running:
        task.result()
