"""Child processes that never outlive the program that started them."""

import os
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

Output = IO[Any] | int | None

# `read` returns when the pipe closes, which the kernel does however the parent dies. Linux's parent-death
# signal would not do: macOS lacks it, and it also fires when only the starting thread ends.
_WATCHDOG = """
read -r _
kill -s TERM -- "-$1" || exit
for _ in 1 2 3 4 5; do sleep 1; kill -s 0 -- "-$1" || exit; done
kill -s KILL -- "-$1"
"""


def free_port() -> int:
    """A port for a server that sets SO_REUSEADDR. For a minute, the kernel offers it to nobody else."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        # The side that closes first stays in TIME_WAIT, and that holds its port.
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


def bare_environment() -> dict[str, str]:
    """An environment for other people's programs. Ours may hold treasury keys."""
    return {"PATH": os.defpath, "LC_ALL": "C"}


def cache_directory() -> Path:
    """Where this user's downloaded programs are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vettai"


def memory_directory() -> Path | None:
    """A directory that is kept in memory, where `fsync` costs nothing, if the machine has one with room."""
    shared = Path("/dev/shm")
    return shared if os.access(shared, os.W_OK) and shutil.disk_usage(shared).free > 2**31 else None


@contextmanager
def child_process(
    command: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdout: Output = None,
    stderr: Output = None,
    grace_seconds: float = 10,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a child for the length of the block, then terminate it, and kill it after `grace_seconds`.

    It has its own session, so Ctrl-C reaches only the parent, which stops its children in order.
    """
    with subprocess.Popen(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    ) as child:
        watchdog = _start_watchdog(child.pid)
        try:
            yield child
        finally:
            _stop(child, grace_seconds)
            watchdog.kill()
            watchdog.communicate()


def _start_watchdog(group: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(group)],
        env=bare_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _stop(child: subprocess.Popen[bytes], grace_seconds: float) -> None:
    try:
        _signal_group(child, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(grace_seconds)
    finally:
        _signal_group(child, signal.SIGKILL)
        child.wait()


def _signal_group(child: subprocess.Popen[bytes], number: signal.Signals) -> None:
    # Once the child is reaped, its id may be somebody else's.
    if child.poll() is None:
        os.killpg(child.pid, number)
