import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.samples import ANN, HASH, KEY, mined, transfer_log, wallet
from vettai.chains.evm import proof, reads
from vettai.chains.nimiq.addresses import nimiq_address
from vettai.chains.nimiq.reads import read_stakes
from vettai.chains.rpc import Malformed, NodeUnavailable, RpcError, ask

BLOCK = {"number": "0x7", "hash": HASH, "timestamp": "0x1", "gasLimit": "0x1c9c380"}

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.sampled_from(["0x", "0x1", HASH]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(list(BLOCK)), inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(json_values)
def test_any_answer_is_either_a_value_of_the_right_type_or_an_error_that_proves_nothing(answer):
    for question, right in [
        (reads.nonce(ANN, 7), lambda value: type(value) is int and value >= 0),
        (reads.view(ANN, b""), lambda value: value is None or type(value) is int),
        (reads.block(7), lambda value: value is None or (type(value.number) is int and value.hash == HASH)),
    ]:
        parsed = question.parse(answer)
        assert not reads.execution_failed(parsed) if isinstance(parsed, Malformed) else right(parsed)


@pytest.mark.parametrize("answer", ["0x", "-0x1", "0x-1", "0x1_0", " 0x1", "0x1\n", "1", 1, True, hex(2**62)])
def test_a_nonce_is_a_plain_hexadecimal_number_that_fits_its_column(answer):
    assert isinstance(reads.nonce(ANN, 7).parse(answer), Malformed)


async def test_an_outage_names_the_field_and_never_quotes_the_node():
    with pytest.raises(NodeUnavailable, match=r"eth_getBlockByNumber.*result\.hash") as caught:
        await ask(Answering(BLOCK | {"hash": "secret\0"}), reads.block(7))
    assert "secret" not in str(caught.value)


def test_only_our_own_transactions_in_a_block_must_be_whole():
    system = {"hash": HASH, "from": ANN, "type": "0x7e"}
    huge = system | {"nonce": hex(2**255), "value": "0x0", "input": "0x", "authorizationList": [{"nonce": hex(2**64)}]}
    listed = [system, huge, huge | {"from": KEY, "nonce": "0x3"}, system | {"from": KEY}]
    *whole, partial = reads.full_block(7).parse(BLOCK | {"transactions": listed}).transactions
    assert [(sent := proof.sent_by(wallet(), each)) and sent.nonce for each in whole] == [None, None, 3]
    with pytest.raises(NodeUnavailable):
        proof.sent_by(wallet(), partial)


def test_a_logs_index_may_pass_32_bits():
    assert mined(transfer_log(ANN, KEY, 1), 0xFFFFFFFC).log_index == 0xFFFFFFFC


def test_a_receipt_with_no_block_is_not_mined():
    assert reads.receipt(HASH).parse({"transactionHash": HASH, "blockNumber": None}).block_number is None


US, THEM = nimiq_address(b"u" * 20), nimiq_address(b"t" * 20)


class Answering:
    def __init__(self, answer):
        self.answer = answer

    async def batch(self, calls):
        return [self.answer] * len(calls)


@pytest.mark.parametrize(
    ("answer", "stake"),
    [
        ({"data": {"address": US, "balance": 5, "inactiveBalance": 9}}, 5),
        (RpcError(-32603, "Internal error", f"No staker with address: {US}"), 0),
        (RpcError(-32603, "Internal error", f"No staker with address: {THEM}"), None),
        (RpcError(-32601, "Method not found"), None),
        (RpcError(-32603, "Internal error", "No consensus"), None),
        ({"data": {"address": THEM, "balance": 5}}, None),
        ({"data": {"address": US, "balance": "5"}}, None),
        ({"data": {"address": US, "inactiveBalance": 5}}, None),
        ({"data": None}, None),
        (None, None),
    ],
)
async def test_a_stake_is_known_only_from_an_answer_about_that_address(answer, stake):
    assert await read_stakes(Answering(answer), [US]) == [stake]
