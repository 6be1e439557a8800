"""Amounts: an integer count of base units inside, a decimal string at the edges."""

import re

from vettai.errors import Invalid

UNITS_MAX = 2**256 - 1

_DECIMAL = re.compile(r"([0-9]{1,78})(?:\.([0-9]{1,78}))?")


def parse_amount(text: str, decimals: int, *, allow_zero: bool = False) -> int:
    """Turn whole units into base units exactly, or raise `Invalid`. Nothing is ever rounded."""
    match = _DECIMAL.fullmatch(text)
    if match is None:
        raise Invalid("invalid_amount", 'an amount is a positive decimal such as "0.5": no sign or exponent')
    whole, fraction = match[1], (match[2] or "").rstrip("0")
    if len(fraction) > decimals:
        raise Invalid("too_precise", f"{text} has more than the {decimals} decimals of its asset")
    units = int(whole + fraction.ljust(decimals, "0"))
    if units == 0 and not allow_zero:
        raise Invalid("invalid_amount", "an amount must be above zero")
    if units > UNITS_MAX:
        raise Invalid("invalid_amount", "the amount is more than any chain can hold")
    return units


def format_amount(units: int, decimals: int) -> str:
    """The shortest decimal string of whole units."""
    whole, fraction = divmod(abs(units), 10**decimals)
    sign = "-" if units < 0 else ""
    if fraction == 0:
        return f"{sign}{whole}"
    return f"{sign}{whole}.{fraction:0{decimals}d}".rstrip("0")


def split_evenly(units: int, parts: int) -> list[int]:
    """Equal shares that sum to `units`. The first takes the dust."""
    share, dust = divmod(units, parts)
    return [share + dust] + [share] * (parts - 1)
