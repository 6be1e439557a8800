"""An answer of the wrong shape is an outage: no actor crashes, no payout fails, and no money is booked from it."""

from collections import Counter
from functools import partial

import pytest

from tests.payouts.fakes import FakeEvm, FakeNimiq
from tests.payouts.faults import SENDS, Script, count, evm_books_match, nim_received, pay_all, restarted_actors
from tests.world import NIM, USDC, eventually, evm_recipient, nimiq_recipient
from vettai.chains.rpc import Malformed, Question, RpcError

# By method, the fields of its answer that the service needs. A list stands for each of its items.
LOG = ["topics", "data"]
EVM_FIELDS = {
    "eth_getBlockByNumber": ["number", "hash", "timestamp", "gasLimit"],
    "eth_getTransactionCount": [],
    "eth_getBalance": [],
    "eth_call": [],
    "eth_estimateGas": [],
    "eth_gasPrice": [],
    "eth_maxPriorityFeePerGas": [],
    "eth_sendRawTransaction": [],
    "eth_getTransactionReceipt": [
        *("transactionHash", "blockNumber", "blockHash", "status", "gasUsed", "logs"),
        *(f"logs.{name}" for name in ("address", *LOG)),
    ],
    "eth_getLogs": ["transactionHash", "blockNumber", "logIndex", *LOG],
}
PLACE = ["data.hash", "data.blockNumber", "data.confirmations"]
PAYMENT = ["data.from", "data.to", "data.value", "data.fee", "data.recipientData", "data.executionResult"]
NIMIQ_FIELDS = {
    "getBlockNumber": ["data"],
    "isConsensusEstablished": ["data"],
    "getMinFeePerByte": ["data"],
    "getAccountByAddress": ["data", "data.balance", "metadata", "metadata.blockNumber"],
    "pushTransaction": [],
    "sendRawTransaction": [],
    "getTransactionByHash": ["data", "data.hash", "data.confirmations"],
    "getTransactionsByAddress": ["data", "data.timestamp", *PLACE, *PAYMENT],
}
# An answer may lack these and still be well formed, so only a whole round shows that their loss does no harm.
OPTIONAL_FIELDS = {
    "eth_getBlockByNumber": ["baseFeePerGas"],
    "eth_getTransactionReceipt": ["effectiveGasPrice"],
    "getTransactionByHash": ["data.blockNumber"],
}
POLICY = ["data", "data.genesisBlockNumber", "data.blocksPerBatch", "data.transactionValidityWindow"]


def with_field(change, path, answer):
    """The answer with one field changed by `change(fields, name)`."""
    if isinstance(answer, list):
        return [with_field(change, path, item) for item in answer]
    if answer is None:
        return None
    name, _, rest = path.partition(".")
    return answer | {name: with_field(change, rest, answer[name])} if rest else change(answer, name)


def missing(fields, name):
    return {key: value for key, value in fields.items() if key != name}


def mistyped(fields, name):
    return fields | {name: {str: 7, list: {}, dict: []}.get(type(fields[name]), "seven")}


def flaws(paths):
    """By name, functions that spoil an honest answer."""
    values = {"null": None, "a string": "nonsense", "a list": ["nonsense"]}
    return {name: (lambda _, value=value: value) for name, value in values.items()} | {
        f"{path} {change.__name__}": partial(with_field, change, path)
        for path in paths
        for change in (missing, mistyped)
    }


class SpoilFirstAnswers:
    """A rewrite that spoils the first answer to each question, so every step that asks meets the flaw once."""

    def __init__(self, flaw):
        self.flaw = flaw
        self.spoiled = set()

    def __call__(self, call):
        # The signer and the watcher ask some of the same questions, but beside different ones.
        question = repr((call.params, [each.method for each in call.node.requests[-1]]))
        honest = call.forward()
        if question in self.spoiled or (answer := self.flaw(honest)) == honest:
            return honest
        self.spoiled.add(question)
        return answer


def spoil_in_turn(remaining):
    """A rewrite that uses up one of these flaws on each answer, and is honest once none is left."""
    return lambda call: remaining.pop()(call.forward()) if remaining else call.forward()


async def until_all_paid(api):
    async def paid():
        payouts = await api.sql("SELECT status, needs_review, reason FROM payouts")
        assert [each for each in payouts if each["status"] == "failed" or each["needs_review"]] == []
        assert restarted_actors(api) == []
        return all(each["status"] == "paid" for each in payouts)

    await eventually(paid)


async def assert_no_harm(api, deposits):
    """`deposits` has the amount of each real one, by hash."""
    receipts = await api.sql("SELECT tx_hash, amount FROM receipts")
    assert Counter(map(tuple, receipts)) == Counter(deposits.items())
    assert await count(api, "journal WHERE 'unexplained' IN (debit, credit)") == 0
    assert await count(api, "payouts WHERE rejections > 0 OR dead_slots > 0") == 0
    assert await count(api, "wallets WHERE quarantine IS NOT NULL") == 0
    assert restarted_actors(api) == []


