"""Reconciliation, exports and a statement, with a million paid payouts and 50,000 users stored."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import trio

from bench import Figure
from vettai.db import open_database
from vettai.sandbox.processes import free_port
from vettai.sandbox.service import admin_key, api_client, service_process, wait_until_ready
from vettai.sandbox.stage import open_stage

_PAYOUTS, _USERS = 1_000_000, 50_000

# A history of 2025 in which as much came in as went out, so that the books still match the chain.
_HISTORY = f"""
    CREATE TEMPORARY TABLE past AS
    SELECT n, timestamptz '2025-01-01Z' + n * interval '31 seconds' AS at FROM generate_series(1, {_PAYOUTS}) n;
    INSERT INTO payouts
        (id, kind, wallet, family, asset, decimals, recipient, amount, debit, status, tx_hash, block, created_at)
    SELECT 'past-' || n, 'payout', 'hot', 'evm', 'USDC', 6, '0x' || lpad(to_hex(n), 40, '0'), 1, 'house', 'paid',
        '0x' || lpad(to_hex(n), 64, '0'), 0, at
    FROM past;
    INSERT INTO journal (at, kind, ref, debit, credit, asset, amount, block, from_reserve)
    SELECT at, kind, 'past-' || n, debit, credit, 'USDC', 1, 0, false
    FROM past, (VALUES ('payout', 'house', 'wallet:hot'), ('receipt', 'wallet:hot', 'house')) legs (kind, debit, credit)
    ORDER BY n;
    INSERT INTO journal (at, kind, ref, debit, credit, asset, amount, from_reserve)
    SELECT at, 'credit', n, 'house', 'user:' || n, 'DIAMOND', 1, false FROM past WHERE n <= {_USERS};
    ANALYZE;
"""


async def _fill(url: str) -> None:
    async with open_database(url) as db:
        await db.write(lambda tx: tx.execute(_HISTORY), seconds=900)


def run() -> Iterator[Figure]:
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch, open_stage(Path(scratch), port) as stage:
        stage.config["log"] = {"level": "error"}
        url = stage.cluster.url()
        with api_client(f"http://127.0.0.1:{port}", admin_key(url)) as api:
            trio.run(_fill, url)
            with service_process(stage.write_config()) as process:
                wait_until_ready(process, api, list(stage.config["wallets"]))
                start = time.perf_counter()
                report = api.post("/v1/reconcile", json={"reason": "a benchmark"}).raise_for_status().json()
                if report["verdict"] != "agree":
                    raise RuntimeError(report)
                yield Figure("reconcile, a million payouts stored", time.perf_counter() - start, "s")
                for what in ("journal", "payouts", "statement"):
                    start = time.perf_counter()
                    rows = api.get(f"/v1/exports/{what}?month=2025-06").raise_for_status().content.count(b"\n") - 1
                    yield Figure(f"a month's {what} as CSV, {rows:,} rows", time.perf_counter() - start, "s")
