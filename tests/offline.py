"""Wallets with no chain behind them. Taking a payout needs no node, and with none it stays as it was taken."""

from tests.world import evm_recipient
from vettai.sandbox.jsonrpc import DropConnection, serve
from vettai.sandbox.stage import new_wallet


def dead_node(world):
    """The URL of a server that hangs up on every request."""

    def hang_up(_body):
        raise DropConnection

    return world.stack.enter_context(serve(hang_up))


def offline_evm(world, **settings):
    """Add the wallet `hot`, with ETH and USDC, and return its settings."""
    world.config["networks"]["appchain"] = {"kind": "evm", "chain_id": 957, "rpc": [dead_node(world)]}
    world.config["assets"]["ETH"] = {"wallet": "hot", "decimals": 18}
    world.config["assets"]["USDC"] = {"wallet": "hot", "token": evm_recipient(), "decimals": 6}
    wallet = world.config["wallets"]["hot"] = new_wallet(world.directory / "hot.key", "evm", "appchain") | settings
    return wallet


def offline_nimiq(world):
    """Add the wallet `nim`, with NIM, and return its settings."""
    world.config["networks"]["nimiq"] = {"kind": "nimiq", "chain": "TestAlbatross", "rpc": [dead_node(world)]}
    world.config["assets"]["NIM"] = {"wallet": "nim", "decimals": 5}
    wallet = world.config["wallets"]["nim"] = new_wallet(world.directory / "nim.key", "nimiq", "nimiq")
    return wallet