async def evm_round(api, evm, deposits):
    """Two payouts and a deposit, which between them need every method."""
    recipients, nonce = [evm_recipient(), evm_recipient()], evm.nonce("pending")
    await pay_all(api, "USDC", recipients, prefix=f"{len(deposits)}-")
    await until_all_paid(api)
    deposits[evm.mint(evm.holder, 7 * USDC)] = 7 * USDC
    await evm_books_match(api, evm)
    assert ([evm.usdc(to) for to in recipients], evm.nonce("pending")) == ([USDC, USDC], nonce + 2)
    await assert_no_harm(api, deposits)


async def nimiq_round(api, nimiq, deposits, *, resent=False):
    """A payout and a deposit. With `resent`, the payout's first broadcast is lost."""
    to, sent = nimiq_recipient(), len(nimiq.sent())
    await pay_all(api, "NIM", [to], prefix=f"{len(deposits)}-")
    await eventually(lambda: restarted_actors(api) or len(nimiq.sent()) > sent)
    if resent:
        nimiq.chain.drop_pool()
    await eventually(lambda: nimiq.chain.mine() or restarted_actors(api) or to in nim_received(nimiq))
    await nimiq.more_polls()
    deposits[nimiq.chain.fund(nimiq.address, 7 * NIM)] = 7 * NIM
    await until_all_paid(api)
    await nimiq.books_match(api)
    assert (nim_received(nimiq)[to], len(nimiq.sent())) == (NIM, sent + 1)
    await assert_no_harm(api, deposits)


async def a_round_with_each_flaw(side, method, play_round):
    deposits, paths = {}, OPTIONAL_FIELDS.get(method, [])
    async with side.serve() as api:
        for name, flaw in flaws(paths).items():
            print(f"{method} answers with: {name}")
            rewrite = side.node.rewrites[method] = SpoilFirstAnswers(flaw)
            await play_round(api, side, deposits)
            assert rewrite.spoiled


@pytest.mark.parametrize("method", EVM_FIELDS)
async def test_a_malformed_evm_answer_does_no_harm(world, method):
    await a_round_with_each_flaw(FakeEvm(world), method, evm_round)


@pytest.mark.parametrize("method", NIMIQ_FIELDS)
async def test_a_malformed_nimiq_answer_does_no_harm(world, method):
    play_round = partial(nimiq_round, resent=method == "sendRawTransaction")
    await a_round_with_each_flaw(FakeNimiq(world), method, play_round)


@pytest.mark.parametrize(
    ("new_side", "play_round", "fields"), [(FakeEvm, evm_round, EVM_FIELDS), (FakeNimiq, nimiq_round, NIMIQ_FIELDS)]
)
async def test_an_answer_that_is_a_number_or_lacks_a_field_is_malformed(
    world, monkeypatch, new_side, play_round, fields
):
    """The tests above show that a malformed answer does no harm. This one needs no round for each way of being so."""
    parse, asked = Question.parse, {}

    def record(question, answer):
        # A recipient's account is read for its type, and only our own for its balance.
        if question.method == "getAccountByAddress" and question.params != [side.address]:
            return parse(question, answer)
        if answer and not isinstance(answer, RpcError) and (not isinstance(answer, dict) or answer.get("logs") != []):
            asked[question.method] = question, answer
        return parse(question, answer)

    monkeypatch.setattr(Question, "parse", record)
    async with (side := new_side(world)).serve() as api:
        await play_round(api, side, {})
    for method in fields.keys() - SENDS:
        question, honest = asked[method]
        assert not isinstance(parse(question, honest), Malformed)
        spoiled = [with_field(change, path, honest) for path in fields[method] for change in (missing, mistyped)]
        for answer in [7, *spoiled]:
            assert isinstance(parse(question, answer), Malformed), (method, answer)


@pytest.mark.parametrize(
    ("new_side", "play_round", "method", "paths"),
    [
        pytest.param(FakeEvm, evm_round, "eth_call", [], id="decimals"),
        pytest.param(FakeEvm, evm_round, "eth_getBalance", [], id="opening balance"),
        pytest.param(FakeNimiq, nimiq_round, "getPolicyConstants", POLICY, id="policy"),
    ],
)
async def test_a_malformed_answer_at_the_first_boot_is_not_kept(world, new_side, play_round, method, paths):
    side, remaining = new_side(world), list(flaws(paths).values())
    side.node.rewrites[method] = spoil_in_turn(remaining)
    async with side.serve() as api:
        await play_round(api, side, {})
    assert remaining == []


@pytest.mark.parametrize(
    ("rail", "asset", "method", "paths"),
    [("evm", "USDC", "eth_chainId", []), ("nimiq", "NIM", "getLatestBlock", ["data", "data.network"])],
    ids=["evm", "nimiq"],
)
async def test_a_malformed_answer_to_the_check_of_a_url_does_no_harm(world, rail, asset, method, paths):
    """Only the real node actor asks this, so no fake takes its place here."""
    remaining = list(flaws(paths).values())
    Script(getattr(world, rail)())[method] = spoil_in_turn(remaining)
    async with world.serve() as api:
        await api.pay("p", asset, "1")
        await until_all_paid(api)
    assert remaining == []
