import pytest

from tests.payouts.faults import Script, pay_all, refuse, until_counts
from tests.world import ETHER, NIM, USDC, eventually, evm_recipient, in_thread


@pytest.mark.parametrize("account", [False, True], ids=["from the key", "through the account"])
@pytest.mark.parametrize("fees", ["auto", "legacy"])
async def test_coin_and_token_are_paid_and_the_books_match_the_chain(world, account, fees):
    evm = world.evm(account=account)
    evm.network["fees"] = fees
    async with world.serve() as api:
        coin, token = await api.pay("a", "ETH", "0.5"), await api.pay("b", "USDC", "12.345678")
        paid = await api.until("a", "paid")
        await api.until("b", "paid")
        assert (evm.chain.coin_balance(coin), evm.usdc(token)) == (ETHER // 2, 12_345_678)
        sent = evm.chain.rpc("eth_getTransactionByHash", paid["txHash"])
        assert (int(sent["blockNumber"], 16), sent["type"]) == (paid["blockNumber"], "0x2" if fees == "auto" else "0x0")
        assert -await api.balance("wallet:hot", "USDC") == evm.usdc(evm.holder)
        assert -await api.balance("wallet:hot", "ETH") == evm.chain.coin_balance(evm.holder)
        assert -await api.balance("wallet:hot:key" if account else "wallet:hot", "ETH") == evm.chain.coin_balance(
            evm.address
        )


async def test_token_payouts_to_new_holders_that_fit_in_a_block_share_one_transaction(world):
    evm = world.evm(account=True)
    async with world.serve() as api:
        await pay_all(api, "USDC", everyone := [evm_recipient() for _ in range(40)])
        await until_counts(api, paid=40)
        assert [evm.usdc(to) for to in everyone] == [USDC] * 40
        assert evm.nonce() == 1


@pytest.mark.parametrize("others", [0, 9], ids=["alone", "in a batch"])
async def test_a_recipient_who_empties_their_balance_after_the_signing_is_still_paid(world, others):
    """A first token costs more gas to store than a further one, and the estimate was for a further one."""
    evm = world.evm(account=bool(others))
    to, holder = evm.chain.new_account(ETHER).address, evm_recipient()
    evm.mint(to, USDC)
    evm.mint(holder, USDC)
    script = Script(evm)
    script["eth_sendRawTransaction"] = refuse("txpool is full")
    async with world.serve() as api:
        await pay_all(api, "USDC", [to] + [holder] * others, "5")
        await eventually(lambda: script.sent)
        await in_thread(evm.chain.send, evm.token, "transfer(address,uint256)", evm_recipient(), USDC, sender=to)
        script.clear()
        await until_counts(api, queued=0, sending=0)
        payout = await api.payout("p0")
        assert (payout["status"], payout["reason"], evm.usdc(to), evm.nonce()) == ("paid", None, 5 * USDC, 1)


async def test_nim_is_paid_with_its_id_in_the_memo(world):
    nimiq = world.nimiq()
    nimiq.network["fee_luna_per_byte"] = 2
    async with world.serve() as api:
        to = await api.pay("quest-7", "NIM", "1.5")
        paid = await api.until("quest-7", "paid")
        [record] = nimiq.chain.history(to)
        assert (record.value, record.memo, record.hash) == (150_000, b"vettai:quest-7", paid["txHash"])
        assert record.block == paid["blockNumber"] <= nimiq.chain.final
        assert record.fee == 2 * (166 + 14)
        assert -await api.balance("wallet:nim", "NIM") == nimiq.chain.balance(nimiq.address)


async def test_a_payout_that_the_wallet_cannot_cover_waits_says_so_and_blocks_no_smaller_one(world):
    evm, nimiq = world.evm(usdc=10), world.nimiq(nim=10)
    async with world.serve() as api:
        for asset in ("USDC", "NIM"):
            await api.pay(f"{asset}-large", asset, "50")
            await api.pay(f"{asset}-small", asset, "1")
            await api.until(f"{asset}-small", "paid")

            async def says_so(asset=asset):
                return "insufficient funds" in ((await api.payout(f"{asset}-large"))["reason"] or "")

            await eventually(says_so)
            assert (await api.payout(f"{asset}-large"))["status"] == "queued"
        assert (await api.get("/readyz?wallet=hot")).status_code == 503
        await in_thread(evm.mint, evm.holder, 100 * USDC)
        nimiq.chain.fund(nimiq.address, 100 * NIM)
        await api.until("USDC-large", "paid")
        await api.until("NIM-large", "paid")
        await api.ready("hot", "nim")

        async def top_ups_booked():
            return (await api.balance("house", "USDC"), await api.balance("house", "NIM")) == (59 * USDC, 59 * NIM)

        await eventually(top_ups_booked)


async def test_the_house_does_not_spend_what_backs_users_balances(world):
    evm = world.evm(usdc=100)
    async with world.serve() as api:
        await api.create("/v1/credits", id="c", user="ann", asset="USDC", amount="70")
        payouts = [{"id": name, "asset": "USDC", "to": evm_recipient(), "amount": "20"} for name in "ab"]
        await api.create("/v1/payouts/batch", payouts=payouts)
        await api.until("a", "paid")
        reason = "insufficient funds: the house has only 10 USDC to spend; the rest is owed to users or is not final"
        await api.until("b", "queued", reason=reason)
        await in_thread(evm.mint, evm.holder, 10 * USDC)
        await api.until("b", "paid")
        assert evm.usdc(evm.holder) == 70 * USDC
