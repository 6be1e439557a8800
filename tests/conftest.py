import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import structlog
import trio

from supervisors.service import tune_collector
from tests.world import World
from vettai.sandbox.postgres import private_cluster

# By default a logged exception is drawn with its locals, which holds the service's event loop for seconds.
structlog.dev.ConsoleRenderer.get_active().exception_formatter = structlog.dev.plain_traceback

# They need geth, so they run only when they are named, as `make test-nodes` does.
collect_ignore = ["nodes"]


def pytest_addoption(parser):
    parser.addoption("--evm-node", choices=["anvil", "geth"], default="anvil", help="the node behind `world.evm()`")


def pytest_collection_finish():
    # A full collection of all that the tests import would stall a service's event loop.
    tune_collector()


@pytest.fixture(autouse=True)
def logs_stay_unconfigured():
    factory = structlog.get_config()["logger_factory"]
    yield
    assert structlog.get_config()["logger_factory"] is factory, "later tests would log to this one's closed output"


@pytest.fixture
def short_waits(monkeypatch):
    """A service inside this process tries again sooner. No deadline or lease is shortened."""
    monkeypatch.setattr("actors.context._BACKOFF_SECONDS_MAX", 0.1)
    monkeypatch.setattr("vettai.payouts.planning._RETRY_SECONDS", 0.3)


@pytest.fixture
def evm_node(request):
    return request.config.getoption("--evm-node")


def psql(cluster, *statements):
    commands = [f"--command={statement}" for statement in statements]
    subprocess.run(
        [cluster.binaries / "psql", "--no-psqlrc", *commands, cluster.url()], check=True, stdout=subprocess.DEVNULL
    )


def memory_directory():
    """A directory that is kept in memory, if the machine has one with room."""
    shared = Path("/dev/shm")
    return shared if shared.is_dir() and shutil.disk_usage(shared).free > 2**31 else None


@pytest.fixture(scope="session")
def cluster():
    """A cluster in memory, where `fsync` costs nothing. Tests of crashes make their own."""
    with (
        tempfile.TemporaryDirectory(prefix="vettai-tests-", dir=memory_directory()) as scratch,
        private_cluster(Path(scratch) / "postgres") as cluster,
    ):
        yield cluster


@pytest.fixture(scope="session")
def template(cluster, tmp_path_factory):
    """The name of a migrated database. Copying it is quicker than migrating."""

    async def migrate():
        async with World(tmp_path_factory.mktemp("template"), cluster.create_database("migrated")).database():
            pass

    trio.run(migrate)
    return "migrated"


@pytest.fixture
def world(cluster, template, tmp_path, evm_node, short_waits):
    name = f"test_{secrets.token_hex(6)}"

    def create_database(migrated):
        psql(cluster, f"CREATE DATABASE {name} TEMPLATE {template if migrated else 'template0'} STRATEGY FILE_COPY")
        # Once its hundreds of files have reached a disk, deleting them takes up to a second.
        databases.callback(psql, cluster, f"DROP DATABASE {name} (FORCE)")

    world = World(tmp_path, cluster.url(name), evm_node, create_database)
    with ExitStack() as databases, world.stack:
        yield world
