import asyncio
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import asyncpg
import pytest

from vettai.errors import Refusal
from vettai.sandbox.postgres import private_cluster
from vettai.sandbox.processes import child_process
from vettai.sandbox.service import wait_until

OTHER_USER = """
import os, pathlib, signal, sys, time
from vettai.sandbox.postgres import private_cluster
# Not print: a handler can run in the middle of one, and it cannot be entered twice.
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted\\n"))
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
with private_cluster(pathlib.Path(sys.argv[1])) as cluster:
    os.write(1, f"{cluster.url()}\\n".encode())
    while True:
        time.sleep(0.02)  # A signal that came just before a pause() would never be handled.
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    yield closed / ("a long name, with spaces " * 6) / "postgres"
    assert closed.stat().st_mode & 0o777 == 0o700


def query(url, sql):
    async def run():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetchval(sql)
        finally:
            await connection.close()

    return asyncio.run(run())


def server_pid(directory):
    return int((directory / "data" / "postmaster.pid").read_text().split()[0])


def is_stopped(directory):
    return not (directory / "data" / "postmaster.pid").exists()


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


@contextmanager
def other_user(directory):
    with child_process([sys.executable, "-c", OTHER_USER, directory], stdout=subprocess.PIPE) as child:
        yield child


def url_of(child):
    return child.stdout.readline().decode().strip()


def test_data_survives_a_restart_and_nothing_is_left_between(directory):
    with private_cluster(directory) as cluster:
        query(cluster.url(), "CREATE TABLE kept AS SELECT 'வேட்டை' AS word")
    assert is_stopped(directory)
    assert not cluster.sockets.exists()
    with private_cluster(directory) as cluster:
        assert query(cluster.url(), "SELECT word FROM kept") == "வேட்டை"


def test_commits_are_durable_and_other_users_are_shut_out(directory):
    expected = {"fsync": "on", "listen_addresses": "", "max_connections": "200", "server_encoding": "UTF8"}
    with private_cluster(directory) as cluster:
        assert {name: query(cluster.url(), f"SHOW {name}") for name in expected} == expected
        for path in (cluster.sockets, directory, directory / "data"):
            assert path.stat().st_mode & 0o077 == 0


def test_the_server_never_sees_our_environment(directory, monkeypatch):
    monkeypatch.setenv("TREASURY_KEY", "a secret")
    with private_cluster(directory) as cluster:
        # The server overwrites its visible environment with its title, so ask what a child inherits.
        query(cluster.url(), "CREATE TABLE environment (line text)")
        query(cluster.url(), "COPY environment FROM PROGRAM 'env'")
        environment = query(cluster.url(), "SELECT string_agg(line, ' ') FROM environment")
    assert "PATH=" in environment
    assert "TREASURY_KEY" not in environment


def test_a_database_is_copied_from_its_template_and_never_replaced(directory):
    with private_cluster(directory) as cluster:
        query(cluster.create_database("original"), "CREATE TABLE answer AS SELECT 42 AS n")
        assert query(cluster.create_database("a copy", template="original"), "SELECT n FROM answer") == 42
        with pytest.raises(Refusal, match="already exists"):
            cluster.create_database("original")


def test_the_last_one_out_stops_it(directory):
    with other_user(directory) as starter:
        url = url_of(starter)
        with private_cluster(directory):
            starter.terminate()
            assert starter.wait() == 0
            assert query(url, "SELECT 1") == 1
    assert is_stopped(directory)


def test_two_first_users_at_once_share_one_cluster(tmp_path):
    with other_user(tmp_path) as first, other_user(tmp_path) as second:
        url = url_of(first)
        assert url_of(second) == url
        assert query(url, "SELECT 1") == 1
    assert is_stopped(tmp_path)


def test_the_server_of_a_killed_user_is_adopted(directory):
    with other_user(directory) as user:
        url_of(user)
        orphan = server_pid(directory)
        user.kill()
    with private_cluster(directory):
        assert server_pid(directory) == orphan
    assert is_stopped(directory)


def test_a_killed_server_recovers_at_the_same_url(directory):
    with private_cluster(directory) as cluster:
        query(cluster.url(), "CREATE TABLE committed AS SELECT 7 AS n")
        killed = server_pid(directory)
        os.kill(killed, signal.SIGKILL)
        wait_until(lambda: is_gone(killed), "the server to die")
        with private_cluster(directory):
            assert query(cluster.url(), "SELECT n FROM committed") == 7
    assert is_stopped(directory)


def test_ctrl_c_does_not_reach_the_server(directory):
    with other_user(directory) as user:
        url = url_of(user)
        os.killpg(user.pid, signal.SIGINT)
        assert user.stdout.readline() == b"interrupted\n"
        assert query(url, "SELECT 1") == 1


def test_a_server_that_cannot_start_says_why(directory):
    with private_cluster(directory):
        overrides = directory / "data" / "postgresql.auto.conf"
    overrides.write_text("nonsense = 1\n")
    try:
        with pytest.raises(Refusal, match="did not start: configuration file"), private_cluster(directory):
            pass
    finally:
        overrides.write_text("")


def test_missing_binaries_are_refused_with_the_line_to_run(directory, tmp_path):
    with private_cluster(directory):
        owner = (directory / "data").stat()
    data = tmp_path / "data"
    data.mkdir()
    os.chown(data, owner.st_uid, -1)
    (data / "PG_VERSION").write_text("99\n")
    with pytest.raises(Refusal, match=r"needs PostgreSQL 99\. Run: .*99$"), private_cluster(tmp_path):
        pass
