"""Nimiq payouts a second, until they are in a block of the simulator."""

import time
from collections.abc import Iterator

from bench import Figure
from bench._rig import UNITS, new_recipients, open_rig, payouts_to
from vettai.sandbox.nimiq import nimiq_simulator
from vettai.sandbox.service import wait_until
from vettai.sandbox.stage import new_wallet

_COUNT = 10_000


def run() -> Iterator[Figure]:
    with open_rig() as rig, nimiq_simulator(block_seconds=1) as chain:
        wallet = new_wallet(rig.directory / "nim.key", "nimiq", "nimiq")
        chain.fund(wallet["address"], _COUNT * UNITS)
        rig.config["networks"]["nimiq"] = {"kind": "nimiq", "chain": "TestAlbatross", "rpc": [chain.url]}
        rig.config["wallets"]["nim"] = wallet
        rig.config["assets"]["NIM"] = {"wallet": "nim", "decimals": 5}
        rig.start()
        recipients = new_recipients(_COUNT, "NIM")
        # Ids of 29 characters make memos of 36 bytes, of which a block holds 492.
        payouts = [payout | {"id": payout["id"][:29]} for payout in payouts_to(recipients, "NIM")]
        started = time.perf_counter()
        rig.submit(payouts)
        wait_until(lambda: chain.balance(wallet["address"]) == 0, "the payouts", seconds=300)
        yield Figure("to inclusion", _COUNT / (time.perf_counter() - started), "/s", "about 490")
        if any(chain.balance(recipient) != UNITS for recipient in recipients):
            raise SystemExit("a recipient's balance is wrong, so the figure would mean nothing")
