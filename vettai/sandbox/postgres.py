"""A private PostgreSQL cluster from the machine's own binaries, shared by the processes that use it.

It listens only on a socket in a directory that other users cannot enter. Three locks coordinate it, and
the kernel releases each when its holders die, so none is ever stale:

    control.lock   held by whoever is joining or leaving
    users.lock     shared by every user; whoever can take it alone is the last one out
    data/          held by the server's own processes, so it is free exactly when they are all gone
"""

import fcntl
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vettai.errors import Refusal
from vettai.sandbox.processes import bare_environment, cache_directory

_VERSION_MIN = 15
_NAME = "vettai"
_SOCKET = ".s.PGSQL.5432"
# Not under TMPDIR or the cluster's directory: a socket's whole path must fit in about 100 bytes.
_SOCKETS_PREFIX = "/tmp/vettai-postgres-"
_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.005
_INSTALLATIONS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


@dataclass(frozen=True)
class Cluster:
    binaries: Path
    sockets: Path
    directory: Path
    database: str = _NAME
    """The one that is meant where none is named."""

    @property
    def socket(self) -> Path:
        return self.sockets / _SOCKET

    def url(self, database: str | None = None) -> str:
        # The port is spelled out because it names the socket, and PGPORT would change the default.
        return f"postgresql://{_NAME}@/{quote(database or self.database, safe='')}?host={self.sockets}&port=5432"

    def create_database(self, name: str, template: str | None = None) -> str:
        """The URL of a new database. Nobody may be connected to `template` while it is copied."""
        options = [f"--maintenance-db={self.url('postgres')}", f"--template={template or 'template0'}"]
        _run([self.binaries / "createdb", *options, "--", name], env=bare_environment())
        return self.url(name)

    def back_up(self, path: Path) -> None:
        """Dump the database as it is at one moment. Its users carry on meanwhile."""
        options = ["--format=custom", "--compress=0", f"--file={path}"]
        _run([self.binaries / "pg_dump", *options, self.url()], env=bare_environment())

    def restore(self, path: Path) -> None:
        """Drop the database, and load what `back_up` wrote into a new one of the same name."""
        options = [f"--maintenance-db={self.url('postgres')}", "--force"]
        _run([self.binaries / "dropdb", *options, "--", self.database], env=bare_environment())
        options = [f"--dbname={self.create_database(self.database)}", "--single-transaction"]
        _run([self.binaries / "pg_restore", *options, path], env=bare_environment())

    def crash_and_restart(self) -> None:
        """Stop with no checkpoint, losing whatever was not yet in the log, and recover at the same URL."""
        server = _Server(self.directory)
        with _opened(self.directory / "control.lock") as control, _locked(control):
            server.end(signal.SIGQUIT)
            server.start_or_adopt()


@contextmanager
def private_cluster(directory: Path) -> Iterator[Cluster]:
    """Join the cluster kept in `directory`, creating or starting it if need be. The last one out stops it."""
    server = _Server(directory.absolute())
    with ExitStack() as stack:
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            control = stack.enter_context(_opened(directory / "control.lock"))
            users = stack.enter_context(_opened(directory / "users.lock"))
        except OSError as error:
            raise Refusal(f"cannot keep a database in {directory}: {error.strerror}") from error
        try:
            with _locked(control):
                fcntl.flock(users, fcntl.LOCK_SH)
                server.create_if_missing(control)
                server.start_or_adopt()
                cluster = Cluster(server.binaries, server.sockets.readlink(), directory.absolute())
            yield cluster
        finally:
            with _locked(control):
                if _try_lock(users):
                    server.stop()
                fcntl.flock(users, fcntl.LOCK_UN)


def find_binaries(data: Path | None = None) -> Path:
    """The directory of a PostgreSQL that can serve `data`, or a new cluster."""
    needed = int((data / "PG_VERSION").read_text()) if data else None
    account = _server_account(data)
    for directory in _candidates():
        version = _version(directory, account)
        if version >= _VERSION_MIN and needed in (None, version):
            return directory
    if needed:
        raise Refusal(f"{data} needs PostgreSQL {needed}. Run: {_install_line(needed)}")
    raise Refusal(f"PostgreSQL {_VERSION_MIN} or later is not installed. Run: {_install_line(None)}")


