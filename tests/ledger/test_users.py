from collections import Counter
from urllib.parse import quote

import pytest
import trio

from tests.world import evm_recipient
from vettai.config import parse_config
from vettai.ledger.journal import Entry, Reserve, take_reserve
from vettai.ledger.users import book_moves


@pytest.fixture(autouse=True)
def diamonds(world):
    world.config["assets"]["DIAMOND"] = {"decimals": 0}


async def move(api, kind, move_id, amount, asset="DIAMOND", **parties):
    return await api.post(f"/v1/{kind}s", json={"id": move_id, "asset": asset, "amount": amount} | parties)


async def balances(api, user):
    return (await api.read(f"/v1/users/{quote(user, safe='')}/balances"))["balances"]


async def test_moves_are_booked_once_and_the_statement_explains_the_balance(world):
    async with world.serve() as api:
        first, again = [await move(api, "credit", "a", amount, user="ann") for amount in ("100", "100.0")]
        assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
        for amount, user in (("101", "ann"), ("100", "bob")):
            assert (await move(api, "credit", "a", amount, user=user)).json()["code"] == "id_conflict"
        assert (await move(api, "debit", "a", "30", user="ann")).status_code == 201
        sent = await move(api, "transfer", "a", "20", **{"from": "ann", "to": "bob"})
        assert (sent.json()["from"], sent.json()["to"]) == ("ann", "bob")
        assert await balances(api, "ann") == {"DIAMOND": {"total": "50", "reserved": "0", "free": "50"}}
        page = await api.read("/v1/users/ann/statement", limit=2)
        rest = await api.read("/v1/users/ann/statement", cursor=page["nextCursor"], asset="DIAMOND")
        lines = [(e["kind"], e["counterparty"], e["amount"], e["balance"]) for e in page["entries"] + rest["entries"]]
        assert lines == [
            ("credit", "house", "100", "100"),
            ("debit", "house", "-30", "70"),
            ("transfer", "user:bob", "-20", "50"),
        ]
        assert rest["nextCursor"] is None
        types = [event["type"] for event in (await api.read("/v1/events"))["events"]]
        assert types == ["credit.booked", "debit.booked", "transfer.booked"]


async def test_a_reserve_cannot_be_spent_and_a_refusal_leaves_no_trace(world):
    async with world.serve() as api:
        await move(api, "credit", "a", "10", user="ann")
        assert await api.db.write(take_reserve, Reserve("user:ann", "DIAMOND", 4))
        refused = await move(api, "transfer", "t", "7", **{"from": "ann", "to": "bob"})
        assert (refused.status_code, refused.json()["code"]) == (409, "insufficient_funds")
        assert await balances(api, "bob") == {}
        assert (await move(api, "transfer", "t", "6", **{"from": "ann", "to": "bob"})).status_code == 201
        assert await balances(api, "ann") == {"DIAMOND": {"total": "4", "reserved": "4", "free": "0"}}


async def test_racing_debits_on_two_services_neither_overdraw_nor_repeat(world):
    async with world.serve() as one, world.serve() as two:
        await move(one, "credit", "a", "10", user="ann")
        statuses = Counter()

        async def debit(api, number):
            statuses.update([(await move(api, "debit", f"d{number}", "1", user="ann")).status_code])

        async with trio.open_nursery() as nursery:
            for number in range(15):
                nursery.start_soon(debit, one, number)
                nursery.start_soon(debit, two, number)
        assert statuses == {201: 10, 200: 10, 409: 10}
        assert await one.balance("user:ann", "DIAMOND") == 0


async def test_transfers_that_share_a_commit_cannot_fund_each_other(world):
    config = parse_config(world.config, world.directory)
    circle = [Entry("transfer", a, f"user:{a}", f"user:{b}", "DIAMOND", 5) for a, b in ("ab", "ba")]
    async with world.database() as db:
        assert [each.code for each in await db.write(book_moves, config, circle)] == ["insufficient_funds"] * 2


async def test_the_house_credits_only_what_it_holds_on_chain_and_does_not_owe(world):
    evm = world.evm(usdc=100)
    async with world.serve() as api:
        evm.automine(False)
        await api.pay("owed", "USDC", "30")
        assert (await move(api, "credit", "a", "70.000001", "USDC", user="ann")).json()["code"] == "house_underfunded"
        assert (await move(api, "credit", "a", "70", "USDC", user="ann")).status_code == 201
        assert (await move(api, "credit", "a", "70", "USDC", user="ann")).status_code == 200
        assert (await move(api, "credit", "b", "0.000001", "USDC", user="ann")).status_code == 409


async def test_payouts_that_are_held_or_cannot_be_paid_stop_no_credit(world):
    world.evm(usdc=100)
    world.config["budgets"] = {"small": {"asset": "USDC", "total": "1"}}
    async with world.serve() as api:
        await api.create("/v1/wallets/hot/pause", reason="so that they stay queued")
        await api.pay("held", "USDC", "90", budget="small")
        for name, amount in (("typo", "999999999999"), ("fits", "60"), ("fits-no-more", "50"), ("fits-too", "10")):
            await api.pay(name, "USDC", amount)
        assert (await move(api, "credit", "a", "30.000001", "USDC", user="ann")).status_code == 409
        assert (await move(api, "credit", "a", "30", "USDC", user="ann")).status_code == 201


async def test_a_user_is_any_text_and_an_address_is_one_user_in_any_case(world):
    address = evm_recipient()
    async with world.serve() as api:
        for number, user in enumerate(["guild/7/balances", "a\nb", "house", "user:ann", "100% ü?#", "😀" * 256]):
            assert (await move(api, "credit", f"c{number}", str(number + 1), user=user)).json()["user"] == user
            assert (await balances(api, user))["DIAMOND"]["total"] == str(number + 1)
        await move(api, "credit", "address", "5", user=address)
        assert (await balances(api, address.lower()))["DIAMOND"]["total"] == "5"
        refusals = [
            await move(api, "transfer", "t", "1", **{"from": address, "to": address.lower()}),
            await move(api, "credit", "x", "1", user="a\0"),
            await move(api, "credit", "x", "0.5", user="ann"),
            await move(api, "credit", "x", "0", user="ann"),
            await move(api, "credit", "x", "1", "GOLD", user="ann"),
            await api.get(f"/v1/users/{'x' * 257}/balances"),
        ]
        assert [each.status_code for each in refusals] == [422] * 6
