"""However the signer dies, each recipient's balance shows one payment."""

import re
import signal
from typing import Any, NamedTuple

import pytest
from structlog.testing import capture_logs

from tests.payouts.faults import (
    SENDS,
    Script,
    Stall,
    count,
    evm_books_match,
    more_calls,
    nim_received,
    nothing_unexplained,
    pay_all,
    until_counts,
    until_wallet,
    writes_blocked,
)
from tests.world import NIM, USDC, eventually, evm_recipient, nimiq_recipient

WALLETS = {"USDC": "hot", "NIM": "nim"}
LAST_QUESTIONS_BEFORE_SIGNING = ("eth_estimateGas", "getMinFeePerByte")


class Rails(NamedTuple):
    evm: Any
    nimiq: Any
    scripts: list[Script]

    def stall(self, methods, *, forward=False):
        stalls = [Stall(forward=forward) for _ in self.scripts]
        for script, stall in zip(self.scripts, stalls, strict=True):
            script.on(methods, stall)
        return stalls

    def heal(self, stalls):
        # Bytes signed from now on differ from any signed before, so a second signature would pay again.
        self.nimiq.chain.mine(60)
        for script, stall in zip(self.scripts, stalls, strict=True):
            script.clear()
            stall.hang_up()


@pytest.fixture
def rails(world):
    evm, nimiq = world.evm(), world.nimiq()
    return Rails(evm, nimiq, [Script(evm), Script(nimiq)])


async def pay_on_both(api):
    return {asset: await api.pay(asset, asset, "1") for asset in WALLETS}


async def all_reached(stalls):
    await eventually(lambda: all(stall.reached for stall in stalls))


async def stored_bytes(api):
    return {row["raw"].hex() for row in await api.sql("SELECT raw FROM attempts")}


def sent_bytes(rails):
    return {raw.removeprefix("0x") for script in rails.scripts for raw in script.sent}


async def assert_paid_once(api, rails, recipients):
    await until_counts(api, paid=2, needsReview=0)
    assert (rails.evm.usdc(recipients["USDC"]), rails.evm.nonce("pending")) == (USDC, 1)
    rails.nimiq.chain.finalize()
    assert nim_received(rails.nimiq) == {recipients["NIM"]: NIM}
    assert sent_bytes(rails) == await stored_bytes(api)
    assert len(sent_bytes(rails)) == 2
    await evm_books_match(api, rails.evm)
    await nothing_unexplained(api)


def kill_signers(api, *, crash):
    for wallet in WALLETS.values():
        api.supervisor.kill(f"signer:{wallet}", crash=crash)


async def signers_restarted(api):
    def restarted():
        return all(actor["restarts"] for actor in api.supervisor.statistics() if actor["name"].startswith("signer"))

    await eventually(restarted)


@pytest.mark.parametrize(
    ("methods", "forward", "stored"),
    [(LAST_QUESTIONS_BEFORE_SIGNING, False, 0), (SENDS, False, 2), (SENDS, True, 2)],
    ids=["before the commit", "between commit and broadcast", "after the broadcast"],
)
async def test_a_killed_signer_pays_once(world, rails, methods, forward, stored):
    async with world.serve() as api:
        stalls = rails.stall(methods, forward=forward)
        recipients = await pay_on_both(api)
        await all_reached(stalls)
        assert await count(api, "attempts") == stored
        kill_signers(api, crash=forward)
        await signers_restarted(api)
        rails.heal(stalls)
        await assert_paid_once(api, rails, recipients)


@pytest.mark.parametrize("fault", ["killed", "disconnected"])
async def test_a_signer_interrupted_inside_its_commit_has_sent_nothing_and_leaves_no_gap(world, rails, fault):
    async with world.serve() as api:
        async with writes_blocked(api.db, "attempts") as waiters:
            recipients = await pay_on_both(api)
            await eventually(lambda: len(waiters) == 2)
            if fault == "killed":
                kill_signers(api, crash=True)
            else:
                await api.sql("SELECT pg_terminate_backend(pid) FROM unnest($1::int[]) pid", list(waiters))
            rails.nimiq.chain.mine(60)
            assert sent_bytes(rails) == set()
        await assert_paid_once(api, rails, recipients)


async def expire_leases_of_others(api):
    """Spares the wait for a dead process's lease to run out, which the test of a frozen one sits through."""
    await api.sql("UPDATE wallets SET lease_until = now() WHERE lease_holder <> $1", api.db.process_id)


