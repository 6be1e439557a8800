import re
import socket
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import pytest
import trio
from prometheus_client.parser import text_string_to_metric_families

from supervisors.service import run_service
from tests.hurry import sweep_now
from tests.offline import offline_nimiq
from tests.world import eventually, ungrouped
from vettai.api.keys import create_key
from vettai.config import parse_config
from vettai.errors import Refusal
from vettai.sandbox.processes import free_port

ROOT = Path(__file__).parents[2]


async def scrape(api):
    """Samples by their name and their labels' values, in the order of the labels' names."""
    response = await api.get("/metrics")
    assert response.status_code == 200, response.text
    samples = (sample for family in text_string_to_metric_families(response.text) for sample in family.samples)
    return {(s.name, *(value for _, value in sorted(s.labels.items()))): s.value for s in samples}


def metrics_named_in(path):
    return set(re.findall(r"\bvettai_[a-z_]+", (ROOT / path).read_text()))


async def test_metrics_tell_what_happened_and_are_those_that_the_rules_and_the_manual_name(world):
    world.nimiq(nim=100)
    async with world.serve() as api:
        await api.pay("a", "NIM", "10")
        await api.pay("b", "NIM", "10")
        await api.pay("too-large", "NIM", "500")
        for name in "ab":
            await api.until(name, "paid")
        sweep_now(api)
        api.supervisor.kill("relay", crash=True)
        wanted = {
            ("vettai_payouts", "paid"): 2,
            ("vettai_payout_seconds_count", "NIM", "nim"): 2,
            ("vettai_payout_seconds_bucket", "NIM", "60.0", "nim"): 2,
            ("vettai_queue_payouts", "NIM", "queued", "nim"): 1,
            ("vettai_wallet_balance", "NIM", "payouts", "nim"): 80,
            ("vettai_wallet_owed", "NIM", "payouts", "nim"): 500,
            ("vettai_wallet_runway_seconds", "NIM", "payouts", "nim"): 0,
            ("vettai_wallet_ready", "nim"): 0,
            ("vettai_wallet_has_signer", "nim"): 1,
            ("vettai_alerts", "payouts_waiting"): 1,
            ("vettai_actor_restarts_total", "relay"): 1,
        }

        async def told():
            samples = await scrape(api)
            return wanted.items() <= samples.items() and samples

        served = {key[0] for key in await eventually(told) if key[0].startswith("vettai_")}
    assert metrics_named_in("deploy/alerts.yml") <= served
    assert metrics_named_in("docs/monitoring.md") == served


async def test_metrics_need_a_key_even_on_loopback(world):
    async with world.serve() as api:
        reader = await api.db.write(create_key, "prometheus", "read")
        for key, status in [("", 401), ("Bearer wrong", 401), (f"Bearer {reader}", 200)]:
            assert (await api.get("/metrics", headers={"authorization": key})).status_code == status


@asynccontextmanager
async def treasury(world):
    config = parse_config(world._document(0), world.directory)
    with ungrouped():
        async with trio.open_nursery() as nursery:
            yield await nursery.start(run_service, config, world.database_url, "treasury")
            nursery.cancel_scope.cancel()


async def test_a_treasury_process_serves_health_and_metrics_and_nothing_else(world):
    offline_nimiq(world)
    listen = f"127.0.0.1:{free_port()}"
    world.config["monitoring"] = {"listen": listen}
    async with treasury(world) as running, httpx.AsyncClient(base_url=f"http://{listen}", trust_env=False) as api:
        assert [(await api.get(path)).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
        api.headers["authorization"] = f"Bearer {await running.db.write(create_key, 'ops', 'admin')}"
        assert (await scrape(api))["vettai_actor_running", "signer:nim"] == 1
        for path in ("/v1/status", "/v1/payouts", "/console/", "/openapi.json"):
            assert (await api.get(path)).status_code == 404


async def test_a_monitoring_address_that_is_taken_refuses_the_start(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        world.config["monitoring"] = {"listen": f"127.0.0.1:{taken.getsockname()[1]}"}
        with pytest.raises(Refusal, match=r"monitoring\.listen: expected a free address"):
            async with treasury(world):
                pass
