"""Addresses of both rails. Each has one canonical spelling, which is the only one stored or compared."""

import base64
import re
from typing import Literal

from eth_hash.auto import keccak

from vettai.errors import Invalid

RailKind = Literal["evm", "nimiq"]

_EVM = re.compile(r"0x[0-9a-fA-F]{40}")
_NIMIQ_DIGITS = "0123456789ABCDEFGHJKLMNPQRSTUVXY"
_NIMIQ = re.compile(f"NQ[0-9]{{2}}[{_NIMIQ_DIGITS}]{{32}}")
_BASE32_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_TO_NIMIQ = str.maketrans(_BASE32_DIGITS, _NIMIQ_DIGITS)
_FROM_NIMIQ = str.maketrans(_NIMIQ_DIGITS, _BASE32_DIGITS)
_LETTERS_AS_NUMBERS = {code: str(code - ord("A") + 10) for code in range(ord("A"), ord("Z") + 1)}


def parse_address(kind: RailKind, text: str) -> str:
    """The canonical spelling of an address that can own money, or `Invalid`."""
    address = _parse_evm(text) if kind == "evm" else _parse_nimiq(text)
    if address in _ZERO_ADDRESSES:
        raise Invalid("invalid_address", "nobody owns the zero address")
    return address


def rail_of(address: str) -> RailKind:
    return "nimiq" if address.lstrip().startswith("NQ") else "evm"


def evm_address(raw: bytes) -> str:
    """The EIP-55 spelling of 20 bytes."""
    digits = raw.hex()
    mask = keccak(digits.encode()).hex()
    return "0x" + "".join([d.upper() if m > "7" else d for d, m in zip(digits, mask, strict=False)])


def nimiq_address(raw: bytes) -> str:
    """The spelling of 20 bytes in nine groups of four."""
    body = base64.b32encode(raw).decode().translate(_TO_NIMIQ)
    return _grouped(f"NQ{_check_digits(body)}{body}")


def nimiq_address_bytes(address: str) -> bytes:
    return base64.b32decode(address.replace(" ", "")[4:].translate(_FROM_NIMIQ))


def _parse_evm(text: str) -> str:
    if not _EVM.fullmatch(text):
        raise Invalid("invalid_address", "an EVM address is 0x and 40 hexadecimal digits")
    digits = text[2:]
    address = evm_address(bytes.fromhex(digits))
    if text != address and digits not in (digits.lower(), digits.upper()):
        raise Invalid("invalid_address", f"{text} fails its checksum: look for a typing mistake")
    return address


def _parse_nimiq(text: str) -> str:
    compact = "".join(text.split())
    if not _NIMIQ.fullmatch(compact):
        raise Invalid("invalid_address", "a Nimiq address is NQ and 34 more digits and capital letters")
    if compact[2:4] != _check_digits(compact[4:]):
        raise Invalid("invalid_address", f"{_grouped(compact)} fails its checksum: look for a typing mistake")
    return _grouped(compact)


def _check_digits(body: str) -> str:
    return f"{98 - int((body + 'NQ00').translate(_LETTERS_AS_NUMBERS)) % 97:02d}"


def _grouped(compact: str) -> str:
    return " ".join([compact[start : start + 4] for start in range(0, 36, 4)])


_ZERO_ADDRESSES = (evm_address(bytes(20)), nimiq_address(bytes(20)))
