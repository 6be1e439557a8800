"""What Vettai is compared with. Each pays new recipients on a fresh chain, and is checked from that chain."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from bench._rig import CHAIN_ID, UNITS, Rig, new_recipients, open_rig, payouts_to
from vettai.chains.evm import abi
from vettai.chains.evm.fees import Fees
from vettai.chains.evm.transaction import EvmKey, Transaction
from vettai.sandbox.processes import cache_directory
from vettai.sandbox.service import wait_until

_VIEM = "viem@2.58.14"
_HERE = Path(__file__).parent


def viem(asset: str, count: int, *, receipts: bool = False) -> float:
    prefix = cache_directory() / _VIEM
    if not (prefix / "node_modules" / "viem").exists():
        install = ["npm", "install", f"--prefix={prefix}", "--ignore-scripts", "--no-audit", "--no-fund", _VIEM]
        subprocess.run(install, check=True, capture_output=True)
    script = shutil.copy(_HERE / "_viem.mjs", prefix)
    with open_rig() as rig:
        return _script(rig, ["node", script], asset, count, {"receipts": receipts})


def dbos(count: int) -> float:
    with open_rig() as rig:
        return _script(rig, [sys.executable, str(_HERE / "_dbos.py")], "USDC", count, {"database": rig.add_database()})


def _script(rig: Rig, command: list[str], asset: str, count: int, more: dict[str, Any]) -> float:
    """The script times itself, so its start-up is not counted."""
    key, recipients = Path(rig.add_evm()["key_file"]).read_text(), new_recipients(count)
    job = {"url": rig.chain.url, "chainId": CHAIN_ID, "key": f"0x{key}", "units": UNITS, "recipients": recipients}
    job |= more | {"token": rig.token if asset == "USDC" else None}
    output = subprocess.run(command, input=json.dumps(job), text=True, stdout=subprocess.PIPE, check=True).stdout
    rig.require_paid_once(asset, recipients)
    return count / float(output.split()[-1])


def ceiling(asset: str, count: int) -> float:
    """Transactions signed beforehand and pushed at anvil."""
    with open_rig() as rig:
        key, recipients = EvmKey(bytes.fromhex(Path(rig.add_evm()["key_file"]).read_text())), new_recipients(count)
        token, gas = (rig.token, 80_000) if asset == "USDC" else (None, 21_000)
        signed = [
            key.sign(Transaction(CHAIN_ID, nonce, abi.transfer(token, to, UNITS), gas, Fees(10**10, 10**9)))
            for nonce, to in enumerate(recipients)
        ]
        rig.await_block()
        started = time.perf_counter()
        rig.chain.batch(("eth_sendRawTransaction", "0x" + each.raw.hex()) for each in signed)
        wait_until(lambda: rig.chain.rpc("eth_getTransactionReceipt", signed[-1].hash), "the last block", every=0.02)
        rate = count / (time.perf_counter() - started)
        rig.require_paid_once(asset, recipients)
        return rate


def one_at_a_time(count: int) -> float:
    """The design that Vettai grew from, as its settings can still express it: one payout every 1.5 s."""
    with open_rig() as rig:
        rig.add_evm(sign_batch_size=1, spacing_seconds=1.5)
        rig.start()
        return rig.pay_all(payouts_to(new_recipients(count), "USDC"))
