import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.payouts.fakes import FakeNimiq
from tests.rules.test_nimiq_proof import US, answer
from tests.world import NIM, eventually, nimiq_recipient
from vettai.chains.nimiq.answers import Transaction
from vettai.chains.nimiq.follower import _incoming
from vettai.chains.nimiq.payers import HTLC, VESTING
from vettai.chains.nimiq.reads import read_live_contracts, read_payers
from vettai.chains.nimiq.wire import address_of
from vettai.chains.rpc import NodeUnavailable
from vettai.sandbox.fake_nodes import FakeNimiqNode
from vettai.sandbox.nimiq import Rejected, player_key
from vettai.sandbox.nimiq.network import Network
from vettai.shop.public import public_receipts

ANN = address_of(bytes(player_key("ann").verify_key))
# An early resolve with made-up keys, and its creator as @nimiq/core 2.21.0 reads it.
CREATOR = "NQ21 SEXP BY6P CVJG 8RQX UVFR BQFD FBD6 S5LD"
RESOLVE = (
    "0100a09aa5f47a6759802ff955f8dc2d2a14a5c99d23be97f864127ff9383455a4f000d74e0e9ac1d68faeedabdf22e2b2f7"
    "d400115aeb92983e0258e2f25ed5742c8aae26d3fa7e953354fc1b279ae7a109da3eb8764204a0cdd16d1f9f106d50970200"
    "d04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c977873700e50c9708b2f38900fa8a1c32d55e8ed5b8"
    "8a5e072b49c969e008673ce48226030d34c8573d2de8111526fd55f056baa184f5d93e32a15966aa3d677ab3b3db08"
)
COSIGNED, SIGNED = RESOLVE[2:198], RESOLVE[198:]


def paid(account_type, proof):
    return Transaction.model_validate(answer(1, 1) | {"fromType": account_type, "proof": proof})


@pytest.mark.parametrize(
    ("account_type", "proof", "owner"),
    [
        (HTLC, RESOLVE, CREATOR),
        (HTLC, "02" + SIGNED, CREATOR),
        (VESTING, SIGNED, CREATOR),
        (HTLC, "00" + SIGNED, None),
        (HTLC, "01" + SIGNED, None),
        (HTLC, "02" + COSIGNED + SIGNED, None),
        (HTLC, RESOLVE + "00", None),
        (HTLC, "01" + COSIGNED + "11" + "00" * 200 + SIGNED, None),
        (HTLC, "01" + COSIGNED + "11" + SIGNED[2:], None),
        (HTLC, "01" + COSIGNED[:66] + "01" + COSIGNED[68:] + SIGNED, None),
        (HTLC, "not hex", None),
        (HTLC, None, None),
        (3, SIGNED, None),
        (200, RESOLVE, None),
    ],
    ids=lambda value: str(value)[:6],
)
def test_a_contracts_owner_is_read_only_from_plain_signatures(account_type, proof, owner):
    payment = _incoming(paid(account_type, proof), None)
    assert (payment.sender, payment.contract) == (owner, US)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 3), st.binary(max_size=3), st.sampled_from([0, 33, 96, 97, 98, 195, 196, 5000]))
def test_no_proof_makes_a_transaction_unreadable(account_type, start, zeros):
    payer = paid(account_type, (start + bytes(zeros)).hex()).payer
    assert payer.contract == US if account_type else payer == (US, None)


def test_a_payment_whose_sender_has_no_type_is_not_taken_for_a_basic_one():
    with pytest.raises(ValidationError):
        paid(None, RESOLVE)


async def test_a_transfer_to_an_htlc_fails_while_it_lives_and_is_lost_afterwards():
    chain, shop = Network("TestAlbatross"), nimiq_recipient()
    node, contract = FakeNimiqNode(chain), chain.open_htlc("ann", 5)
    first, plain = chain.pay_from_htlc(contract, shop, 2), chain.pay_as("ann", contract, 7)
    chain.finalize()
    assert (chain.history(contract)[-1].success, chain.balance(contract)) == (False, 3)
    assert await read_live_contracts(node, [contract, ANN, shop, contract]) == {contract}

    chain.pay_from_htlc(contract, shop, 3)
    chain.mine()
    assert await read_live_contracts(node, [contract]) == set()
    chain.revert(1)
    assert await read_live_contracts(node, [contract]) == {contract}
    chain.mine()
    chain.pay_as("bob", contract, 7)
    chain.finalize()
    assert (chain.balance(contract), await read_live_contracts(node, [contract])) == (7, set())
    with pytest.raises(Rejected, match="does not exist"):
        chain.pay_from_htlc(contract, shop, 7)

    assert await read_payers(node, [first, plain, "00" * 32]) == {first: (ANN, contract), plain: (ANN, None)}
    assert [each.counterparty for each in await public_receipts(node, shop)] == [ANN, ANN]
    chain.consensus = False
    with pytest.raises(NodeUnavailable):
        await read_live_contracts(node, [contract])


async def test_an_order_with_a_payer_is_paid_from_their_htlc_past_a_strangers_odd_proof(world):
    nimiq = FakeNimiq(world)
    chain = nimiq.chain
    async with nimiq.serve() as api:
        memos = {}
        for name, payer in (("sword", ANN), ("shield", CREATOR)):
            order = await api.create("/v1/orders", id=name, asset="NIM", amount="2", **{"from": payer})
            memos[name] = order["memo"].encode()
        anns, bobs = chain.open_htlc("ann", 2 * NIM), chain.open_htlc("bob", 9 * NIM)
        chain.pay_from_htlc(bobs, nimiq.address, 2 * NIM, memos["sword"], proof=b"\x01\xff" * 300)
        chain.pay_from_htlc(bobs, nimiq.address, 2 * NIM, memos["sword"])
        chain.pay_from_htlc(anns, nimiq.address, 2 * NIM, memos["sword"])
        chain.pay_from_htlc(bobs, nimiq.address, 2 * NIM, memos["shield"], proof=bytes.fromhex(RESOLVE))
        chain.finalize()

        async def payers():
            orders = (await api.read("/v1/orders", status="paid"))["orders"]
            return len(orders) == 2 and [order["paidBy"] for order in orders]

        assert await eventually(payers) == [ANN, CREATOR]
        receipts = (await api.read("/v1/receipts"))["receipts"]
        assert [each["outcome"] for each in receipts[-4:]] == ["sender_mismatch"] * 2 + ["paid"] * 2
        await nimiq.books_match(api)
