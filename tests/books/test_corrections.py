import getpass

import trio

from tests.books.tools import hot, named, owe, reconcile
from tests.cli.forked import vettai
from tests.world import ETHER, USDC, eventually, evm_recipient
from vettai.api.keys import create_key
from vettai.payouts.model import NewPayout
from vettai.receipts import store


def correction(**changes):
    return {"id": "c", "from": "house", "to": "user:ann", "asset": "USDC", "amount": "1", "reason": "why"} | changes


async def test_a_loss_is_a_difference_until_it_is_written_off_once_with_who_and_why(world):
    evm = world.evm()
    evm.network["review_after_seconds"] = 0.1
    async with world.serve() as api:
        evm.chain.rpc("anvil_setBalance", evm.address, hex(99 * ETHER))
        evm.chain.mine()
        await eventually(lambda: api.balance("unexplained", "ETH"))
        assert named(await reconcile(api)) == {("unexplained", "ETH")}
        for wrong in ({"to": "unexplained", "amount": "2"}, {"from": "unexplained", "to": "house"}):
            refused = await api.post("/v1/corrections", json=correction(asset="ETH", **wrong))
            assert refused.json()["code"] == "more_than_unexplained"

        options = ["--from", "house", "--to", "unexplained", "--asset", "ETH", "--amount", "1", "--reason", "stolen"]
        done = await vettai("correct", "loss-1", *options, "--config", world.write_config())
        assert done.returncode == 0, done
        again = correction(id="loss-1", to="unexplained", asset="ETH", amount="1.0")
        assert (await api.post("/v1/corrections", json=again)).status_code == 200
        assert (await api.post("/v1/corrections", json=again | {"amount": "0.5"})).json()["code"] == "id_conflict"
        assert (await reconcile(api))["verdict"] == "agree"
        [record] = await api.sql("SELECT who, why FROM audit_log WHERE action = 'correction.book'")
        assert tuple(record) == (getpass.getuser(), "stolen")


async def test_a_correction_is_booked_once_and_overdraws_nobody(world):
    world.evm(usdc=10)
    async with world.serve() as api:
        statuses = []

        async def send():
            statuses.append((await api.post("/v1/corrections", json=correction())).status_code)

        async with trio.open_nursery() as nursery:
            for _ in range(5):
                nursery.start_soon(send)
        assert sorted(statuses) == [200, 200, 200, 200, 201]
        for changes, code in [
            ({"from": "user:ann", "to": "house", "amount": "1.000001"}, "insufficient_funds"),
            ({"amount": "9.000001"}, "house_underfunded"),
            ({"to": "wallet:hot"}, "invalid_account"),
            ({"to": "user:"}, "invalid_account"),
            ({"to": "house"}, "same_account"),
            ({"asset": "GOLD"}, "unknown_asset"),
            ({"asset": "US\0DC"}, "unknown_asset"),
            ({"to": "user:\0"}, "invalid_request"),
            ({"amount": "-1"}, "invalid_amount"),
            ({"reason": " "}, "invalid_request"),
        ]:
            assert (await api.post("/v1/corrections", json=correction(id="d", **changes))).json()["code"] == code
        assert await api.balance("user:ann", "USDC") == USDC


async def receipt_of(evm, api, units):
    evm.mint(evm.holder, units)
    [receipt] = await eventually(lambda: api.sql("SELECT seq, ref FROM receipts"))
    return receipt


async def test_a_receipt_moves_between_owners_but_not_once_it_is_spent(world):
    evm = world.evm(usdc=0)
    async with world.serve() as api:
        _, ref = await receipt_of(evm, api, 7 * USDC)
        path = f"/v1/receipts/{ref}/reclassify"
        done = await vettai("reclassify", ref, "--user", "ann", "--reason", "hers", "--config", world.write_config())
        assert done.returncode == 0, done
        for user in ("ann", None, "bob", "bob"):
            await api.create(path, user=user, reason="looked again")
        assert [await api.balance(each, "USDC") for each in ("house", "user:ann", "user:bob")] == [0, 0, 7 * USDC]
        assert tuple((await api.sql("SELECT outcome, credit FROM receipts"))[0]) == ("deposit", "user:bob")
        assert len(await api.sql("SELECT FROM audit_log WHERE action = 'receipt.reclassify'")) == 3

        await api.create("/v1/corrections", **correction(**{"from": "user:bob"}))
        assert (await api.post(path, json={"user": None, "reason": "r"})).json()["code"] == "insufficient_funds"
        assert (await api.post("/v1/receipts/99/reclassify", json={"user": None, "reason": "r"})).status_code == 404
        assert (await reconcile(api))["verdict"] == "agree"


async def test_a_receipt_with_a_refund_is_reclassified_only_if_that_can_never_be_paid(world):
    evm = world.evm()
    async with world.serve() as api:
        _, ref = await receipt_of(evm, api, USDC)
        receipt = await api.db.read(store.get, ref)
        await api.sql("UPDATE wallets SET paused = 'so that the refund stays open'")
        refund = NewPayout(receipt.first_refund_id, hot(world), "USDC", evm_recipient(), USDC, "refund")
        await owe(world, api, refund)
        path, body = f"/v1/receipts/{ref}/reclassify", {"user": "ann", "reason": "hers"}
        assert (await api.post(path, json=body)).json()["code"] == "refunded"
        await api.sql("UPDATE payouts SET status = 'failed'")
        assert (await api.create(path, **body))["refundStatus"] == "cancelled"
        assert (await api.post(f"/v1/payouts/{refund.id}/retry", json={"reason": "again"})).status_code == 409
        assert await api.balance("user:ann", "USDC") == USDC


async def test_only_an_admin_corrects_or_reconciles(world):
    async with world.serve() as api:
        headers = {"authorization": f"Bearer {await api.db.write(create_key, 'backend', 'write')}"}
        for path in ("/v1/corrections", "/v1/receipts/1/reclassify", "/v1/reconcile"):
            assert (await api.post(path, json={}, headers=headers)).status_code == 403
