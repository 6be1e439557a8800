import secrets
from dataclasses import replace

import pytest


@pytest.fixture
def database(cluster, administer, template):
    """The shared cluster, with a migrated database for one scripted drill. No script crashes the server."""
    name = f"drill_{secrets.token_hex(6)}"
    administer(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
    yield replace(cluster, database=name)
    administer(f"DROP DATABASE {name} (FORCE)")
