"""A treasury on a fake node, whose users can sign in, deposit and withdraw."""

from eth_account import Account

from tests.payouts.fakes import FakeEvm
from tests.withdrawals.scene import DOMAIN, new_user
from tests.world import ETHER, USDC, eventually
from vettai.sandbox.stage import new_wallet


class Treasury(FakeEvm):
    def __init__(self, world, **options):
        super().__init__(world, **options)
        self.world = world
        self.settings = {"cache_seconds": 0, "routes": [{"asset": "USDC", "network": "appchain"}]}
        world.config |= {
            "signin": {"domain": DOMAIN, "user_requests_per_minute": 10**6, "requests_per_minute": 10**6},
            "prices": {"USDC": {"usd": "1"}},
            "withdrawals": self.settings,
        }

    def add_wallet(self, name, ether=1):
        wallet = self.world.config["wallets"][name] = new_wallet(
            self.world.directory / f"{name}.key", "evm", "appchain"
        )
        self.chain.fund(wallet["address"], round(ether * ETHER))
        return wallet

    def finalize(self):
        """The watcher asks for the final block only when there is a new one."""
        self.chain.mine()
        self.chain.finalize()

    def stranger(self):
        """The key of an address that has coin and 10,000 USDC."""
        key = Account.create()
        self.chain.fund(key.address, ETHER)
        self.mint(key.address, 10_000 * USDC)
        return key

    async def user(self, api):
        return await new_user(api, None, key=self.stranger())

    def deposit(self, sender, usdc, to=None, token=None):
        transfer = ("transfer(address,uint256)", to or self.address, usdc * USDC)
        return self.chain.send(token or self.token, *transfer, sender=sender.address)


async def balance_of(api, who, asset="USDC"):
    """In whole USDC. `who` is an account's name, or has an address."""
    return await api.balance(who if isinstance(who, str) else f"user:{who.address.lower()}", asset) / USDC


async def until_balance(api, who, usdc, asset="USDC"):
    async def reached():
        return await balance_of(api, who, asset) == usdc

    await eventually(reached)


async def until_receipts(api, count):
    async def listed():
        return len(found := (await api.read("/v1/receipts"))["receipts"]) >= count and found

    return await eventually(listed)