async def test_a_process_killed_before_the_commit_pays_once(world, rails):
    async with world.process() as api, writes_blocked(api.db, "attempts") as waiters:
        recipients = await pay_on_both(api)
        await eventually(lambda: len(waiters) == 2)
        api.process.kill()
        api.process.wait()
    assert sent_bytes(rails) == set()
    async with world.serve(wait=False) as api:
        await expire_leases_of_others(api)
        await assert_paid_once(api, rails, recipients)


@pytest.mark.parametrize("forward", [False, True], ids=["between commit and broadcast", "after the broadcast"])
async def test_a_process_killed_while_sending_is_followed_by_the_same_bytes(world, rails, forward):
    rails.evm.automine(False)
    rails.nimiq.chain.censor = True
    async with world.process() as api:
        stalls = rails.stall(SENDS, forward=forward)
        recipients = await pay_on_both(api)
        await all_reached(stalls)
        api.process.kill()
        api.process.wait()
    rails.heal(stalls)
    for script in rails.scripts:
        script.sent.clear()
    async with world.serve(wait=False) as api:
        await expire_leases_of_others(api)
        await eventually(lambda: all(script.sent for script in rails.scripts) and rails.evm.nonce("pending"))
        rails.evm.chain.mine()
        rails.nimiq.chain.censor = False
        await assert_paid_once(api, rails, recipients)


async def test_a_process_frozen_inside_its_commit_is_replaced_and_pays_nothing_when_woken(world, rails):
    async with world.process() as frozen:
        try:
            async with writes_blocked(frozen.db, "attempts") as waiters:
                recipients = await pay_on_both(frozen)
                await eventually(lambda: len(waiters) == 2)
                frozen.process.send_signal(signal.SIGSTOP)
            async with world.serve(wait=False) as successor:
                try:
                    await until_counts(successor, paid=2)
                finally:
                    frozen.process.send_signal(signal.SIGCONT)
                await eventually(lambda: len(re.findall("actor.waiting|lease.lost", frozen.log.read_text())) >= 2)
                await more_calls(rails.nimiq, "getBlockNumber")
                await assert_paid_once(frozen, rails, recipients)
        finally:
            frozen.process.send_signal(signal.SIGCONT)


async def test_a_signer_whose_epoch_ends_while_it_prepares_stores_and_sends_nothing(world, rails):
    async with world.serve() as api:
        stalls = rails.stall(LAST_QUESTIONS_BEFORE_SIGNING, forward=True)
        recipients = await pay_on_both(api)
        await all_reached(stalls)
        with capture_logs() as logs:
            await api.sql("UPDATE wallets SET epoch = epoch + 1, lease_holder = 'another', lease_until = 'infinity'")
            for stall in stalls:
                stall.answer()
            await eventually(lambda: [line["event"] for line in logs].count("lease.lost") == 2)
        assert (await stored_bytes(api), sent_bytes(rails)) == (set(), set())
        await expire_leases_of_others(api)
        await assert_paid_once(api, rails, recipients)


async def test_two_processes_that_keep_taking_a_wallet_from_each_other_pay_once(world, rails):
    wanted = {"USDC": [], "NIM": []}
    async with world.serve() as one, world.serve() as other:
        for turn, api in enumerate([other, one] * 3):
            epoch = (await api.wallet("hot"))["epoch"]
            for asset, recipient in (("USDC", evm_recipient), ("NIM", nimiq_recipient)):
                wanted[asset] += (some := [recipient() for _ in range(5)])
                await pay_all(one, asset, some, prefix=f"{asset}{turn}-")
            # Both now believe that they lead: one holds the epoch, and the other is about to begin a new one.
            await api.sql("UPDATE wallets SET lease_holder = $1", api.db.process_id)
            await until_wallet(api, "hot", lambda wallet, epoch=epoch: wallet["epoch"] > epoch)
        await until_counts(one, paid=60, needsReview=0)
        assert [rails.evm.usdc(to) for to in wanted["USDC"]] == [USDC] * 30
        assert rails.evm.nonce("pending") == 30
        assert nim_received(rails.nimiq) == dict.fromkeys(wanted["NIM"], NIM)
        assert sent_bytes(rails) == await stored_bytes(one)
        await evm_books_match(one, rails.evm)
        await nothing_unexplained(one)
