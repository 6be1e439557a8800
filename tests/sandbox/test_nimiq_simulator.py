import json
import queue
from functools import partial
from pathlib import Path

import httpx
import pytest

from vettai.chains.nimiq.wire import Transfer, address_of
from vettai.sandbox.fake_nodes import FakeNimiqNode
from vettai.sandbox.jsonrpc import RpcFault
from vettai.sandbox.nimiq import Rejected, nimiq_simulator, player_key, policy
from vettai.sandbox.nimiq.network import Network, sign
from vettai.sandbox.nimiq.transaction import Undecodable, decode

CASES = json.loads((Path(__file__).parents[1] / "chains/nimiq_vectors.json").read_text())["cases"]
ALICE_KEY, BOB_KEY = player_key("alice"), player_key("bob")
ALICE, BOB = address_of(bytes(ALICE_KEY.verify_key)), address_of(bytes(BOB_KEY.verify_key))
FUNDS = 1_000_000


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False) as client:
        yield client


@pytest.fixture
def chain():
    with nimiq_simulator(block_seconds=None) as chain:
        chain.fund(ALICE, FUNDS)
        yield chain


@pytest.fixture
def rpc(http, chain):
    return partial(ask, http, chain.url)


def request(method, *params, number=1):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def ask(http, url, method, *params):
    answer = http.post(url, json=request(method, *params)).raise_for_status().json()
    if "error" in answer:
        raise RpcFault(**answer["error"])
    return answer["result"]["data"]


def refusal(rpc, method, *params):
    with pytest.raises(RpcFault) as caught:
        rpc(method, *params)
    assert (caught.value.code, caught.value.message) == (-32603, "Internal error")
    return caught.value.data


def rejection(rpc, raw):
    prefix, _, reason = refusal(rpc, "pushTransaction", raw).partition(": ")
    assert prefix == "Mempool rejected transaction"
    return reason


def signed(chain, value=10, *, fee=0, start=None, memo=b"", network_id=5):
    tx_hash, raw = sign(ALICE_KEY, Transfer(BOB, value, fee, start or chain.head, network_id, memo))
    return tx_hash, raw.hex()


def hashes(transactions):
    return [transaction["hash"] for transaction in transactions]


def test_the_decoder_reads_what_the_reference_library_wrote():
    for case in CASES:
        tx = decode(bytes.fromhex(case["raw_hex"]))
        assert tx.signed_by_sender
        assert (tx.hash, tx.sender, tx.recipient) == (case["hash"], case["sender"], case["recipient"])
        assert (tx.value, tx.fee, tx.memo.hex()) == (case["value"], case["fee"], case["memo_hex"])
        assert (tx.validity_start, tx.network_id) == (case["validity_start_height"], case["network_id"])


@pytest.mark.parametrize("memo", [b"", b"memo"])
def test_no_byte_can_change_unnoticed(chain, memo):
    raw = bytes.fromhex(signed(chain, memo=memo)[1])
    for index in range(len(raw)):
        try:
            changed = decode(raw[:index] + bytes([raw[index] ^ 1]) + raw[index + 1 :])
        except Undecodable:
            continue
        assert not changed.signed_by_sender


def test_a_lookup_sees_blocks_and_never_the_pool(chain, rpc):
    tx_hash, raw = signed(chain, fee=3, memo=b"hi")
    start = chain.head
    assert rpc("pushTransaction", raw) == tx_hash
    assert rpc("mempoolContent", False) == [{"hash": tx_hash}]
    assert rpc("getTransactionFromMempool", tx_hash)
    assert refusal(rpc, "getTransactionByHash", tx_hash) == f"Transaction not found: {tx_hash}"
    chain.mine(3)
    assert rpc("mempoolContent", False) == []
    assert rpc("getTransactionByHash", tx_hash) == {
        "hash": tx_hash,
        "blockNumber": start + 1,
        "timestamp": rpc("getBlockByNumber", start + 1, False)["timestamp"],
        "confirmations": 3,
        "size": 168,
        "relatedAddresses": sorted([ALICE, BOB]),
        "from": ALICE,
        "fromType": 0,
        "to": BOB,
        "toType": 0,
        "value": 10,
        "fee": 3,
        "senderData": "",
        "recipientData": "6869",
        "flags": 0,
        "validityStartHeight": start,
        "proof": raw[-196:],
        "networkId": 5,
        "executionResult": True,
    }
    assert (chain.balance(ALICE), chain.balance(BOB)) == (FUNDS - 13, 10)


