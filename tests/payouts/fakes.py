"""A test's chains on fake nodes. Unlike those of `world.evm()` and `world.nimiq()`, they move only between awaits."""

from contextlib import asynccontextmanager
from pathlib import Path

from eth_account import Account
from nacl.signing import SigningKey

from tests.payouts.faults import SENDS, until_wallet
from tests.world import ETHER, NIM, USDC, eventually
from vettai.sandbox.fake_nodes import FakeEvmChain, FakeEvmNode, FakeNimiqNode
from vettai.sandbox.nimiq.network import Network
from vettai.sandbox.stage import new_wallet

# The config needs a URL, which nothing calls.
SETTINGS = {"rpc": ["http://127.0.0.1:1"], "poll_seconds": 0.04, "resend_seconds": 0.08}


class FakeSide:
    def __init__(self, world, node, network_name, wallet_name, **network):
        self.node = node
        self.network = world.config["networks"][network_name] = SETTINGS | network
        self.wallet = new_wallet(world.directory / f"{wallet_name}.key", network["kind"], network_name)
        self.address = self.wallet["address"]
        world.config["wallets"][wallet_name] = self.wallet
        self._world, self._actors = world, {network_name: node.actor}

    @asynccontextmanager
    async def serve(self, **options):
        """`world.serve`, with the fake in place of the node actor."""
        async with self._world.serve(node_actors=self._actors, **options) as api:
            api.evm = self
            yield api

    def sent(self):
        """The distinct transactions that were broadcast."""
        return {call.params[0] for call in self.node.received(*SENDS)}

    async def more_calls(self, method, count=3):
        target = self.node.calls[method] + count
        await eventually(lambda: self.node.calls[method] >= target)

    async def more_polls(self):
        """Wait until the watcher has been through a whole round on the chain as it is now.

        A round ends when the next poll begins. The third poll allows for a round that asks for the head twice.
        """
        target = self.node.polls + 3
        await eventually(lambda: self.node.polls >= target)


class FakeEvm(FakeSide):
    """The funded wallet `hot` with ETH and USDC. The chain mines on each transaction."""

    def __init__(self, world, *, usdc=1_000_000, ether=100, **chain_options):
        self.chain = FakeEvmChain(957, **chain_options)
        self.chain.automine = True
        network = {"kind": "evm", "chain_id": self.chain.chain_id, "confirmations": 0, "books_seconds": 0.02}
        super().__init__(world, FakeEvmNode(self.chain), "appchain", "hot", **network)
        self.holder = self.address
        self.token = self.chain.deploy_token(6)
        self.chain.fund(self.address, round(ether * ETHER))
        self.mint(self.address, usdc * USDC)
        world.config["assets"]["ETH"] = {"wallet": "hot", "decimals": 18}
        world.config["assets"]["USDC"] = {"wallet": "hot", "token": self.token, "decimals": 6}

    def mint(self, address, units):
        return self.chain.send(self.token, "mint(address,uint256)", address, units)

    def usdc(self, address):
        return self.chain.token_balance(self.token, address)

    def nonce(self, block="latest"):
        return int(self.node.answer("eth_getTransactionCount", [self.address, block]), 16)

    def send_with_our_key(self, nonce, to, **fields):
        return self.node.answer("eth_sendRawTransaction", [sign_with_our_key(self, nonce, to, **fields)])


class FakeNimiq(FakeSide):
    """The funded wallet `nim`. Blocks are made only when the test asks."""

    def __init__(self, world, *, nim=10_000):
        self.chain = Network("TestAlbatross")
        super().__init__(world, FakeNimiqNode(self.chain), "nimiq", "nim", kind="nimiq", chain=self.chain.chain)
        if nim:
            self.chain.fund(self.address, nim * NIM)
        world.config["assets"]["NIM"] = {"wallet": "nim", "decimals": 5}

    @property
    def key(self):
        return SigningKey(bytes.fromhex(Path(self.wallet["key_file"]).read_text()))

    async def finalize_until(self, api, **counts):
        """Make all that is sent final, until there are so many payouts of each status."""

        async def reached():
            self.chain.finalize()
            return counts.items() <= (await api.read("/v1/status"))["payouts"].items()

        await eventually(reached)

    async def books_match(self, api):
        await until_wallet(api, "nim", lambda wallet: wallet["booksBlock"] == self.chain.final)
        assert -await api.balance("wallet:nim", "NIM") == self.chain.balance(self.address)


def sign_with_our_key(evm, nonce, to, *, value=0, data=b""):
    """As a second deployment would, at fees that beat the service's."""
    fees = {"gas": 200_000, "maxFeePerGas": 10**11, "maxPriorityFeePerGas": 10**10}
    transaction = {"chainId": evm.chain.chain_id, "nonce": nonce, "to": to, "value": value, "data": data}
    signed = Account.sign_transaction(transaction | fees, Path(evm.wallet["key_file"]).read_text())
    return signed.raw_transaction.to_0x_hex()