def install_prefix() -> Path:
    """Where set-up installs a PostgreSQL of our own. The server's account could not enter root's home."""
    return Path("/opt/vettai/postgres") if os.geteuid() == 0 else cache_directory() / "postgres"


class _Server:
    """Create, start and stop it only under the control lock."""

    def __init__(self, directory: Path) -> None:
        self.data = directory / "data"
        self.log = directory / "postgres.log"
        self.sockets = directory / "sockets"
        self.pid_file = self.data / "postmaster.pid"
        existing = self.data if os.path.exists(self.data) else None
        if existing and os.geteuid() not in (0, existing.stat().st_uid):
            raise Refusal(f"the database in {directory} belongs to another user")
        self.account = _server_account(existing)
        self.binaries = find_binaries(existing)

    def create_if_missing(self, control: int) -> None:
        if self.data.exists():
            return
        # Built aside and renamed, so that an interrupted first start leaves no half of a cluster.
        draft = self.data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        self._hand_over(draft)
        with _opened(draft, os.O_RDONLY) as handle:
            path = self._reachable(draft, handle)
            # They inherit the control lock: if we are killed, the next user waits for them to finish.
            options = _as_server(self.account) | {"pass_fds": [handle, control]}
            initdb = ["-U", _NAME, "-E", "UTF8", "--no-locale", "--auth-local=trust", "--auth-host=reject"]
            _run([self.binaries / "initdb", "-D", path, *initdb], **options)
            single = ["--single", "-D", path, "-c", "exit_on_error=on", "postgres"]
            _run([self.binaries / "postgres", *single], input=f"CREATE DATABASE {_NAME}\n", **options)
        draft.rename(self.data)
        with _opened(self.data.parent, os.O_RDONLY) as parent:
            os.fsync(parent)

    def start_or_adopt(self) -> None:
        launched = False
        for _ in self._patiently("start"):
            if self._is_running():
                if self._is_ready():
                    return
            elif launched:
                reason = _complaint(self.log.read_text(errors="replace"))
                raise Refusal(f"PostgreSQL did not start: {reason} (see {self.log})")
            else:
                self._launch()
                launched = True

    def end(self, how: signal.Signals) -> None:
        for _ in self._patiently("stop"):
            if not self._is_running():
                break
            with suppress(IndexError, ProcessLookupError):
                os.kill(int(self._pid_lines()[0]), how)

    def stop(self) -> None:
        # A fast shutdown: it ends open sessions, and writes a checkpoint.
        self.end(signal.SIGINT)
        if self._has_sockets():
            shutil.rmtree(self.sockets.readlink())
        self.sockets.unlink(missing_ok=True)

    def _launch(self) -> None:
        sockets = self._prepare_sockets()
        # Our last server is gone, but PostgreSQL would believe in it if its process id has been reused.
        # One that was started by hand listens elsewhere, and its file must stay.
        if any(line.startswith(_SOCKETS_PREFIX) for line in self._pid_lines()):
            self.pid_file.unlink()
        settings = ["--listen_addresses=", f"--unix_socket_directories={sockets}", "--max_connections=200"]
        with (
            _opened(self.data, os.O_RDONLY) as handle,
            _opened(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as log,
        ):
            fcntl.flock(handle, fcntl.LOCK_EX)
            server = subprocess.Popen(
                [self.binaries / "postgres", "-D", self._reachable(self.data, handle), *settings],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[handle],
                start_new_session=True,
                **_as_server(self.account),
            )
        # Another user may be the one to stop it, at any time, and it must not linger as a zombie.
        threading.Thread(target=server.wait, daemon=True).start()

    def _prepare_sockets(self) -> Path:
        # After a crash the directory is used again, so the URLs that other users hold stay good.
        if not self._has_sockets():
            parent, prefix = os.path.split(_SOCKETS_PREFIX)
            fresh = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            self._hand_over(fresh)
            self.sockets.unlink(missing_ok=True)
            self.sockets.symlink_to(fresh)
        (self.sockets / f"{_SOCKET}.lock").unlink(missing_ok=True)
        return self.sockets.readlink()

    def _has_sockets(self) -> bool:
        # A reboot empties /tmp, after which anyone could create a directory of the same name.
        try:
            return self.sockets.readlink().lstat().st_uid == self.data.stat().st_uid
        except FileNotFoundError:
            return False

    def _is_running(self) -> bool:
        if not self.data.exists():
            return False
        with _opened(self.data, os.O_RDONLY) as handle:
            return not _try_lock(handle)

    def _is_ready(self) -> bool:
        if "ready" not in self._pid_lines():
            return False
        # The file still says so while the backends of a killed server are on their way out.
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.sockets.readlink() / _SOCKET)) == 0

    def _pid_lines(self) -> list[str]:
        try:
            return [line.strip() for line in self.pid_file.read_text(errors="replace").splitlines()]
        except FileNotFoundError:
            return []

    def _hand_over(self, directory: Path) -> None:
        if self.account:
            os.chown(directory, self.account.pw_uid, self.account.pw_gid)

    def _reachable(self, directory: Path, handle: int) -> str:
        # The server's account may be barred from the directories above. An inherited handle skips them.
        return f"/proc/self/fd/{handle}" if self.account and sys.platform == "linux" else str(directory)

    def _patiently(self, verb: str) -> Iterator[None]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(_POLL_SECONDS)
        raise Refusal(f"PostgreSQL did not {verb} within {_PATIENCE_SECONDS} seconds (see {self.log})")


