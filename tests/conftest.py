import secrets
import subprocess
import tempfile
from pathlib import Path

import pytest
import structlog

from tests.world import World
from vettai.sandbox.postgres import private_cluster

# By default a logged exception is drawn with its locals, which holds the service's event loop for seconds.
structlog.dev.ConsoleRenderer.get_active().exception_formatter = structlog.dev.plain_traceback


@pytest.fixture(scope="session")
def cluster():
    with tempfile.TemporaryDirectory() as scratch, private_cluster(Path(scratch) / "postgres") as cluster:
        # Syncing hundreds of scratch databases at shutdown takes a minute. Tests of crashes make their own cluster.
        settings = ["--command=ALTER SYSTEM SET fsync = off", "--command=SELECT pg_reload_conf()"]
        subprocess.run([cluster.binaries / "psql", *settings, cluster.url()], check=True, capture_output=True)
        yield cluster


@pytest.fixture
def world(cluster, tmp_path):
    world = World(tmp_path, cluster.create_database(f"test_{secrets.token_hex(6)}"))
    with world.stack:
        yield world
