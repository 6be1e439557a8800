"""Runs the service as users do: a process of its own, reached over HTTP."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import httpx
import trio

from supervisors.boot import prepare_database
from vettai.api.keys import create_key
from vettai.config import DATABASE_URL_VARIABLE
from vettai.db import open_database
from vettai.errors import Refusal
from vettai.sandbox.jsonrpc import loopback_client
from vettai.sandbox.processes import Output, child_process

T = TypeVar("T")

VETTAI = (sys.executable, "-m", "vettai")


def admin_key(database_url: str, name: str = "sandbox") -> str:
    async def create() -> str:
        async with open_database(database_url) as db:
            await prepare_database(db, None)
            return await db.write(create_key, name, "admin")

    return trio.run(create)


def api_client(url: str, key: str) -> httpx.Client:
    return loopback_client(base_url=url, headers={"authorization": f"Bearer {key}"}, timeout=60)


@contextmanager
def service_process(config: Path, *options: str, log: Output = None) -> Iterator[subprocess.Popen[bytes]]:
    environment = {name: value for name, value in os.environ.items() if name != DATABASE_URL_VARIABLE}
    command = [*VETTAI, "run", "--config", str(config), *options]
    with child_process(command, env=environment, stderr=log, grace_seconds=30) as process:
        yield process


def wait_until(check: Callable[[], T | None], what: str, seconds: float = 60, every: float = 0.05) -> T:
    """The first true result of `check`. A service that does not answer yet is waited for too."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := check():
                return result
        time.sleep(every)
    raise Refusal(f"gave up after {seconds:g} s of waiting for {what}")


def wait_until_ready(process: subprocess.Popen[bytes], api: httpx.Client, wallets: Sequence[str]) -> None:
    def ready() -> bool:
        if process.poll() is not None:
            raise Refusal(f"the service stopped with status {process.returncode}")
        return all(api.get("/readyz", params={"wallet": name}, timeout=2).is_success for name in wallets)

    wait_until(ready, "the service to be ready")
