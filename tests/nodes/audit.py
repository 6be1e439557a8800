"""What geth itself says was paid, and whether the books agree with it."""

import json
import subprocess
from collections import Counter

import trio

from vettai.sandbox.service import VETTAI


def transfers_out(evm):
    """How often each (recipient, amount) appears in the token's logs of transfers from the wallet."""
    transfer = evm.chain.contract("Token", evm.token).events.Transfer
    logs = transfer.get_logs(argument_filters={"sender": evm.holder}, from_block=0)
    return Counter((log["args"]["receiver"], log["args"]["amount"]) for log in logs)


async def reconcile(world):
    """The report of `vettai reconcile`."""
    command = [*VETTAI, "reconcile", "--json", "--config", world.write_config()]
    done = await trio.run_process(command, stdin=subprocess.DEVNULL, capture_stdout=True, check=False)
    return json.loads(done.stdout)


async def assert_books_agree(world):
    report = await reconcile(world)
    assert (report["verdict"], report["differences"], report["unknown"]) == ("agree", [], {})
    assert {each["asset"] for each in report["holdings"]} == {"ETH", "USDC"}
    assert [each["books"] for each in report["holdings"]] == [each["chain"] for each in report["holdings"]]
