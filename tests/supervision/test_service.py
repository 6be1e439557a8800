import json
import os
import signal

import pytest
import trio

from actors.node import serve_requests
from tests.offline import dead_node
from tests.world import USDC, eventually
from vettai.chains.rpc import NodeUnavailable
from vettai.chains.transport import Endpoint, http_client
from vettai.config import parse_config


async def test_every_actor_can_be_killed_by_name_and_the_service_goes_on(world):
    evm = world.evm()
    async with world.serve() as api:
        names = [actor["name"] for actor in (await api.read("/v1/status"))["actors"]]
        assert {"node:appchain", "signer:hot", "watcher:hot", "sweep", "gateway"} <= set(names)
        for name in names:
            api.supervisor.kill(name, crash=True)
        await eventually(lambda: all(actor["restarts"] == 1 for actor in api.supervisor.statistics()))
        to = await api.pay("after", "USDC", "1")
        await api.until("after", "paid")
        assert evm.usdc(to) == USDC


async def test_a_fake_node_actor_takes_the_place_of_the_real_one(world):
    evm = world.evm()
    network = parse_config(world.config, world.directory).networks["appchain"]

    class Switchable:
        up = False

        async def batch(self, calls):
            if not self.up:
                raise NodeUnavailable("the fake is switched off")
            return await Endpoint("fake", evm.chain.url, network, client).batch(calls)

    fake = Switchable()
    actors = {"appchain": lambda mailbox, context: serve_requests(fake, mailbox, context)}
    async with http_client() as client, world.serve(wait=False, node_actors=actors) as api:
        await api.pay("p", "USDC", "1")
        await api.until("p", "queued", reason="the fake is switched off")
        fake.up = True
        await api.until("p", "paid")
    assert not evm.proxy.calls


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_stops_it_cleanly_and_its_logs_keep_secrets(world, number):
    evm = world.evm()
    evm.network["rpc"] = [
        dead_node(world).replace("//", "//user:hunter2hunter2@") + "/v2/path-secret-1234?key=query-secret-99",
        evm.proxy.url.replace("//", "//user:hunter2hunter2@"),
    ]
    async with world.process(fresh=True) as api:
        await api.pay("p", "ETH", "1")
        paid = await api.until("p", "paid")
        status = (await api.get("/v1/status")).text
        api.process.send_signal(number)
        assert await trio.to_thread.run_sync(api.process.wait) == 0
        assert not await api.sql("SELECT FROM wallets WHERE lease_until > now()")
    text = api.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    by_event = {line["event"]: line for line in lines}
    for event, actor in (("payout.sending", "signer:hot"), ("payout.paid", "watcher:hot")):
        assert {"actor": actor, "payout": "p", "hash": paid["txHash"]}.items() <= by_event[event].items()
    assert lines[-1]["event"] == "service.stopped"
    assert "actor.crashed" not in by_event
    for secret in ("hunter2", "path-secret", "query-secret", api.key, (world.directory / "hot.key").read_text()):
        assert secret not in text + status


async def test_a_connection_that_its_client_closed_is_let_go(world):
    async with world.serve() as api:
        before = len(os.listdir("/dev/fd"))
        for _ in range(60):
            async with await trio.open_tcp_stream("127.0.0.1", api.base_url.port) as stream:
                await stream.send_all(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
                await stream.receive_some()
        await eventually(lambda: len(os.listdir("/dev/fd")) < before + 20)
