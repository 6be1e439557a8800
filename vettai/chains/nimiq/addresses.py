"""Nimiq addresses. The canonical spelling, in nine groups of four, is the only one stored or compared."""

import base64
import re

from vettai.errors import Invalid

_NIMIQ_DIGITS = "0123456789ABCDEFGHJKLMNPQRSTUVXY"
_NIMIQ = re.compile(f"NQ[0-9]{{2}}[{_NIMIQ_DIGITS}]{{32}}")
_BASE32_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_TO_NIMIQ = str.maketrans(_BASE32_DIGITS, _NIMIQ_DIGITS)
_FROM_NIMIQ = str.maketrans(_NIMIQ_DIGITS, _BASE32_DIGITS)
_LETTERS_AS_NUMBERS = {code: str(code - ord("A") + 10) for code in range(ord("A"), ord("Z") + 1)}

ZERO_ADDRESS = "NQ07" + " 0000" * 8


def parse_nimiq_address(text: str) -> str:
    """Return the canonical spelling of an address that can own money. Raises `Invalid`."""
    compact = "".join(text.split())
    if not _NIMIQ.fullmatch(compact):
        raise Invalid("invalid_address", "a Nimiq address is NQ and 34 more digits and capital letters")
    if compact[2:4] != _check_digits(compact[4:]):
        raise Invalid("invalid_address", f"{_grouped(compact)} fails its checksum: look for a typing mistake")
    if (address := _grouped(compact)) == ZERO_ADDRESS:
        raise Invalid("invalid_address", "nobody owns the zero address")
    return address


def nimiq_address(raw: bytes) -> str:
    body = base64.b32encode(raw).decode().translate(_TO_NIMIQ)
    return _grouped(f"NQ{_check_digits(body)}{body}")


def nimiq_address_bytes(address: str) -> bytes:
    return base64.b32decode(address.replace(" ", "")[4:].translate(_FROM_NIMIQ))


def _check_digits(body: str) -> str:
    return f"{98 - int((body + 'NQ00').translate(_LETTERS_AS_NUMBERS)) % 97:02d}"


def _grouped(compact: str) -> str:
    return " ".join([compact[start : start + 4] for start in range(0, 36, 4)])
