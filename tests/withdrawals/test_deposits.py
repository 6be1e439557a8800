from tests.withdrawals.scene import Scene, new_user
from tests.world import ETHER, USDC, eventually, in_thread


async def test_a_known_users_transfer_credits_them_once_at_depth_and_only_a_funders_is_the_houses(world):
    home = Scene(world, bridged=False).home
    key = home.chain.new_account(ETHER)
    credited, funder, stranger = (home.chain.new_account(ETHER).address for _ in range(3))
    home.network["confirmations"] = 3
    world.config["deposits"] = {"funding_addresses": [funder]}

    def deposit(address):
        home.mint(address, 5 * USDC)
        home.chain.send(home.token, "transfer(address,uint256)", home.holder, 5 * USDC, sender=address)

    async def receipts():
        listed = (await api.read("/v1/receipts"))["receipts"]
        return {each["from"]: each["outcome"] for each in listed}

    async def all_booked():
        return len(await receipts()) == 4

    async with world.serve() as api:
        user = await new_user(api, None, key=key)
        for address in (credited, funder):
            await api.create("/v1/credits", id=address, user=address, asset="USDC", amount="1")
        house = await api.balance("house", "USDC")
        for address in (funder, stranger, credited, user.address):
            await in_thread(deposit, address)
        # The user's transfer is now two blocks deep, and the one before it four.
        home.chain.mine(2)
        await eventually(lambda: api.sql("SELECT FROM receipts WHERE sender = $1", credited))
        assert user.address not in await receipts()
        home.chain.mine()
        await eventually(all_booked)
    async with world.serve() as api:
        home.chain.mine()
        head = int(home.chain.rpc("eth_blockNumber"), 16)
        await eventually(lambda: api.sql("SELECT FROM cursors WHERE books_block = $1", head - 3))
        outcomes = {funder: "funding", stranger: "unknown_sender", credited: "deposit", user.address: "deposit"}
        assert await receipts() == outcomes
        totals = [await api.balance(f"user:{address.lower()}", "USDC") for address in outcomes]
        assert totals == [USDC, 0, 6 * USDC, 5 * USDC]
        assert (await api.balance("house", "USDC"), home.nonce()) == (house + 5 * USDC, 0)
        assert await api.balance("unclaimed", "USDC") == 5 * USDC
