"""Nimiq payouts a second, until they are in a block of the simulator."""

import time
from collections.abc import Iterator

from bench import Figure
from bench._nimiq_rig import add_nimiq
from bench._rig import UNITS, new_recipients, open_rig, payouts_to
from vettai.sandbox.service import wait_until

_COUNT = 10_000


def run() -> Iterator[Figure]:
    with open_rig() as rig:
        chain = add_nimiq(rig, _COUNT * UNITS)
        rig.start()
        recipients = new_recipients(_COUNT, "NIM")
        # Ids of 29 characters make memos of 36 bytes, of which a block holds 492.
        payouts = [payout | {"id": payout["id"][:29]} for payout in payouts_to(recipients, "NIM")]
        started = time.perf_counter()
        rig.submit(payouts)
        wait_until(lambda: chain.balance(rig.config["wallets"]["nim"]["address"]) == 0, "the payouts", seconds=300)
        yield Figure("to inclusion", _COUNT / (time.perf_counter() - started), "/s", "about 490")
        if any(chain.balance(recipient) != UNITS for recipient in recipients):
            raise SystemExit("a recipient's balance is wrong, so the figure would mean nothing")
