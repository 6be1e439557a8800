"""Money counts once it is proved, and what has no known owner is not the house's."""

from types import SimpleNamespace

from tests.hurry import sweep_now
from tests.payouts.fakes import FakeNimiq, sign_with_our_key
from tests.payouts.faults import admin, resume_when_allowed, until_alert, until_paused
from tests.solvency.treasury import Treasury, balance_of, until_balance, until_receipts
from tests.withdrawals.scene import new_user, refusal
from tests.world import ETHER, NIM, USDC, eventually, evm_recipient
from vettai.chains.evm import abi
from vettai.db.audit import Authority
from vettai.sandbox.evm import calldata
from vettai.wallets.quarantine import declare_restored

ORPHAN = {"blockHash": "0x" + "0f" * 32, "logIndex": "0x7"}


def balance_answers(evm, token, answer):
    """Have `balanceOf` of one token answered by `answer(honest)`."""

    def rewrite(call):
        asked = call.params[0]
        is_balance = asked["to"] == token and asked["data"] == "0x" + abi.balance_of(evm.address).hex()
        return answer(call.forward()) if is_balance else call.forward()

    evm.node.rewrites["eth_call"] = rewrite


def take_with_key(evm, wallet, nonce, to, usdc):
    data = calldata("transfer(address,uint256)", to.address, usdc * USDC)
    raw = sign_with_our_key(SimpleNamespace(chain=evm.chain, wallet=wallet), nonce, evm.token, data=data)
    evm.node.answer("eth_sendRawTransaction", [raw])


async def test_a_deposit_is_credited_once_whatever_one_source_says(world):
    evm = Treasury(world)
    evm.network["review_after_seconds"] = 0.001
    async with evm.serve() as api:
        user = await evm.user(api)
        lies = [
            lambda call: [*(log | ORPHAN for log in call.forward()), *call.forward()],
            lambda call: call.forward() * 2,
        ]
        for count, lie in enumerate(lies, 1):
            evm.node.rewrites["eth_getLogs"] = lie
            evm.deposit(user, 25)
            await until_balance(api, user, 25 * count)
        evm.node.rewrites.clear()

        stale = "0x" + (evm.usdc(evm.address) + 25 * USDC).to_bytes(32).hex()
        for count, answer in enumerate(["0x", stale], 3):
            balance_answers(evm, evm.token, lambda _, answer=answer: answer)
            evm.deposit(user, 25)
            await until_alert(api, "deposits_unproved")
            assert await balance_of(api, user) == 25 * (count - 1)
            evm.node.rewrites.clear()
            await until_balance(api, user, 25 * count)
            assert "deposits_unproved" not in await api.alerts()
        assert await api.sql("SELECT FROM journal WHERE 'unexplained' IN (debit, credit)") == []


async def test_logs_that_come_long_after_the_balance_still_credit_their_sender(world):
    evm = Treasury(world)
    evm.network["review_after_seconds"] = 0.001
    async with evm.serve() as api:
        user = await evm.user(api)
        evm.node.rewrites["eth_getLogs"] = lambda _: []
        evm.deposit(user, 25)
        await until_balance(api, "unexplained", 25)
        evm.node.rewrites.clear()
        await until_balance(api, user, 25)
        unlogged, logged = await until_receipts(api, 2)
        assert (unlogged["outcome"], logged["outcome"], await balance_of(api, "unexplained")) == (
            "superseded",
            "deposit",
            0,
        )
        again = await api.post(f"/v1/receipts/{unlogged['id']}/reclassify", json={"user": "ann", "reason": "r"})
        assert refusal(again) == (409, "superseded")


