"""Runs an EVM node as a child process."""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from vettai.errors import Refusal
from vettai.sandbox.evm import EvmChain
from vettai.sandbox.processes import bare_environment, child_process

_START_SECONDS = 60


@contextmanager
def node_process(command: Sequence[str], home: Path, chain: EvmChain) -> Iterator[None]:
    """Enter the block once the node answers as `chain`, or raise `Refusal` with the node's own reason."""
    environment = bare_environment() | {"HOME": str(home)}
    with (
        tempfile.TemporaryFile("w+") as log,
        child_process(command, env=environment, cwd=home, stdout=log, stderr=log, grace_seconds=2) as child,
    ):
        if not _comes_up(chain, child):
            log.seek(0)
            raise Refusal(f"{Path(command[0]).name} did not start: {log.readline().strip() or 'it gave no reason'}")
        yield


def _comes_up(chain: EvmChain, child: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while child.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            return int(chain.rpc("eth_chainId"), 16) == chain.chain_id
        time.sleep(0.01)
    return False
