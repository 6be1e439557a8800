"""A local EVM chain: Foundry's anvil, on a free loopback port."""

import fcntl
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx

from vettai.errors import Refusal
from vettai.sandbox.evm import EvmChain
from vettai.sandbox.node_process import node_process
from vettai.sandbox.processes import cache_directory, free_port

_VERSION = "1.7.1"
_PACKAGE = f"@foundry-rs/anvil@{_VERSION}"
_NATIVE_BINARY = "node_modules/@foundry-rs/anvil-*/bin/anvil"


@contextmanager
def anvil(
    chain_id: int,
    *,
    block_seconds: float | None = None,
    gas_limit: int | None = None,
    extra_args: Sequence[str] = (),
) -> Iterator[EvmChain]:
    """A new chain for the length of the block. Without `block_seconds`, each transaction is mined at once."""
    command = [str(find_anvil()), "--quiet", f"--chain-id={chain_id}", *extra_args]
    if block_seconds is not None:
        command.append(f"--block-time={block_seconds}")
    if gas_limit is not None:
        command.append(f"--gas-limit={gas_limit}")
    port = free_port()
    with (
        # anvil spills old states into its home, and leaves them there.
        tempfile.TemporaryDirectory(prefix="vettai-anvil-") as home,
        closing(EvmChain(f"http://127.0.0.1:{port}", chain_id)) as chain,
        node_process([*command, f"--port={port}"], Path(home), chain),
        _dropping_stranded(chain),
    ):
        yield chain


def drop_stranded(chain: EvmChain) -> None:
    """Empty a sender's pool if its next transaction can never be mined, so that a resend is accepted.

    A transaction that reaches anvil while the one before it is being mined can be left waiting for that one for ever.
    """
    status = chain.rpc("txpool_status")
    if int(status["pending"], 16) or not int(status["queued"], 16):
        return
    pool = chain.rpc("txpool_inspect")
    for sender, by_nonce in pool["queued"].items():
        next_nonce = int(chain.rpc("eth_getTransactionCount", sender, "latest"), 16)
        if str(next_nonce) in by_nonce and chain.rpc("txpool_inspect") == pool:
            chain.rpc("anvil_removePoolTransactions", sender)


@contextmanager
def _dropping_stranded(chain: EvmChain) -> Iterator[None]:
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(1):
            with suppress(httpx.TransportError):
                drop_stranded(chain)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def find_anvil() -> Path:
    """The anvil on PATH, or else the makers' build from npm, which is fetched once for each user."""
    if on_path := shutil.which("anvil"):
        return Path(on_path).absolute()
    prefix = cache_directory() / f"anvil-{_VERSION}"
    if not prefix.exists():
        _install(prefix)
    return next(prefix.glob(_NATIVE_BINARY))


def _install(prefix: Path) -> None:
    if not shutil.which("npm"):
        raise Refusal("anvil is not installed, nor npm to fetch it. Install Node, or Foundry and run: foundryup")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "anvil.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if prefix.exists():
            return
        # Fetched aside and renamed, so that an interrupted download is never taken for an installation.
        with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
            draft = Path(scratch, "anvil")
            draft.mkdir()
            options = ["--ignore-scripts", "--include=optional", "--no-audit", "--no-fund"]
            result = subprocess.run(
                ["npm", "install", f"--prefix={draft}", *options, _PACKAGE],
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
            if result.returncode != 0 or not any(draft.glob(_NATIVE_BINARY)):
                raise Refusal(f"npm could not fetch anvil. Run: npm install --global {_PACKAGE}")
            draft.rename(prefix)