def _server_account(data: Path | None) -> pwd.struct_passwd | None:
    """Whom to run the server as, if not ourselves: PostgreSQL refuses to be root."""
    if os.geteuid() != 0:
        return None
    if data:
        return pwd.getpwuid(data.stat().st_uid)
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _as_server(account: pwd.struct_passwd | None) -> dict[str, Any]:
    options: dict[str, Any] = {"env": bare_environment(), "cwd": "/"}
    if account:
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


def _candidates() -> Iterator[Path]:
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent
    if conda := os.environ.get("CONDA_PREFIX"):
        yield Path(conda, "bin")
    for pattern in _INSTALLATIONS:
        yield from sorted(Path("/").glob(pattern), reverse=True)
    yield install_prefix() / "bin"


def _version(directory: Path, account: pwd.struct_passwd | None) -> int:
    """The major version installed there, or 0 if the server's account cannot run one."""
    try:
        banner = _run([directory / "postgres", "--version"], **_as_server(account))
    except (OSError, Refusal):
        return 0
    match = re.search(r"\d+", banner)
    return int(match[0]) if match else 0


def _install_line(version: int | None) -> str:
    if sys.platform == "darwin":
        return f"brew install postgresql@{version or 17}"
    sudo = "" if os.geteuid() == 0 else "sudo "
    if shutil.which("apt-get"):
        return f"{sudo}apt-get install postgresql" + (f"-{version}" if version else "")
    if shutil.which("dnf") and not version:
        return f"{sudo}dnf install postgresql-server"
    return "conda install -c conda-forge postgresql" + (f"={version}" if version else "")


def _run(command: list[str | Path], **options: Any) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    if result.returncode != 0:
        raise Refusal(f"{Path(command[0]).name} failed: {_complaint(result.stderr)}")
    return str(result.stdout)


def _complaint(output: str) -> str:
    """The one line of PostgreSQL's output that gives the cause."""
    match = re.search(r"(?:FATAL|PANIC|error): +(.*)", output)
    return match[1] if match else output.strip().partition("\n")[0]


@contextmanager
def _opened(path: Path, flags: int = os.O_RDWR | os.O_CREAT) -> Iterator[int]:
    handle = os.open(path, flags, 0o600)
    try:
        yield handle
    finally:
        os.close(handle)


@contextmanager
def _locked(handle: int) -> Iterator[None]:
    fcntl.flock(handle, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(handle, fcntl.LOCK_UN)


def _try_lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
