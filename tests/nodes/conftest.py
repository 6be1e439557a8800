import pytest


@pytest.fixture
def evm_node():
    return "geth"