def test_a_raw_send_always_succeeds_and_only_a_valid_one_lands(chain, rpc):
    good, raw = signed(chain)
    for each in (raw[:-128] + "00" * 64, signed(chain, FUNDS + 1)[1], signed(chain, network_id=24)[1], raw):
        rpc("sendRawTransaction", each)
    assert rpc("mempoolContent", False) == []
    assert refusal(rpc, "getTransactionFromMempool", good) == f"Transaction not found: {good}"
    chain.finalize()
    assert [record.hash for record in chain.history(BOB)] == [good]


def test_the_same_bytes_pay_once(chain, rpc):
    tx_hash, raw = signed(chain)
    rpc("pushTransaction", raw)
    assert rejection(rpc, raw) == "Transaction already in mempool"
    chain.mine()
    assert rejection(rpc, raw) == "Transaction already included in chain"
    assert rpc("sendRawTransaction", raw) == tx_hash
    chain.mine(7_300)
    assert rejection(rpc, raw) == "Transaction not valid at current block number"
    assert chain.balance(BOB) == 10


@pytest.mark.parametrize(("age", "lands"), [(-61, False), (-60, True), (7_199, True), (7_200, False)])
def test_the_validity_window_has_exact_edges(chain, rpc, age, lands):
    rpc("sendRawTransaction", signed(chain, start=chain.head + 1 - age)[1])
    chain.finalize()
    assert bool(chain.history(BOB)) == lands


def test_a_censored_transaction_waits_until_its_window_closes(chain, rpc):
    chain.censor = True
    rpc("pushTransaction", signed(chain)[1])
    chain.mine(7_198)
    assert len(rpc("mempoolContent", False)) == 1
    chain.mine()
    assert rpc("mempoolContent", False) == []
    chain.censor = False
    chain.finalize()
    assert chain.history(BOB) == []


def test_a_push_says_what_is_wrong(chain, rpc):
    raw = signed(chain)[1]
    own_account = CASES[0]["raw_hex"][:68] + CASES[0]["sender_hex"] + raw[108:]
    flaws = {
        "Transaction is for a foreign network": signed(chain, network_id=24)[1],
        "Transaction has 0 value": raw[:108] + "00" * 8 + raw[124:],
        "Overflow": raw[:108] + "0f" * 8 + raw[124:],
        "Sender same as recipient": own_account,
        "Invalid transaction proof": raw[:-128] + "00" * 64,
    }
    for flaw, flawed in flaws.items():
        assert rejection(rpc, flawed) == f"Transaction is invalid: {flaw}"
    assert refusal(rpc, "pushTransaction", "0x" + raw).startswith("Invalid hex: ")
    assert refusal(rpc, "sendRawTransaction", raw[:-2]).startswith("Serialization error: ")


def test_the_balance_must_cover_all_that_is_pooled_and_a_refusal_kills_nothing(chain, rpc):
    rpc("pushTransaction", signed(chain, 600_000)[1])
    second = signed(chain, 450_000)[1]
    assert rejection(rpc, second).endswith("Insufficient funds: needed 10.5, but has balance 10")
    chain.fund(ALICE, 50_000)
    rpc("pushTransaction", second)
    chain.mine()
    assert chain.balance(ALICE) == 0


def test_the_fee_floor_holds_on_both_ways_in(chain, rpc):
    chain.min_fee_per_byte = 2
    cheap = signed(chain, fee=277)[1]
    assert rpc("getMinFeePerByte") == 2
    assert rejection(rpc, cheap) == "Transaction is filtered"
    rpc("sendRawTransaction", cheap)
    chain.pay(ALICE_KEY, BOB, 5)
    chain.mine()
    assert [(record.value, record.fee) for record in chain.history(BOB)] == [(5, 278)]


def test_a_sender_pools_a_thousand_and_a_block_takes_the_dearest_then_the_oldest(chain, rpc):
    free = [chain.pay(ALICE_KEY, BOB, value) for value in range(1, 1_000)]
    dear = rpc("pushTransaction", signed(chain, fee=1)[1])
    assert rejection(rpc, signed(chain, 5_000)[1]).startswith("Sender has reached the maximum number")
    chain.mine()
    assert hashes(rpc("getLatestBlock", True)["transactions"]) == [dear, *free[:713]]


