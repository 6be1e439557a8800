"""Transactions, and how they are read from signed bytes."""

from dataclasses import dataclass
from typing import Any

import rlp
from eth_account import Account
from eth_account.typed_transactions.typed_transaction import TypedTransaction
from eth_hash.auto import keccak
from hexbytes import HexBytes

from vettai.sandbox.jsonrpc import RpcFault

LEGACY, DYNAMIC_FEE = 0, 2


@dataclass(frozen=True, slots=True)
class Message:
    """What a transaction or an `eth_call` asks for."""

    sender: str
    to: str
    value: int = 0
    data: bytes = b""


@dataclass(frozen=True, slots=True)
class Transaction:
    """A legacy transaction has one price, which is both its `fee_cap` and its `tip_cap`."""

    hash: str
    chain_id: int
    nonce: int
    message: Message
    gas: int
    fee_cap: int
    tip_cap: int
    type: int = DYNAMIC_FEE
    v: int = 0
    r: int = 1
    s: int = 1

    @property
    def sender(self) -> str:
        return self.message.sender

    @property
    def cost(self) -> int:
        """The most that it can take from its sender."""
        return self.message.value + self.gas * self.fee_cap

    def price(self, base_fee: int) -> int:
        return min(self.fee_cap, base_fee + self.tip_cap)


def decode(raw: bytes) -> Transaction:
    """Read a legacy or an EIP-1559 transaction. Any other type is an `RpcFault`."""
    if raw[0] == DYNAMIC_FEE:
        fields = TypedTransaction.from_bytes(HexBytes(raw)).as_dict()
    elif raw[0] >= 0xC0:
        fields = _legacy_fields(raw)
    else:
        raise RpcFault(-32000, "transaction type not supported")
    sender = Account.recover_transaction(raw).lower()
    return Transaction(
        hash=hex_data(keccak(raw)),
        chain_id=fields["chainId"],
        nonce=fields["nonce"],
        message=Message(sender, hex_data(fields["to"]), fields["value"], bytes(fields["data"])),
        gas=fields["gas"],
        fee_cap=fields["maxFeePerGas"],
        tip_cap=fields["maxPriorityFeePerGas"],
        type=fields["type"],
        v=fields["v"],
        r=fields["r"],
        s=fields["s"],
    )


def _legacy_fields(raw: bytes) -> dict[str, Any]:
    """eth-account has no public decoder for this type."""
    names = ("nonce", "gasPrice", "gas", "to", "value", "data", "v", "r", "s")
    items = zip(names, rlp.decode(raw), strict=True)
    fields = {name: item if name in ("to", "data") else int.from_bytes(item) for name, item in items}
    prices = dict.fromkeys(("maxFeePerGas", "maxPriorityFeePerGas"), fields["gasPrice"])
    return fields | prices | {"type": LEGACY, "chainId": (fields["v"] - 35) // 2}


def hex_data(data: bytes) -> str:
    return "0x" + bytes(data).hex()