async def test_a_token_that_never_adds_up_credits_nobody_until_a_person_accepts_it_and_stops_no_other(world):
    evm = Treasury(world)
    evm.network["review_after_seconds"] = 0.001
    taxed = evm.chain.deploy_token(6)
    world.config["assets"]["TAX"] = {"wallet": "hot", "token": taxed, "decimals": 6}
    async with evm.serve() as api:
        user = await evm.user(api)
        accept = {"asset": "TAX", "reason": "it takes a fee"}
        assert refusal(await api.post("/v1/wallets/hot/accept", json=accept)) == (409, "not_disputed")
        evm.chain.send(taxed, "mint(address,uint256)", user.address, 25 * USDC)
        balance_answers(evm, taxed, lambda honest: "0x" + (int(honest, 16) * 24 // 25).to_bytes(32).hex())
        evm.deposit(user, 25, token=taxed)
        await until_alert(api, "deposits_unproved")
        evm.deposit(user, 5)
        evm.chain.fund(evm.address, ETHER)
        await until_balance(api, user, 5)
        await until_balance(api, "house", 101 * ETHER / USDC, "ETH")
        assert await balance_of(api, user, "TAX") == 0
        await api.create("/v1/wallets/hot/accept", **accept)
        await until_balance(api, user, 25, "TAX")
        assert await balance_of(api, "unexplained", "TAX") == -1


async def test_a_token_that_is_added_to_the_config_gets_an_opening_balance(world):
    evm = Treasury(world)
    token = evm.chain.deploy_token(6)
    evm.chain.send(token, "mint(address,uint256)", evm.address, 70 * USDC)
    async with evm.serve():
        pass
    world.config["assets"]["NEW"] = {"wallet": "hot", "token": token, "decimals": 6}
    async with evm.serve() as api:
        await api.pay("p", "NEW", "30")
        await api.until("p", "paid")
        entries = await api.sql("SELECT kind, amount FROM journal WHERE asset = 'NEW' ORDER BY id")
        assert [tuple(row) for row in entries] == [("opening", 70 * USDC), ("payout", 30 * USDC)]


async def test_an_unknown_senders_money_waits_for_a_sign_in_a_refund_or_a_word_that_it_is_funding(world):
    evm = Treasury(world, usdc=10)
    player, mistaken, funder = (evm.stranger() for _ in range(3))
    async with evm.serve() as api:
        for sender, usdc in ((player, 25), (mistaken, 7), (funder, 100), (funder, 200)):
            evm.deposit(sender, usdc)
        _, wrong, funding, _ = await until_receipts(api, 4)
        assert [await balance_of(api, each) for each in ("unclaimed", "house")] == [332, 10]
        sweep_now(api)
        await until_alert(api, "unclaimed_money")

        await new_user(api, None, key=player)
        assert await balance_of(api, player) == 25

        refund = await admin(api, f"/v1/receipts/{wrong['id']}/refund")
        await new_user(api, None, key=mistaken)
        await api.until(refund["id"], "paid")
        assert (evm.usdc(mistaken.address), await balance_of(api, mistaken)) == (10_000 * USDC, 0)

        await admin(api, f"/v1/receipts/{funding['id']}/reclassify", user=None, funder=True)
        assert [await balance_of(api, each) for each in ("unclaimed", "house")] == [0, 310]
        evm.deposit(funder, 50)
        await until_balance(api, "house", 360)
        sweep_now(api)
        await until_alert(api, "unclaimed_money", raised=False)


async def test_a_payment_that_is_read_before_its_order_exists_pays_it_when_it_appears(world):
    nimiq = FakeNimiq(world)
    async with nimiq.serve() as api:
        for name in ("sword", "shield"):
            nimiq.chain.pay_as("ann", nimiq.address, 2 * NIM, f"order:{name}".encode())
            nimiq.chain.mine()
        nimiq.chain.finalize()
        _, refunded = await until_receipts(api, 2)
        await admin(api, f"/v1/receipts/{refunded['id']}/refund")
        orders = [await api.create("/v1/orders", id=name, asset="NIM", amount="2") for name in ("sword", "shield")]
        assert [order["status"] for order in orders] == ["paid", "pending"]
        assert await api.balance("house", "NIM") == 10_002 * NIM


async def test_money_at_another_wallet_credits_nobody_until_it_is_final_in_the_current_one(world):
    evm = Treasury(world, usdc=5000)
    gas = evm.add_wallet("gas")
    async with evm.serve() as api:
        thief, honest = await evm.user(api), await evm.user(api)
        for nonce in range(2):
            evm.deposit(thief, 1000, gas["address"])
            await until_receipts(api, nonce + 1)
            take_with_key(evm, gas, nonce, thief, 1000)
        await until_balance(api, "unexplained", -2000)
        evm.deposit(honest, 30, gas["address"])
        stolen, *_ = await until_receipts(api, 3)
        assert (stolen["outcome"], await balance_of(api, "parked:gas")) == ("parked", 2030)
        assert refusal(await thief.ask("1000")) == (409, "insufficient_funds")
        path = f"/v1/receipts/{stolen['id']}"
        assert refusal(await api.post(f"{path}/refund", json={"reason": "r"})) == (409, "not_refundable")
        assert refusal(await api.post(f"{path}/reclassify", json={"user": "ann", "reason": "r"})) == (409, "parked")

        await admin(api, "/v1/wallets/gas/evacuate", to="hot")
        await eventually(lambda: api.sql("SELECT FROM payouts WHERE asset = 'USDC' AND status = 'paid'"))
        sweep_now(api)
        await until_balance(api, honest, 30)
        assert (await balance_of(api, thief), evm.usdc(evm.address)) == (0, 5030 * USDC)


async def test_during_a_quarantine_no_deposit_is_credited_and_no_balance_is_spent(world):
    evm = Treasury(world)
    async with evm.serve() as api:
        user = await evm.user(api)
        evm.deposit(user, 100)
        await until_balance(api, user, 100)
        take_with_key(evm, evm.wallet, 0, user, 100)
        await api.db.write(declare_restored, Authority("a test", "a restore"))
        await until_paused(api, "hot")
        evm.deposit(user, 25)
        await until_balance(api, "parked:hot", 25)
        move = {"id": "m", "asset": "USDC", "amount": "100"}
        for path, parties in (
            ("transfers", {"from": user.address, "to": evm_recipient()}),
            ("debits", {"user": user.address}),
            ("credits", {"user": user.address}),
        ):
            assert refusal(await api.post(f"/v1/{path}", json=move | parties)) == (503, "quarantined")
        await admin(api, "/v1/corrections", **move, **{"from": f"user:{user.address}", "to": "unexplained"})
        await resume_when_allowed(api, "hot")
        sweep_now(api)
        await until_balance(api, user, 25)
