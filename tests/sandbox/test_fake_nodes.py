"""The fake nodes: the EVM one is held against anvil, and the Nimiq one is the simulator, which has its own tests."""

import pytest
from eth_account import Account

from vettai.chains.rpc import NodeUnavailable, RpcError
from vettai.sandbox.anvil import anvil
from vettai.sandbox.evm import calldata
from vettai.sandbox.fake_nodes import FakeEvmChain, FakeEvmNode, FakeNimiqNode
from vettai.sandbox.jsonrpc import RpcFault
from vettai.sandbox.nimiq.network import Network

CHAIN_ID, ETHER, GWEI = 957, 10**18, 10**9
ALICE, BOB = Account.from_key(b"a" * 32), Account.from_key(b"b" * 32).address


@pytest.fixture
def chain():
    chain = FakeEvmChain(CHAIN_ID, clock=lambda: 1000)
    chain.token = chain.deploy_token(6)
    chain.fund(ALICE.address, ETHER)
    chain.send(chain.token, "mint(address,uint256)", ALICE.address, 100)
    return chain


@pytest.fixture
def node(chain):
    return FakeEvmNode(chain)


@pytest.fixture
def rpc(node):
    return lambda method, *params: node.answer(method, list(params))


def signed(nonce=0, *, cap=10 * GWEI, tip=GWEI, **fields):
    fees = {} if "gasPrice" in fields else {"maxFeePerGas": cap, "maxPriorityFeePerGas": tip}
    transaction = {"chainId": CHAIN_ID, "nonce": nonce, "to": BOB, "gas": 100_000} | fees | fields
    return ALICE.sign_transaction(transaction).raw_transaction.to_0x_hex()


def transfer(token, amount, nonce=0, **fields):
    return signed(nonce, to=token, data=calldata("transfer(address,uint256)", BOB, amount), **fields)


def refusal(rpc, *call):
    with pytest.raises(RpcFault) as caught:
        rpc(*call)
    return caught.value.message


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def test_the_evm_fake_answers_as_anvil_does(chain, rpc):
    # These differ between any two chains, or rest on the gas that real bytecode uses.
    own = ("blockHash", "blockNumber", "blockTimestamp", "gasUsed", "cumulativeGasUsed")
    anvils_own = ("blobGasPrice", "blobGasUsed", "totalDifficulty")
    with anvil(CHAIN_ID) as real:
        token = real.deploy("Token", "USDC", 6)
        chain.state.decimals[token.lower()] = 6
        real.fund(ALICE.address, ETHER)
        for each in (real, chain):
            each.send(token, "mint(address,uint256)", ALICE.address, 100)
        real.rpc("evm_setAutomine", False)
        real.rpc("anvil_setNextBlockBaseFeePerGas", hex(chain.base_fee))
        raws = [
            transfer(token, 60),
            transfer(token, 60, 1),
            signed(2, value=5, gasPrice=2 * GWEI),
            transfer(token, 1, 3),
        ]
        hashes = [real.rpc("eth_sendRawTransaction", raw) for raw in raws]
        assert [rpc("eth_sendRawTransaction", raw) for raw in raws] == hashes
        real.mine()
        chain.mine()

        def comparable(ask):
            receipts = [ask("eth_getTransactionReceipt", each) for each in hashes]
            block = ask("eth_getBlockByNumber", "latest", True)
            balance = {"to": token, "data": "0x" + calldata("balanceOf(address)", BOB).hex()}
            return {
                "receipts": [without(each, "logs", *own, *anvils_own) for each in receipts],
                "logs in receipts": [[without(log, *own) for log in each["logs"]] for each in receipts],
                "logs": [without(log, *own) for log in ask("eth_getLogs", {"address": token})],
                "transactions": [without(each, *own) for each in block["transactions"]],
                "types": [
                    {name: type(value) for name, value in without(each, *anvils_own).items()}
                    for each in (block, without(receipts[0], "blockTimestamp"), receipts[0]["logs"][0])
                ],
                "bloom": block["logsBloom"],
                "balances": [ask("eth_call", balance, "latest"), ask("eth_getBalance", BOB, "latest")],
                "nonce": ask("eth_getTransactionCount", ALICE.address, "latest"),
            }

        fake = comparable(rpc)
        for name, expected in comparable(real.rpc).items():
            assert fake[name] == expected, name