def test_a_full_pool_drops_what_it_just_accepted(chain, rpc, monkeypatch):
    monkeypatch.setattr(policy, "POOL_BYTES_MAX", 2 * 139)
    old, _, dear, _ = (
        rpc("pushTransaction", signed(chain, value, fee=fee)[1]) for value, fee in enumerate([0, 0, 9, 0], 1)
    )
    assert hashes(rpc("mempoolContent", False)) == [dear, old]


def test_a_macro_block_carries_nothing_and_cannot_be_reverted(chain, rpc):
    chain.mine(59)
    tx_hash = chain.pay(ALICE_KEY, BOB, 1)
    chain.mine()
    block = rpc("getLatestBlock", True)
    assert (block["type"], block["batch"], block["epoch"], block["transactions"]) == ("macro", 2, 1, [])
    assert block["number"] == chain.final == rpc("getLastMacroBlock", chain.head + 59)
    assert chain.final == rpc("getPolicyConstants")["genesisBlockNumber"] + 120
    chain.mine()
    assert rpc("getLatestBlock", None)["parentHash"] == block["hash"]
    assert hashes(rpc("getTransactionsByBatchNumber", 3)) == [tx_hash]
    with pytest.raises(ValueError, match="macro"):
        chain.revert(2)


@pytest.mark.parametrize("keep", [True, False])
def test_a_reverted_transaction_lands_again_or_never(chain, rpc, keep):
    tx_hash = chain.pay(ALICE_KEY, BOB, 7)
    chain.mine(2)
    abandoned = rpc("getLatestBlock", False)["hash"]
    chain.revert(2, keep_transactions=keep)
    assert (chain.balance(ALICE), chain.history(BOB)) == (FUNDS, [])
    assert rpc("getTransactionsByAddress", ALICE, None, tx_hash) == []
    assert hashes(rpc("mempoolContent", False)) == [tx_hash] * keep
    chain.mine(2)
    assert rpc("getLatestBlock", False)["hash"] != abandoned
    assert chain.balance(BOB) == 7 * keep


def test_money_that_was_reverted_cannot_be_spent(chain):
    chain.pay(ALICE_KEY, BOB, 7)
    chain.mine()
    chain.pay(BOB_KEY, ALICE, 7)
    chain.revert(1, keep_transactions=False)
    chain.finalize()
    assert (chain.balance(BOB), chain.history(BOB)) == (0, [])
    with pytest.raises(Rejected, match="Insufficient funds"):
        chain.pay(BOB_KEY, ALICE, 7)


def test_a_dropped_transaction_lands_only_if_sent_again(chain, rpc):
    raw = signed(chain)[1]
    rpc("pushTransaction", raw)
    chain.drop_pool()
    chain.mine(5)
    assert chain.balance(BOB) == 0
    rpc("pushTransaction", raw)
    chain.mine()
    assert chain.balance(BOB) == 10


def test_a_transfer_to_a_contract_is_included_and_pays_only_the_fee(chain, rpc):
    chain.set_account_type(BOB, "vesting")
    rpc("pushTransaction", signed(chain, fee=4)[1])
    chain.mine()
    assert [tx["executionResult"] for tx in rpc("getTransactionsByAddress", BOB, None, None)] == [False]
    assert rpc("getAccountByAddress", BOB) == {"address": BOB, "balance": 0, "type": "vesting"}
    assert rpc("getAccountByAddress", policy.STAKING_CONTRACT)["type"] == "staking"
    assert chain.balance(ALICE) == FUNDS - 4


def test_history_pages_from_new_to_old_and_a_strange_hash_looks_like_its_end(chain, rpc):
    paid = [chain.pay(ALICE_KEY, BOB, value) for value in range(1, 504)]
    chain.mine()
    page = partial(rpc, "getTransactionsByAddress", BOB)
    assert hashes(page(None, None)) == paid[:2:-1]
    assert hashes(page(2, paid[3])) == [paid[2], paid[1]]
    assert page(2, paid[0]) == page(2, "00" * 32) == page(2, chain.history(ALICE)[0].hash) == []


