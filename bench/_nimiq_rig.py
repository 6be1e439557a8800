"""The Nimiq side of a rig, and downtime in which a backlog can build up."""

from collections.abc import Iterator
from contextlib import contextmanager

import tomli_w

from bench._rig import Rig
from vettai.sandbox.nimiq import NimiqChain, nimiq_simulator
from vettai.sandbox.service import service_process
from vettai.sandbox.stage import new_wallet


def add_nimiq(rig: Rig, luna: int) -> NimiqChain:
    """The simulator with 1 s blocks, and the funded wallet `nim`."""
    chain = rig.stack.enter_context(nimiq_simulator(block_seconds=1))
    wallet = new_wallet(rig.directory / "nim.key", "nimiq", "nimiq")
    chain.fund(wallet["address"], luna)
    rig.config["networks"]["nimiq"] = {"kind": "nimiq", "chain": "TestAlbatross", "rpc": [chain.url]}
    rig.config["wallets"]["nim"] = wallet
    rig.config["assets"]["NIM"] = {"wallet": "nim", "decimals": 5}
    return chain


@contextmanager
def downtime(rig: Rig) -> Iterator[None]:
    """Stop the service. Afterwards launch it again with the config as it then is, and do not wait for it."""
    rig.service.terminate()
    rig.service.wait()
    yield
    path = rig.directory / "config.toml"
    path.write_text(tomli_w.dumps(rig.config | {"http": {"listen": rig.api.base_url.netloc.decode()}}))
    log = rig.stack.enter_context((rig.directory / "service.log").open("a"))
    rig.service = rig.stack.enter_context(service_process(path, log=log))