def test_the_sender_pays_for_the_gas_of_a_transfer_that_fails(chain, rpc):
    raws = [transfer(chain.token, 101), transfer(chain.token, 1, 1, gas=30_000)]
    hashes = [rpc("eth_sendRawTransaction", raw) for raw in raws]
    chain.mine()
    receipts = [rpc("eth_getTransactionReceipt", each) for each in hashes]
    assert [(each["status"], each["logs"], int(each["gasUsed"], 16)) for each in receipts] == [
        ("0x0", [], 51_000),
        ("0x0", [], 30_000),
    ]
    assert (chain.coin_balance(ALICE.address), chain.token_balance(chain.token, BOB)) == (ETHER - 81_000 * 2 * GWEI, 0)


def test_the_pool_refuses_what_geth_refuses(chain, rpc):
    rpc("eth_sendRawTransaction", signed())
    chain.mine()
    rpc("eth_sendRawTransaction", pooled := signed(1, value=ETHER // 2))
    refused = [
        (pooled, "already known"),
        (signed(0, value=1), "nonce too low: next nonce 1, tx nonce 0"),
        (signed(1, cap=20 * GWEI), "replacement transaction underpriced"),
        (signed(1, cap=11 * GWEI - 1, tip=2 * GWEI), "replacement transaction underpriced"),
        (signed(2, value=ETHER // 2), "insufficient funds for gas * price + value"),
        (signed(2, chainId=1), "invalid sender"),
    ]
    assert [refusal(rpc, "eth_sendRawTransaction", raw)[: len(words)] for raw, words in refused] == [
        words for _, words in refused
    ]
    rpc("eth_sendRawTransaction", signed(1, cap=11 * GWEI, tip=11 * GWEI // 10, value=7))
    chain.mine()
    assert chain.coin_balance(BOB) == 7


def test_a_transaction_waits_behind_a_gap_and_below_the_base_fee(chain, rpc):
    first, second = (rpc("eth_sendRawTransaction", signed(nonce, value=1)) for nonce in range(2))
    chain.pool.drop(first)
    chain.mine()
    assert rpc("eth_getTransactionCount", ALICE.address, "pending") == "0x0"
    assert (rpc("eth_getTransactionByHash", first), rpc("eth_getTransactionByHash", second)["blockHash"]) == (
        None,
        None,
    )
    rpc("eth_sendRawTransaction", signed(0, value=1))
    chain.base_fee = 10 * GWEI + 1
    chain.mine()
    assert (rpc("eth_getTransactionCount", ALICE.address, "pending"), chain.coin_balance(BOB)) == ("0x2", 0)
    chain.base_fee -= 1
    chain.mine()
    assert (chain.coin_balance(BOB), list(chain.pool)) == (2, [])


@pytest.mark.parametrize("keep", [True, False])
def test_a_reorg_undoes_a_transfer_and_stops_at_the_final_block(chain, rpc, keep):
    chain.finalize()
    tx_hash = rpc("eth_sendRawTransaction", transfer(chain.token, 7))
    chain.mine(2)
    old = rpc("eth_getBlockByNumber", "latest", False)
    with pytest.raises(ValueError, match="final"):
        chain.reorg(3)
    chain.reorg(2, keep_transactions=keep)
    new = rpc("eth_getBlockByNumber", "latest", False)
    assert (new["number"], new["hash"] != old["hash"]) == (old["number"], True)
    assert (rpc("eth_getTransactionReceipt", tx_hash), chain.token_balance(chain.token, BOB)) == (None, 0)
    chain.mine()
    assert chain.token_balance(chain.token, BOB) == 7 * keep
    assert rpc("eth_getBlockByNumber", "finalized", False)["number"] == hex(chain.head - 3)


def test_a_lagging_evm_node_knows_nothing_past_its_head(chain, node, rpc):
    tx_hash = chain.fund(BOB, 5)
    head, node.lag_blocks = hex(chain.head), 1
    assert (rpc("eth_blockNumber"), rpc("eth_getBalance", BOB, "latest")) == (hex(chain.head - 1), "0x0")
    assert (rpc("eth_getTransactionReceipt", tx_hash), rpc("eth_getBlockByNumber", head, False)) == (None, None)
    assert refusal(rpc, "eth_getBalance", BOB, head) == "header not found"
    assert "beyond current head" in refusal(rpc, "eth_getLogs", {"fromBlock": "0x0", "toBlock": head})


def test_logs_are_filtered_by_block_address_and_topic(chain, rpc):
    other = chain.deploy_token(6)
    wanted, *_ = [
        chain.send(token, "mint(address,uint256)", to, 1)
        for token, to in ((chain.token, BOB), (other, BOB), (chain.token, ALICE.address), (chain.token, BOB))
    ]
    query = {"address": chain.token, "topics": [None, None, ["0x" + BOB[2:].rjust(64, "0")]]}
    logs = rpc("eth_getLogs", query | {"fromBlock": "earliest", "toBlock": hex(chain.head - 1)})
    assert [log["transactionHash"] for log in logs] == [wanted]


def test_a_call_is_tried_at_the_block_that_it_names(chain, rpc):
    call = {
        "from": ALICE.address,
        "to": chain.token,
        "data": "0x" + calldata("transfer(address,uint256)", BOB, 1).hex(),
    }
    assert int(rpc("eth_estimateGas", call, "latest"), 16) == 51_000
    assert refusal(rpc, "eth_estimateGas", call, hex(chain.head - 1)).startswith("execution reverted")
    assert refusal(rpc, "eth_call", call | {"gas": hex(50_999)}, "latest") == "out of gas"
    assert (rpc("eth_call", call | {"to": BOB}, "latest"), chain.token_balance(chain.token, BOB)) == ("0x", 0)


def test_the_same_steps_give_the_same_chain():
    def play():
        evm, nimiq = FakeEvmChain(CHAIN_ID, clock=lambda: 1000), Network("TestAlbatross", clock=lambda: 1000)
        evm.send(evm.deploy_token(6), "mint(address,uint256)", BOB, 1)
        evm.reorg(1)
        evm.mine()
        nimiq.pay_as("ann", "NQ07" + " 0000" * 8, 5)
        nimiq.mine()
        return [
            FakeEvmNode(evm).answer("eth_getBlockByNumber", ["latest", True]),
            FakeNimiqNode(nimiq).answer("getLatestBlock", [True]),
        ]

    assert play() == play()


async def test_a_node_lags_errs_lies_and_goes_down_and_records_it_all():
    chain = Network("TestAlbatross")
    chain.mine(5)
    node, height = FakeNimiqNode(chain), ("getBlockNumber", [])
    node.lag_blocks = 2
    assert await node.batch([height, ("getBlockByNumber", [chain.head, False])]) == [
        {"data": chain.head - 2, "metadata": None},
        RpcError(-32603, "Internal error", f"Block not found: {chain.head}"),
    ]
    node.rewrites["getBlockNumber"] = lambda call: call.forward()["data"] + 10
    assert await node.batch([height]) == [chain.head + 8]
    node.down = True
    with pytest.raises(NodeUnavailable):
        await node.batch([height])
    assert (node.calls, node.polls) == ({"getBlockNumber": 3, "getBlockByNumber": 1}, 3)
    assert [call.params for call in node.received("getBlockByNumber")] == [[chain.head, False]]
