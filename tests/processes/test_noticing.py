"""The service notices by itself that its database is not the one that it left, and that a key has a past."""

import subprocess
from pathlib import Path

import pytest

from supervisors.boot import prepare_database
from tests.cli.forked import vettai
from tests.payouts.fakes import FakeEvm, FakeNimiq
from tests.payouts.faults import count, resume_when_allowed, until_paused, until_reason
from tests.processes.servers import psql
from tests.world import evm_recipient
from vettai.db import open_database
from vettai.db.audit import Authority
from vettai.errors import Conflict
from vettai.payouts import matching, store
from vettai.payouts.exact_matches import find_exact_matches
from vettai.wallets import foreign, identity, restores

FIRST_RELEASE = Path(__file__).parents[1] / "upgrade/releases/246f02f/database.sql"
BY = Authority("tests", "a test")
RESTORES = "audit_log WHERE action = 'database.restored'"


def dump_and_load_in_place(cluster, url):
    dump = subprocess.run([cluster.binaries / "pg_dump", "--clean", url], check=True, capture_output=True).stdout
    load(cluster, url, dump)


def load(cluster, url, dump):
    command = [cluster.binaries / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "-1", "-f", "-", url]
    subprocess.run(command, input=dump, check=True, capture_output=True)


async def in_doubt(tx):
    return await tx.fetchval("SELECT EXISTS (SELECT FROM wallet_standings WHERE restored)")


async def test_each_sign_of_a_restore_is_noticed_once_by_a_role_with_no_privileges(world, cluster):
    name = f"plain_{world.directory.name[-8:]}"
    psql(cluster, f"CREATE ROLE {name} LOGIN")
    psql(cluster, f"CREATE DATABASE {name} OWNER {name}")
    url = cluster.url(name).replace("//vettai@", f"//{name}@")
    async with open_database(url) as db:

        async def sql(query):
            return await db.write(lambda tx: tx.fetchval(query))

        async def noticed():
            """Whether balances are in doubt before the check and after it, and the reasons that it audits."""
            last = await sql("SELECT coalesce(max(id), 0) FROM audit_log")
            before = await db.read(in_doubt)
            for _ in range(2):
                await db.write(restores.check_database, ["hot"])
            assert await db.read(in_doubt) == before
            await sql("DELETE FROM restore_quarantines")
            return before, await sql(f"SELECT string_agg(why, ', ') FROM {RESTORES} AND id > {last}")

        await prepare_database(db, None)
        await sql("INSERT INTO wallets (name, chain, address) VALUES ('hot', 'evm:1', 'a')")
        assert await sql("SELECT current_setting('is_superuser')") == "off"
        assert await noticed() == (False, None)
        for column, sign in {"cluster_id": "cluster", "database_oid": "database"}.items():
            await sql(f"UPDATE database_identity SET {column} = 1")
            assert await noticed() == (True, f"it is in another {sign}")

        # Recovery from an archive is a restore even where standbys are trusted.
        with pytest.raises(Conflict, match="synchronous_standby_names"):
            await db.write(restores.trust_standby, True, BY)
        await sql("UPDATE database_identity SET timeline = timeline - 1, trusts_standby = true")
        assert await noticed() == (True, "it is on another timeline")

        dump_and_load_in_place(cluster, url)
        assert await noticed() == (True, "its tables were created anew")

        await sql("UPDATE database_identity SET cluster_id = 1")
        assert await db.write(restores.declare_moved, BY) == "it is in another cluster"
        assert await noticed() == (False, None)

        # What a provider hides is no sign, and hides no other.
        psql(cluster, "REVOKE EXECUTE ON FUNCTION pg_control_system, pg_walfile_name FROM PUBLIC", cluster.url(name))
        await sql("UPDATE database_identity SET cluster_id = 1")
        assert await noticed() == (False, None)
        await sql("UPDATE database_identity SET database_oid = 1")
        assert await noticed() == (True, "it is in another database")


async def test_a_restore_under_a_running_signer_stops_it_and_keeps_balances_in_doubt(world, monkeypatch):
    # With the timed check out of the way, only the signer can notice.
    monkeypatch.setattr("supervisors.features.payouts.check_database", lambda tx, _: tx.execute("SELECT"))
    evm = FakeEvm(world)
    async with evm.serve() as api:
        await api.sql("INSERT INTO wallets (name, chain, address) VALUES ('left_the_config', 'evm:1', 'a')")
        evm.send_with_our_key(0, evm_recipient())
        await until_paused(api, "hot")
        assert not await api.db.read(in_doubt)
        await resume_when_allowed(api, "hot")
        await api.ready("hot")
        evm.node.down = True
        await api.sql("UPDATE database_identity SET timeline = 0")
        await api.pay("p", "USDC", "1")
        assert (await api.post("/v1/payouts/p/cancel", json={"reason": "r"})).json()["code"] == "quarantined"
        assert await api.db.read(in_doubt)
        evm.node.down = False
        await until_reason(api, "p", "restored")
        assert (await count(api, "attempts"), await count(api, RESTORES)) == (0, 1)
        await api.db.write(restores.check_database, ["hot"])
        await resume_when_allowed(api, "hot")
        assert not await api.db.read(in_doubt)
        await api.until("p", "paid")


async def test_a_process_that_only_serves_the_api_notices_at_boot(world):
    nimiq = FakeNimiq(world)
    nimiq.wallet["key_file"] += ".elsewhere"
    async with world.database() as db:
        await db.write(lambda tx: tx.execute("UPDATE database_identity SET cluster_id = 1"))
    async with nimiq.serve(role="api", wait=False) as api:
        assert "restored" in (await api.wallet("nim"))["reason"]
        refused = await api.post("/v1/wallets/nim/take-nonces", json={"reason": "r"})
        assert refused.json()["code"] == "cannot_replace"


async def test_a_key_that_has_sent_signs_nothing_until_it_is_adopted_on_a_development_chain_too(world):
    evm = FakeEvm(world)
    evm.network["chain_id"] = evm.chain.chain_id = 31337
    evm.send_with_our_key(0, evm_recipient())
    async with evm.serve(wait=False) as api:
        await api.pay("p", "USDC", "1")
        await until_reason(api, "p", "run `vettai wallet adopt hot --reason WHY`")
        assert await count(api, "cursors") == await count(api, "attempts") == 0
        adopted = await vettai("wallet", "adopt", "hot", "--reason", "deployed", "--config", world.write_config())
        assert adopted.stdout.startswith("Adopted")
        await api.until("p", "paid")
        [record] = (await api.read("/v1/audit"))["records"]
        assert (record["action"], record["why"], evm.nonce()) == ("wallet.adopt", "deployed", 2)


async def test_a_database_of_the_first_release_records_its_identity_and_its_held_transfer_holds_twins(world, cluster):
    load(cluster, world.database_url, FIRST_RELEASE.read_bytes())

    async def check(tx):
        await restores.check_database(tx, ["plain"])
        assert (await identity.read(tx), await in_doubt(tx)) == ((True, None), False)
        held = await store.get(tx, "in-review")
        [twin] = await matching.find_matches(tx, [held._replace(id="twin", seq=0, status="queued")])
        assert twin.transfer == await foreign.holding(tx, held.seq)
        await matching.pay(tx, await find_exact_matches(tx), "a test")
        assert (await store.get(tx, "in-review")).fee > 0
        # A correction had charged that fee to the house already, so it is not charged again.
        assert await tx.fetch("SELECT FROM balances WHERE account = 'unexplained' AND total <> 0") == []

    async with world.database() as db:
        await db.write(check)
