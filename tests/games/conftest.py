import pytest


@pytest.fixture
def world(world):
    world.config["assets"] |= {"DIAMOND": {"decimals": 0}, "CLIP": {"decimals": 0}}
    world.config["games"] = {"sweep_seconds": 0.1}
    return world
