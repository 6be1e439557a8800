"""The JSON-RPC face of one node, with the shapes and the error texts of core-rs-albatross."""

import binascii
import random
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from vettai.chains.nimiq.wire import SUPPLY_LUNA, address_of
from vettai.sandbox.jsonrpc import Reply, RpcFault, dispatch
from vettai.sandbox.nimiq import policy
from vettai.sandbox.nimiq.ledger import Included
from vettai.sandbox.nimiq.network import Network, player_key
from vettai.sandbox.nimiq.pool import Pool, Rejected
from vettai.sandbox.nimiq.transaction import Transaction, Undecodable, canonical, decode

Json = dict[str, Any]
Parser = Callable[[Any], Any]

_REQUEST_BYTES_MAX = 1 << 20
_PAGE_SIZE_DEFAULT = 500
_HASH = re.compile("[0-9a-fA-F]{64}")
# Every real block has these. Here they have the right type and mean nothing.
_FILLER = {"size": 0, "version": 1, "seed": "00" * 96, "extraData": ""} | dict.fromkeys(
    ("stateHash", "bodyHash", "historyHash"), "00" * 32
)
_PRODUCER = {"slotNumber": 0, "validator": policy.STAKING_CONTRACT, "publicKey": "00" * 285}


class Node:
    """Answers from the chain as far as its pool has seen it."""

    def __init__(self, network: Network, pool: Pool) -> None:
        self._network = network
        self._ledger = network.ledger
        self._pool = pool
        self._random = random.Random(0)

    def respond(self, body: bytes) -> Reply:
        if len(body) > _REQUEST_BYTES_MAX:
            return Reply(413)
        return dispatch(body, self.call, self._random.shuffle)

    def call(self, name: str, params: Any) -> Json:
        """The result of one call, or `RpcFault`."""
        method = _METHODS.get(name)
        if method is None:
            raise RpcFault(-32601, "Method not found", f"Method does not exist: {name}")
        # The lock is taken per call, so a block can arrive in the middle of a batch, as on a real node.
        with self._network.lock:
            try:
                data = method.run(self, *method.parse(params))
            except ValueError as error:
                raise RpcFault(-32602, "Invalid params", str(error)) from None
            except Rejected as error:
                raise _internal(f"Mempool rejected transaction: {error}") from None
            return {"data": data, "metadata": self._state() if method.reads_state else None}

    def block_number(self) -> int:
        return self._pool.height

    def has_consensus(self) -> bool:
        return self._network.consensus

    def network_name(self) -> str:
        return self._network.chain

    def min_fee_per_byte(self) -> float:
        return float(self._network.min_fee_per_byte)

    def policy_constants(self) -> Json:
        return {
            "stakingContractAddress": policy.STAKING_CONTRACT,
            "transactionValidityWindow": policy.VALIDITY_WINDOW_BLOCKS,
            "blocksPerBatch": policy.BLOCKS_PER_BATCH,
            "batchesPerEpoch": policy.BATCHES_PER_EPOCH,
            "blocksPerEpoch": policy.BLOCKS_PER_EPOCH,
            "genesisBlockNumber": self._ledger.genesis,
            "blockSeparationTime": 1000,
            "maxSizeMicroBody": policy.BLOCK_BODY_BYTES_MAX,
            "totalSupply": SUPPLY_LUNA,
        }

    def last_macro_block(self, height: int) -> int:
        return self._ledger.last_macro(height)

    def latest_block(self, include_body: bool | None) -> Json:
        return self.block(self._pool.height, include_body)

    def block(self, number: int, include_body: bool | None) -> Json:
        if not self._ledger.genesis <= number <= self._pool.height:
            raise _internal(f"Block not found: {number}")
        age = number - self._ledger.genesis
        header = {
            "hash": self._ledger.block_hash(number),
            "number": number,
            "timestamp": self._ledger.timestamp_ms(number),
            "network": self._network.chain,
            "batch": -(-age // policy.BLOCKS_PER_BATCH),
            "epoch": -(-age // policy.BLOCKS_PER_EPOCH),
            "parentHash": self._ledger.block_hash(number - 1),
            **_FILLER,
            **self._fields_of_type(number),
        }
        return {**header, "transactions": self.block_transactions(number)} if include_body else header

    def block_transactions(self, number: int) -> list[Json]:
        return self._executed(self._ledger.body(number)) if number <= self._pool.height else []

    def batch_transactions(self, batch: int) -> list[Json]:
        macro = self._ledger.genesis + batch * policy.BLOCKS_PER_BATCH
        numbers = range(macro - policy.BLOCKS_PER_BATCH + 1, macro)
        return [transaction for number in numbers for transaction in self.block_transactions(number)]

    def account(self, address: str) -> Json:
        self._need_consensus()
        balance = self._ledger.balance(address, self._pool.height)
        return {"address": address, "balance": balance, "type": self._ledger.account_type(address, self._pool.height)}

    def staker(self, address: str) -> Json:
        self._need_consensus()
        stake = self._network.stakes.get(address)
        if not stake:
            raise _internal(f"No staker with address: {address}")
        return {
            "address": address,
            "balance": stake,
            "delegation": None,
            "inactiveBalance": 0,
            "inactiveFrom": None,
            "retiredBalance": 0,
        }

    def transaction(self, tx_hash: str) -> Json:
        self._need_index()
        included = self._ledger.find(tx_hash, self._pool.height)
        if included is None:
            raise _internal(f"Transaction not found: {tx_hash}")
        return self._executed([included])[0]

    def address_transactions(self, address: str, size: int | None, before: str | None) -> list[Json]:
        self._need_index()
        size = _PAGE_SIZE_DEFAULT if size is None else size
        return self._executed(self._ledger.page(address, self._pool.height, size, before))

    def pooled_transaction(self, tx_hash: str) -> Json:
        transaction = self._pool.get(tx_hash)
        if transaction is None:
            raise _internal(f"Transaction not found: {tx_hash}")
        # A real node leaks its internal type here. Unfamiliar keys keep a client from leaning on the body.
        return {"sender": transaction.sender, "recipient": transaction.recipient, "value": transaction.value}

    def pool_content(self, include_transactions: bool) -> list[Json]:
        pooled = self._pool.in_order()
        return [_flat(tx) if include_transactions else {"hash": tx.hash} for tx in pooled]

    def send_raw(self, raw_hex: str) -> str:
        transaction = _decoded(raw_hex)
        self._network.gossip(transaction)
        return transaction.hash

    def push(self, raw_hex: str) -> str:
        transaction = _decoded(raw_hex)
        if not self._network.consensus:
            raise Rejected("Can't verify transaction without consensus")
        self._pool.admit(transaction, self._network.min_fee_per_byte)
        self._network.gossip(transaction)
        return transaction.hash

    def fund(self, address: str, luna: int) -> str:
        return self._network.fund(address, luna)

    def pay(self, player: str, to: str, luna: int, memo: str | None) -> str:
        return self._network.pay_as(player, to, luna, (memo or "").encode())

    def player_address(self, player: str) -> str:
        return address_of(bytes(player_key(player).verify_key))

    def set_stake(self, address: str, luna: int) -> None:
        self._network.set_stake(address, luna)

    def mine(self, blocks: int) -> int:
        self._network.mine(blocks)
        return self._network.head

    def set_block_seconds(self, seconds: float | None) -> None:
        self._network.block_seconds = seconds

    def _fields_of_type(self, number: int) -> Json:
        if not self._ledger.is_macro(number):
            return {"type": "micro", "producer": _PRODUCER}
        age = number - self._ledger.genesis
        last_election = self._ledger.genesis + (age - 1) // policy.BLOCKS_PER_EPOCH * policy.BLOCKS_PER_EPOCH
        return {
            "type": "macro",
            "isElectionBlock": age % policy.BLOCKS_PER_EPOCH == 0,
            "parentElectionHash": self._ledger.block_hash(last_election),
        }

    def _state(self) -> Json:
        height = self._pool.height
        return {"blockNumber": height, "blockHash": self._ledger.block_hash(height)}

    def _executed(self, transactions: Iterable[Included]) -> list[Json]:
        height = self._pool.height
        return [
            {
                **_flat(included.transaction),
                "blockNumber": included.block,
                "timestamp": included.timestamp_ms,
                "confirmations": height - included.block + 1,
                "executionResult": included.success,
            }
            for included in transactions
        ]

    def _need_consensus(self) -> None:
        if not self._network.consensus:
            raise _internal("No consensus")

    def _need_index(self) -> None:
        if not self._network.history_index:
            raise _internal("Method requires a history index")


def _internal(text: str) -> RpcFault:
    return RpcFault(-32603, "Internal error", text)


def _decoded(raw_hex: str) -> Transaction:
    try:
        return decode(binascii.unhexlify(raw_hex.encode()))
    except binascii.Error as error:
        raise _internal(f"Invalid hex: {error}") from None
    except Undecodable as error:
        raise _internal(f"Serialization error: {error}") from None


def _flat(transaction: Transaction) -> Json:
    return {
        "hash": transaction.hash,
        "size": transaction.size,
        "relatedAddresses": sorted([transaction.sender, transaction.recipient]),
        "from": transaction.sender,
        "fromType": policy.ACCOUNT_TYPES.index(transaction.sender_type),
        "to": transaction.recipient,
        "toType": policy.ACCOUNT_TYPES.index(transaction.recipient_type),
        "value": transaction.value,
        "fee": transaction.fee,
        "senderData": "",
        "recipientData": transaction.memo.hex(),
        "flags": int(transaction.recipient_type != "basic"),
        "validityStartHeight": transaction.validity_start,
        "proof": transaction.proof.hex(),
        "networkId": transaction.network_id,
    }


def _exactly(*types: type) -> Parser:
    def parse(value: Any) -> Any:
        if type(value) not in types:
            raise ValueError(f"expected {types[0].__name__}, found {value!r}")
        return value

    return parse


def _unsigned(bits: int) -> Parser:
    def parse(value: Any) -> int:
        if type(value) is not int or not 0 <= value < 1 << bits:
            raise ValueError(f"expected u{bits}, found {value!r}")
        return value

    return parse


def _nullable(parse: Parser) -> Parser:
    return lambda value: None if value is None else parse(value)


def _address(value: Any) -> str:
    return canonical(_text(value))


def _hash(value: Any) -> str:
    if not isinstance(value, str) or not _HASH.fullmatch(value):
        raise ValueError(f"expected 32 bytes in bare hex, found {value!r}")
    return value.lower()


_text = _exactly(str)
_flag = _exactly(bool)
_height = _unsigned(32)
_luna = _unsigned(64)


@dataclass(frozen=True, slots=True)
class _Method:
    run: Callable[..., Any]
    parsers: tuple[Parser, ...] = ()
    reads_state: bool = False

    def parse(self, params: Any) -> list[Any]:
        if not isinstance(params, list) or len(params) != len(self.parsers):
            raise ValueError(f"expected a list of {len(self.parsers)} parameters")
        return [parse(value) for parse, value in zip(self.parsers, params, strict=True)]


_METHODS = {
    "getBlockNumber": _Method(Node.block_number),
    "isConsensusEstablished": _Method(Node.has_consensus),
    "getNetworkId": _Method(Node.network_name),
    "getMinFeePerByte": _Method(Node.min_fee_per_byte),
    "getPolicyConstants": _Method(Node.policy_constants),
    "getLastMacroBlock": _Method(Node.last_macro_block, (_height,)),
    "getLatestBlock": _Method(Node.latest_block, (_nullable(_flag),)),
    "getBlockByNumber": _Method(Node.block, (_height, _nullable(_flag))),
    "getTransactionsByBlockNumber": _Method(Node.block_transactions, (_height,)),
    "getTransactionsByBatchNumber": _Method(Node.batch_transactions, (_height,)),
    "getAccountByAddress": _Method(Node.account, (_address,), reads_state=True),
    "getStakerByAddress": _Method(Node.staker, (_address,), reads_state=True),
    "getTransactionByHash": _Method(Node.transaction, (_hash,)),
    "getTransactionsByAddress": _Method(
        Node.address_transactions, (_address, _nullable(_unsigned(16)), _nullable(_hash))
    ),
    "getTransactionFromMempool": _Method(Node.pooled_transaction, (_hash,)),
    "mempoolContent": _Method(Node.pool_content, (_flag,)),
    "sendRawTransaction": _Method(Node.send_raw, (_text,)),
    "pushTransaction": _Method(Node.push, (_text,)),
    # No real node has the rest. They let another process drive the chain.
    "sandbox_fund": _Method(Node.fund, (_address, _luna)),
    "sandbox_pay": _Method(Node.pay, (_text, _address, _luna, _nullable(_text))),
    "sandbox_playerAddress": _Method(Node.player_address, (_text,)),
    "sandbox_setStake": _Method(Node.set_stake, (_address, _luna)),
    "sandbox_mine": _Method(Node.mine, (_height,)),
    "sandbox_setBlockSeconds": _Method(Node.set_block_seconds, (_nullable(_exactly(float, int)),)),
}
