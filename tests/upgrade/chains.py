"""Saves the local chains as JSON and plays them back. It also acts on them as outsiders do: relayer, payer, auditor.

An EVM chain is saved as its signed transactions, so a recording does not depend on anvil's own format for state.
"""

from collections import Counter
from dataclasses import asdict

from eth_abi import decode, encode
from eth_account import Account
from eth_utils import keccak, to_checksum_address

from vettai.sandbox.anvil import anvil
from vettai.sandbox.nimiq.transaction import Transaction

HOME, BASE = 957, 8453
# The first of anvil's unlocked accounts, which deploys the contracts.
DEPLOYER = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"

_TRANSFER = "Transfer(address,address,uint256)"
_MESSAGE = (
    "MessageOutbound(uint32,address,uint32,address,bytes32,uint256,bytes32,bytes32,bytes,(uint128,uint128,uint128))"
)


def evm_chain(chain_id, *options):
    return anvil(chain_id, extra_args=["--hardfork=cancun", "--order=fifo", *options])


def blocks(chain):
    head = int(chain.rpc("eth_blockNumber"), 16)
    return [chain.rpc("eth_getBlockByNumber", hex(number), True) for number in range(head + 1)]


def pooled(chain):
    """The transactions that wait for a block, by nonce."""
    senders = [sender for part in chain.rpc("txpool_content").values() for sender in part.values()]
    return sorted((each for sender in senders for each in sender.values()), key=lambda each: int(each["nonce"], 16))


def save_evm(chain):
    def raw(transactions):
        return [chain.rpc("eth_getRawTransactionByHash", each["hash"]) for each in transactions]

    saved = [
        {"time": int(block["timestamp"], 16), "baseFee": block["baseFeePerGas"]}
        | ({"receipts": block["receiptsRoot"], "sent": raw(block["transactions"])} if block["transactions"] else {})
        for block in blocks(chain)
    ]
    return {"id": chain.chain_id, "blocks": saved, "pool": raw(pooled(chain))}


def load_evm(stack, saved):
    """The chain as it was saved, which mines only when told to."""
    genesis, *later = saved["blocks"]
    chain = stack.enter_context(evm_chain(saved["id"], "--no-mining", f"--timestamp={genesis['time']}"))
    for block in later:
        chain.rpc("evm_setNextBlockTimestamp", block["time"])
        chain.rpc("anvil_setNextBlockBaseFeePerGas", block["baseFee"])
        for raw in block.get("sent", ()):
            chain.rpc("eth_sendRawTransaction", raw)
        chain.rpc("evm_mine")
        if "receipts" in block:
            assert chain.rpc("eth_getBlockByNumber", "latest", False)["receiptsRoot"] == block["receipts"]
    for raw in saved["pool"]:
        chain.rpc("eth_sendRawTransaction", raw)
    return chain


def save_nimiq(chain):
    """It mines one more block, to see what was waiting."""

    def body(height):
        sent = [included.transaction for included in chain.ledger.body(height)]
        return [asdict(each) | {"memo": each.memo.hex(), "proof": each.proof.hex()} for each in sent]

    head, chain.censor = chain.head, False
    chain.mine()
    saved = [
        {"height": height, "timeMs": chain.ledger.timestamp_ms(height), "sent": body(height)}
        for height in range(chain.ledger.genesis, head + 1)
        if chain.ledger.body(height) or height == head
    ]
    return {"blocks": saved, "pool": body(head + 1), "accountTypes": chain.ledger.account_types, "stakes": chain.stakes}


def load_nimiq(chain, saved):
    def transaction(fields):
        return Transaction(**fields | {name: bytes.fromhex(fields[name]) for name in ("memo", "proof")})

    for address, kind in saved["accountTypes"].items():
        chain.set_account_type(address, kind)
    for address, luna in saved["stakes"].items():
        chain.set_stake(address, luna)
    for block in saved["blocks"]:
        if gap := block["height"] - 1 - chain.head:
            chain.ledger.add_empty_blocks(gap, block["timeMs"])
        chain.ledger.add_block([transaction(each) for each in block["sent"]], block["timeMs"])
    for each in saved["pool"]:
        chain.gossip(transaction(each))


def _call(to, name, types, values):
    return {"to": to, "data": "0x" + (keccak(text=f"{name}({','.join(types)})")[:4] + encode(types, values)).hex()}


def transact(chain, to, name, types, *values, key=None):
    """Call a contract from `key`, or else from the deployer, mine a block, and return the fee in wei."""
    call = _call(to, name, types, values)
    if key:
        nonce = int(chain.rpc("eth_getTransactionCount", key.address, "pending"), 16)
        fees = {"gas": 500_000, "gasPrice": 10**11, "nonce": nonce, "chainId": chain.chain_id}
        sent = chain.rpc("eth_sendRawTransaction", Account.sign_transaction(call | fees, key.key).raw_transaction.hex())
    else:
        sent = chain.rpc("eth_sendTransaction", call | {"from": DEPLOYER, "gas": hex(2_000_000)})
    chain.rpc("evm_mine")
    receipt = chain.rpc("eth_getTransactionReceipt", sent)
    assert receipt["status"] == "0x1"
    return int(receipt["gasUsed"], 16) * int(receipt["effectiveGasPrice"], 16)


def _logs(chain, event):
    return chain.rpc("eth_getLogs", {"fromBlock": "0x0", "topics": ["0x" + keccak(text=event).hex()]})


def bridge_messages(home):
    """The `(id, receiver, units)` of everything that entered the bridge."""
    types = _MESSAGE[_MESSAGE.index("(") :]
    events = [decode([types], bytes(31) + b"\x20" + bytes.fromhex(log["data"][2:]))[0] for log in _logs(home, _MESSAGE)]
    payloads = [(event[4], *decode(["address", "uint256"], event[8])) for event in events]
    return [(message, to_checksum_address(receiver), units) for message, receiver, units in payloads]


def relay(home, base, bridge):
    """Execute every message that has not run."""
    due = [
        message
        for message in bridge_messages(home)
        if not int(base.rpc("eth_call", _call(bridge["socket"], "messageExecuted", ["bytes32"], message[:1])), 16)
    ]
    if due:
        types = ["address", "address", "(bytes32,address,uint256)[]"]
        transact(base, bridge["socket"], "execute", types, bridge["vault"], bridge["connector"], due)


def limit_vault(base, bridge, units):
    transact(base, bridge["vault"], "setLimit", ["uint256", "uint256"], units, 0)


def token_transfers(chain, token, sender):
    """How many times the sender sent each `(recipient, units)`."""
    return Counter(
        (to_checksum_address(log["topics"][2][-40:]), int(log["data"], 16))
        for log in _logs(chain, _TRANSFER)
        if (log["address"], log["topics"][1][-40:]) == (token.lower(), sender[2:].lower())
    )


def coin_transfers(chain, key):
    """How many times a key sent each `(recipient, wei)`, in transactions of its own."""
    sent = [each for block in blocks(chain) for each in block["transactions"] if each["from"] == key.lower()]
    return Counter((to_checksum_address(each["to"]), int(each["value"], 16)) for each in sent)
