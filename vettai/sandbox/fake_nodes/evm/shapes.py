"""Blocks, transactions, receipts and logs as JSON, with every field that geth gives.

Roots and sizes have the right form and mean nothing.
"""

from collections.abc import Iterable
from typing import Any

from eth_hash.auto import keccak

from vettai.sandbox.fake_nodes.evm.chain import GAS_LIMIT, ZERO_HASH, Block
from vettai.sandbox.fake_nodes.evm.state import ZERO_ADDRESS
from vettai.sandbox.fake_nodes.evm.transaction import DYNAMIC_FEE, Transaction, hex_data

Json = dict[str, Any]

_TRANSFER_TOPIC = hex_data(keccak(b"Transfer(address,address,uint256)"))
_UNUSED_HASHES = (
    "mixHash",
    "parentBeaconBlockRoot",
    "receiptsRoot",
    "requestsHash",
    "sha3Uncles",
    "stateRoot",
    "transactionsRoot",
    "withdrawalsRoot",
)


def block_json(block: Block, *, full: bool) -> Json:
    bodies = [mined_json(block, index) for index in range(len(block.receipts))]
    return dict.fromkeys(_UNUSED_HASHES, ZERO_HASH) | {
        "number": hex(block.number),
        "hash": block.hash,
        "parentHash": block.parent_hash,
        "timestamp": hex(block.timestamp),
        "baseFeePerGas": hex(block.base_fee),
        "gasLimit": hex(GAS_LIMIT),
        "gasUsed": hex(sum(receipt.gas_used for receipt in block.receipts)),
        "logsBloom": _bloom(logs_json(block)),
        "transactions": bodies if full else [body["hash"] for body in bodies],
        "blobGasUsed": "0x0",
        "difficulty": "0x0",
        "excessBlobGas": "0x0",
        "extraData": "0x",
        "miner": ZERO_ADDRESS,
        "nonce": hex_data(bytes(8)),
        "size": "0x200",
        "uncles": [],
        "withdrawals": [],
    }


def pooled_json(transaction: Transaction) -> Json:
    message = transaction.message
    fields = dict.fromkeys(("blockHash", "blockNumber", "blockTimestamp", "transactionIndex")) | {
        "hash": transaction.hash,
        "type": hex(transaction.type),
        "chainId": hex(transaction.chain_id),
        "nonce": hex(transaction.nonce),
        "from": message.sender,
        "to": message.to,
        "value": hex(message.value),
        "input": hex_data(message.data),
        "gas": hex(transaction.gas),
        "gasPrice": hex(transaction.fee_cap),
        "v": hex(transaction.v),
        "r": hex(transaction.r),
        "s": hex(transaction.s),
    }
    if transaction.type != DYNAMIC_FEE:
        return fields
    return fields | {
        "maxFeePerGas": hex(transaction.fee_cap),
        "maxPriorityFeePerGas": hex(transaction.tip_cap),
        "accessList": [],
        "yParity": hex(transaction.v),
    }


def mined_json(block: Block, index: int) -> Json:
    transaction = block.receipts[index].transaction
    mined = {"gasPrice": hex(transaction.price(block.base_fee)), "blockTimestamp": hex(block.timestamp)}
    return pooled_json(transaction) | _place(block, index) | mined


def receipt_json(block: Block, index: int) -> Json:
    receipt = block.receipts[index]
    transaction = receipt.transaction
    logs = [log for log in logs_json(block) if log["transactionHash"] == transaction.hash]
    return _place(block, index) | {
        "transactionHash": transaction.hash,
        "type": hex(transaction.type),
        "from": transaction.sender,
        "to": transaction.message.to,
        "contractAddress": None,
        "status": hex(receipt.success),
        "gasUsed": hex(receipt.gas_used),
        "cumulativeGasUsed": hex(sum(each.gas_used for each in block.receipts[: index + 1])),
        "effectiveGasPrice": hex(transaction.price(block.base_fee)),
        "logs": logs,
        "logsBloom": _bloom(logs),
    }


def logs_json(block: Block) -> list[Json]:
    transfers = [(index, receipt.transfer) for index, receipt in enumerate(block.receipts) if receipt.transfer]
    return [
        {
            **_place(block, index),
            "address": transfer.token,
            "topics": [_TRANSFER_TOPIC, _topic(transfer.sender), _topic(transfer.recipient)],
            "data": hex_data(transfer.amount.to_bytes(32)),
            "transactionHash": block.receipts[index].transaction.hash,
            "blockTimestamp": hex(block.timestamp),
            "logIndex": hex(log_index),
            "removed": False,
        }
        for log_index, (index, transfer) in enumerate(transfers)
    ]


def _place(block: Block, index: int) -> Json:
    return {"blockHash": block.hash, "blockNumber": hex(block.number), "transactionIndex": hex(index)}


def _topic(address: str) -> str:
    return "0x" + address[2:].rjust(64, "0")


def _bloom(logs: Iterable[Json]) -> str:
    """Each address and topic sets three of 2,048 bits, chosen by the first six bytes of its hash."""
    digests = [keccak(bytes.fromhex(item[2:])) for log in logs for item in (log["address"], *log["topics"])]
    bits = {int.from_bytes(digest[start : start + 2]) % 2048 for digest in digests for start in (0, 2, 4)}
    return hex_data(sum(1 << bit for bit in bits).to_bytes(256))
