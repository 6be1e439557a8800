"""Transactions as bytes. RLP and coincurve are called directly, which is six times faster than eth-account."""

from typing import NamedTuple

import coincurve
import rlp
import rlp.codec
from eth_hash.auto import keccak

from vettai.addresses import evm_address
from vettai.chains.evm.abi import ContractCall, unhex
from vettai.chains.evm.fees import Fees
from vettai.chains.rail import Signed

_EIP_1559 = b"\x02"


class Transaction(NamedTuple):
    chain_id: int
    nonce: int
    call: ContractCall
    gas: int
    fees: Fees


class EvmKey:
    def __init__(self, secret: bytes) -> None:
        self._key = coincurve.PrivateKey(secret)
        self.address = evm_address(keccak(self._key.public_key.format(compressed=False)[1:])[12:])

    def sign(self, unsigned: Transaction) -> Signed:
        chain_id, nonce, call, gas, fees = unsigned
        common = [_scalar(gas), unhex(call.to), _scalar(call.value), call.data]
        if fees.legacy:
            fields = [_scalar(nonce), _scalar(fees.cap), *common]
            signature = self._signature(_encode([*fields, _scalar(chain_id), b"", b""]), 35 + 2 * chain_id)
            raw = _encode(fields + signature)
        else:
            typed = [_scalar(chain_id), _scalar(nonce), _scalar(fees.tip), _scalar(fees.cap), *common, []]
            raw = _EIP_1559 + _encode([*typed, *self._signature(_EIP_1559 + _encode(typed), 0)])
        return Signed("0x" + keccak(raw).hex(), raw)

    def _signature(self, message: bytes, v_offset: int) -> list[bytes]:
        signature = self._key.sign_recoverable(keccak(message), hasher=None)
        return [
            _scalar(signature[64] + v_offset),
            signature[:32].lstrip(b"\0"),
            signature[32:64].lstrip(b"\0"),
        ]


def decode(raw: bytes) -> Transaction:
    """Read back bytes that `EvmKey.sign` made."""
    number = int.from_bytes
    if raw.startswith(_EIP_1559):
        chain, nonce, tip, cap, gas, to, value, data, *_ = rlp.decode(raw[1:])
        chain_id, fees = number(chain), Fees(number(cap), number(tip))
    else:
        nonce, price, gas, to, value, data, v, *_ = rlp.decode(raw)
        chain_id, fees = (number(v) - 35) // 2, Fees(number(price), number(price), legacy=True)
    call = ContractCall(evm_address(to), number(value), data)
    return Transaction(chain_id, number(nonce), call, number(gas), fees)


def _scalar(value: int) -> bytes:
    return value.to_bytes((value.bit_length() + 7) // 8)


def _encode(fields: object) -> bytes:
    return bytes(rlp.codec.encode_raw(fields))
