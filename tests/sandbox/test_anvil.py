import socket
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

from vettai.errors import Refusal
from vettai.sandbox.anvil import anvil, drop_stranded
from vettai.sandbox.evm import EvmChain, RpcError
from vettai.sandbox.processes import child_process, free_port
from vettai.sandbox.service import wait_until

ALICE = "0x" + "a1" * 20

PARENT = """
import signal, sys, tempfile
from vettai.sandbox.anvil import anvil, drop_stranded
tempfile.tempdir = sys.argv[1]
with anvil(31337) as chain:
    print(chain.url, flush=True)
    signal.pause()
"""

STUBBORN = """
import signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("ready", flush=True)
signal.pause()
"""


def answers(url):
    with closing(EvmChain(url, 31337)) as chain:
        try:
            chain.rpc("eth_chainId")
        except httpx.TransportError:
            return False
    return True


def test_a_stranded_transaction_is_dropped_and_one_behind_a_gap_is_kept():
    with anvil(957) as chain:
        key = chain.new_account(10**18)
        fields = {"chainId": 957, "nonce": 1, "to": key.address, "gas": 21_000, "gasPrice": 10**10}
        raw = key.sign_transaction(fields).raw_transaction.to_0x_hex()
        sent = chain.rpc("eth_sendRawTransaction", raw)
        drop_stranded(chain)
        assert chain.rpc("txpool_status")["queued"] == "0x1"
        chain.rpc("anvil_setNonce", key.address, "0x1")
        wait_until(lambda: chain.rpc("txpool_status")["queued"] == "0x0", "the transaction to be dropped")
        chain.rpc("eth_sendRawTransaction", raw)
        assert wait_until(lambda: chain.rpc("eth_getTransactionReceipt", sent), "its receipt")["status"] == "0x1"


def test_a_free_port_is_held_until_a_server_takes_it():
    address = ("127.0.0.1", free_port())
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(address)
    socket.create_server(address).close()


def test_the_chain_is_as_asked_and_ends_with_its_block():
    with anvil(957, gas_limit=300_000_000) as chain:
        chain.mine(3)
        chain_id, block = chain.batch([("eth_chainId",), ("eth_getBlockByNumber", "latest", False)])
        assert [int(n, 16) for n in (chain_id, block["number"], block["gasLimit"])] == [957, 3, 300_000_000]
        with pytest.raises(RpcError):
            chain.rpc("eth_noSuchMethod")
    assert not answers(chain.url)


def test_sending_does_not_wait_for_the_next_block():
    with anvil(31337, block_seconds=3600.0) as chain:
        chain.fund(ALICE, 5)
        assert chain.coin_balance(ALICE) == 5


def test_a_long_batch_keeps_its_order():
    with anvil(31337) as chain:
        chain.fund(ALICE, 5)
        calls = [("eth_getBalance", ALICE, "latest"), ("eth_blockNumber",), ("eth_chainId",)]
        assert chain.batch(calls * 400) == ["0x5", "0x1", "0x7a69"] * 400


def test_anvil_dies_with_a_killed_parent(tmp_path):
    with child_process([sys.executable, "-c", PARENT, tmp_path], stdout=subprocess.PIPE) as parent:
        url = parent.stdout.readline().decode().strip()
        assert answers(url)
        parent.kill()
    wait_until(lambda: not answers(url), "anvil to stop")


def test_a_child_that_ignores_termination_is_killed():
    with child_process([sys.executable, "-c", STUBBORN], stdout=subprocess.PIPE, grace_seconds=0.1) as child:
        child.stdout.readline()
    assert child.returncode == -9


def test_anvil_that_cannot_start_says_why():
    with pytest.raises(Refusal, match="--nonsense"), anvil(31337, extra_args=["--nonsense"]):
        pass


def test_missing_anvil_is_refused_with_the_line_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(Refusal, match="foundryup"), anvil(31337):
        pass
