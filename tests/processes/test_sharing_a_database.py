"""Several processes on one database."""

import copy
import json

import pytest
import trio

from tests.cli.forked import forked, vettai
from tests.payouts.fakes import FakeEvm
from tests.payouts.faults import until_paused
from tests.processes.load import Backend
from tests.processes.servers import pgbouncer, psql, replicated_pair
from tests.world import eventually


def use_database(world, url):
    world.database_url = world.config["database"]["url"] = url


def logged(log, event):
    *lines, _unfinished = log.read_text().split("\n")
    return [line for line in map(json.loads, lines) if line["event"] == event]


def start_treasury(world):
    config = world.write_config()
    log = config.with_suffix(".log")
    log.touch()
    return world.stack.enter_context(forked("run", "--config", config, "--role", "treasury", stderr=log)), log


def hide_keys(world):
    world.config["wallets"] = copy.deepcopy(world.config["wallets"])
    for wallet in world.config["wallets"].values():
        wallet["key_file"] += ".elsewhere"


@pytest.mark.parametrize("pooled", [False, True], ids=["directly", "through PgBouncer"])
async def test_two_treasuries_and_two_apis_pay_once_and_outlive_the_leader(world, cluster, pooled):
    if pooled:
        pooler = world.stack.enter_context(pgbouncer(cluster))
        use_database(world, world.database_url.replace(str(cluster.sockets), str(pooler.sockets)))
    backend = Backend(world.evm(), world.nimiq())
    treasuries = [start_treasury(world) for _ in range(2)]
    hide_keys(world)
    async with world.serve("api") as one, world.serve("api") as two:
        await eventually(lambda: all(logged(log, "service.started") for _, log in treasuries))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(backend.keep_paying, one, two)
            await backend.until_more(15)
            leader = await eventually(lambda: [process for process, log in treasuries if logged(log, "payout.sending")])
            leader[0].kill()
            await backend.until_more(15)
            backend.running = False
        await backend.assert_each_paid_once(one)
        [(_, survivor)] = [(process, log) for process, log in treasuries if process is not leader[0]]
        assert {line["actor"] for line in logged(survivor, "lease.taken")} == {"signer:hot", "signer:nim"}
        assert logged(survivor, "actor.crashed") == []
        assert not any(actor["restarts"] for api in (one, two) for actor in api.supervisor.statistics())


async def test_a_fail_over_to_a_synchronous_standby_loses_nothing_and_repeats_nothing(world, cluster):
    pair = world.stack.enter_context(replicated_pair(cluster))
    use_database(world, pair.url)
    backend = Backend(world.evm(), world.nimiq())
    async with world.serve() as api:
        trust = await vettai("database", "standby", "trusted", "--reason", "a test", "--config", world.write_config())
        trust.check_returncode()
        async with trio.open_nursery() as nursery:
            for _ in range(3):
                nursery.start_soon(backend.keep_paying, api)
            await backend.until_more(30)
            # From here the primary holds commits that the standby will never get.
            await trio.to_thread.run_sync(pair.cut_off_standby)
            await eventually(pair.commits_wait)
            await trio.to_thread.run_sync(pair.fail_over)
            await backend.until_more(30)
            backend.running = False
        await backend.assert_each_paid_once(api)
        assert psql(pair.standby, "SELECT count(*) FROM payouts") == str(len(backend.acknowledged))
        assert not any(actor["restarts"] for actor in api.supervisor.statistics())
        assert psql(pair.standby, "SELECT timeline FROM database_identity") == "2"


async def test_a_fail_over_that_nobody_vouched_for_is_a_restore(world, cluster):
    pair = world.stack.enter_context(replicated_pair(cluster))
    use_database(world, pair.url)
    async with FakeEvm(world).serve() as api:
        await trio.to_thread.run_sync(pair.fail_over)
        audited = "SELECT why FROM audit_log WHERE action = 'database.restored'"
        assert await eventually(lambda: psql(pair.standby, audited)) == "it is on another timeline"
        await api.ready()
        assert "restored" in (await until_paused(api, "hot"))["reason"]
