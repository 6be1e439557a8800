"""The bytes of a Nimiq Albatross transfer between two basic accounts.

There is no nonce and Ed25519 is deterministic, so equal transfers have equal bytes and are one payment.
Two payouts must therefore differ in something, and the memo is the place for it.
"""

import struct
from dataclasses import dataclass
from hashlib import blake2b

from vettai.chains.model import Signed
from vettai.chains.nimiq.addresses import nimiq_address, nimiq_address_bytes

NETWORK_IDS: dict[str, int] = {
    "MainAlbatross": 24,
    "TestAlbatross": 5,
    "DevAlbatross": 6,
    "UnitAlbatross": 7,
}
SUPPLY_LUNA = 2_100_000_000_000_000
MEMO_BYTES_MAX = 64

_BASIC_SIZE = 139
_EXTENDED_SIZE = 166

_BASIC_FORMAT = b"\x00"
_EXTENDED_FORMAT = b"\x01"
_BASIC_ACCOUNT = b"\x00"
_ED25519 = b"\x00"
_NO_FLAGS = b"\x00"
_NO_SENDER_DATA = b"\x00"
_NO_MERKLE_PATH = b"\x00"


@dataclass(frozen=True, slots=True)
class Transfer:
    """Everything that is signed, except the sender. Amounts are luna."""

    recipient: str
    value: int
    fee: int
    validity_start: int
    network_id: int
    memo: bytes

    def message(self, public_key: bytes) -> bytes:
        """The bytes to sign. Raises `ValueError` if no block could hold the transfer."""
        sender, recipient = _account_of(public_key), _recipient_of(self)
        if sender == recipient:
            raise ValueError("the sender and the recipient must differ")
        _check_ranges(self)
        parties = sender + _BASIC_ACCOUNT + recipient + _BASIC_ACCOUNT
        return len(self.memo).to_bytes(2) + self.memo + parties + self._numbers() + _NO_FLAGS + _NO_SENDER_DATA

    def signed(self, public_key: bytes, signature: bytes) -> Signed:
        recipient = nimiq_address_bytes(self.recipient)
        if self.memo:
            parties = _account_of(public_key) + _BASIC_ACCOUNT + _NO_SENDER_DATA + recipient + _BASIC_ACCOUNT
            proof = _with_length(_ED25519 + public_key + _NO_MERKLE_PATH + signature)
            raw = _EXTENDED_FORMAT + parties + _with_length(self.memo) + self._numbers() + _NO_FLAGS + proof
        else:
            raw = _BASIC_FORMAT + _ED25519 + public_key + recipient + self._numbers() + signature
        return Signed(_digest(self.message(public_key)).hex(), raw)

    def _numbers(self) -> bytes:
        return struct.pack(">QQIB", self.value, self.fee, self.validity_start, self.network_id)


def address_of(public_key: bytes) -> str:
    return nimiq_address(_account_of(public_key))


def signed_size(memo: bytes) -> int:
    """The bytes that a fee per byte is charged on."""
    return _EXTENDED_SIZE + len(memo) if memo else _BASIC_SIZE


def _recipient_of(transfer: Transfer) -> bytes:
    # The check digits are not signed, so this is the last place where a mistyped address can be caught.
    raw = nimiq_address_bytes(transfer.recipient)
    if len(raw) != 20 or nimiq_address(raw).replace(" ", "") != transfer.recipient.replace(" ", ""):
        raise ValueError(f"{transfer.recipient} is not a Nimiq address")
    return raw


def _check_ranges(transfer: Transfer) -> None:
    if len(transfer.memo) > MEMO_BYTES_MAX:
        raise ValueError(f"a memo holds at most {MEMO_BYTES_MAX} bytes")
    if transfer.value < 1:
        raise ValueError("the value must be at least 1 luna")
    if transfer.fee < 0:
        raise ValueError("the fee cannot be negative")
    if transfer.value + transfer.fee > SUPPLY_LUNA:
        raise ValueError("the value and the fee together exceed the supply")
    if not 0 <= transfer.validity_start < 2**32:
        raise ValueError("the validity start must be a 32-bit block height")
    if transfer.network_id not in NETWORK_IDS.values():
        raise ValueError(f"{transfer.network_id} is not the id of an Albatross network")


def _with_length(field: bytes) -> bytes:
    # The length is a varint, which is one plain byte below 128. No field of a transfer is longer.
    return bytes([len(field)]) + field


def _account_of(public_key: bytes) -> bytes:
    return _digest(public_key)[:20]


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=32).digest()