def test_a_replica_answers_from_the_past(chain, http):
    tx_hash = chain.pay(ALICE_KEY, BOB, 7)
    chain.mine(5)
    with chain.replica(5) as url:
        behind = partial(ask, http, url)
        account = http.post(url, json=request("getAccountByAddress", BOB)).json()["result"]
        assert account["data"]["balance"] == 0
        block_hash = behind("getLatestBlock", False)["hash"]
        assert account["metadata"] == {"blockNumber": chain.head - 5, "blockHash": block_hash}
        assert refusal(behind, "getTransactionByHash", tx_hash) == f"Transaction not found: {tx_hash}"
        assert refusal(behind, "getBlockByNumber", chain.head, False) == f"Block not found: {chain.head}"
        assert behind("getTransactionsByAddress", BOB, None, None) == []
        assert behind("getTransactionsByBlockNumber", chain.head - 4) == []
        chain.mine()
        assert behind("getTransactionByHash", tx_hash)["confirmations"] == 1


def test_a_node_without_an_index_or_consensus_says_so(chain, rpc):
    chain.history_index = chain.consensus = False
    assert (rpc("isConsensusEstablished"), rpc("getBlockNumber")) == (False, chain.head)
    assert refusal(rpc, "getTransactionByHash", "00" * 32) == "Method requires a history index"
    assert refusal(rpc, "getTransactionsByAddress", BOB, 1, None) == "Method requires a history index"
    assert refusal(rpc, "getAccountByAddress", BOB) == "No consensus"
    assert rejection(rpc, signed(chain)[1]) == "Can't verify transaction without consensus"


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (["getNothing"], -32601),
        (["getLatestBlock"], -32602),
        (["getTransactionsByAddress", BOB, 10], -32602),
        (["getTransactionsByAddress", BOB, 65_536, None], -32602),
        (["getAccountByAddress", BOB.lower()], -32602),
        (["getTransactionByHash", "0x" + "00" * 32], -32602),
        (["sandbox_setBlockSeconds", 0], -32602),
    ],
)
def test_a_malformed_call_is_refused(rpc, call, code):
    with pytest.raises(RpcFault) as caught:
        rpc(*call)
    assert caught.value.code == code


def test_a_batch_is_answered_out_of_order_and_a_body_is_capped(chain, http):
    answers = http.post(chain.url, json=[request("getNetworkId", number=n) for n in range(20)]).json()
    numbers = [answer["id"] for answer in answers]
    assert numbers != sorted(numbers) == list(range(20))
    assert answers[0]["result"] == {"data": "TestAlbatross", "metadata": None}
    assert http.post(chain.url, content=b" " * (2**20 + 1)).status_code == 413


def test_another_process_can_drive_the_chain(chain, rpc):
    assert refusal(rpc, "getStakerByAddress", BOB.replace(" ", "")) == f"No staker with address: {BOB}"
    rpc("sandbox_setStake", BOB, 99)
    assert rpc("getStakerByAddress", BOB)["balance"] == 99
    rpc("sandbox_fund", BOB, 1)
    paid = [rpc("sandbox_pay", "carol", BOB, 5, "order 1") for _ in range(2)]
    assert rpc("sandbox_mine", 2) == chain.head
    carol = rpc("sandbox_playerAddress", "carol")
    found = [(record.hash, record.sender, record.memo) for record in chain.history(BOB)[1:]]
    assert found == [(tx_hash, carol, b"order 1") for tx_hash in paid]


def test_a_player_who_pays_twice_in_one_block_pays_twice(chain):
    assert chain.pay(ALICE_KEY, BOB, 5) != chain.pay(ALICE_KEY, BOB, 5)
    chain.finalize()
    assert (chain.balance(BOB), chain.final) == (10, chain.head)


def test_blocks_follow_the_pace_that_is_set(chain, rpc, monkeypatch):
    pauses, wait = queue.SimpleQueue(), chain._pace_changed.wait

    def noting_wait(seconds):
        pauses.put(seconds)
        return wait(seconds)

    def until_the_producer_pauses(seconds):
        while pauses.get(timeout=30) != seconds:
            pass

    monkeypatch.setattr(chain._pace_changed, "wait", noting_wait)
    start = chain.head
    rpc("sandbox_setBlockSeconds", 0.005)
    for _ in range(6):
        until_the_producer_pauses(0.005)
    chain.block_seconds = None
    stopped_at = chain.head
    until_the_producer_pauses(None)
    assert chain.head == stopped_at >= start + 5


def test_blocks_are_stamped_by_the_clock_and_its_offset():
    chain = Network("TestAlbatross", clock=lambda: 10_000)
    chain.clock_offset_seconds = -3_600
    chain.mine()
    assert FakeNimiqNode(chain).answer("getLatestBlock", [False])["data"]["timestamp"] == 6_400_000
