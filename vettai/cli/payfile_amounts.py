"""Amounts as people and spreadsheets write them. One that could mean two things is refused."""

import re
from collections.abc import Collection

from vettai.errors import Invalid

_PLAIN = re.compile(r"([0-9]+)|([0-9]*)([.,])([0-9]+)")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,' \u2019\u00a0\u202f])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)([.,])([0-9]+))?")
_TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_SCIENTIFIC = re.compile(r"[0-9.,]+[eE][+-]?[0-9]+")


def decimal_mark(text: str) -> str | None:
    """The decimal mark that this amount proves its file to use, if it proves one."""
    if _TWO_WAYS.fullmatch(text):
        return None
    if match := _PLAIN.fullmatch(text):
        return match[3]
    if match := _GROUPED.fullmatch(text):
        return match[3] or {".": ",", ",": "."}.get(match[2])
    return None


def point_is_decimal(amounts: Collection[str], *, presumed: bool) -> bool:
    """Whether `1.250` is one and a quarter in this file. `presumed` decides where no amount does."""
    marks = set(map(decimal_mark, amounts))
    return "," not in marks and (presumed or "." in marks)


def read_amount(text: str, *, decimal_point: bool) -> str:
    """The amount as the API takes it, or `Invalid`."""
    if _TWO_WAYS.fullmatch(text) and not (decimal_point and "." in text):
        large = re.sub("[.,]", "", text)
        small = text.rstrip("0").rstrip(".,") if text.endswith("0") else f"{text}0"
        raise _refused(text, f"could be read two ways; write either {large} or {small}")
    if match := _PLAIN.fullmatch(text):
        return match[1] or f"{match[2] or 0}.{match[4]}"
    if match := _GROUPED.fullmatch(text):
        return match[1].replace(match[2], "") + (f".{match[4]}" if match[4] else "")
    if _SCIENTIFIC.fullmatch(text):
        raise _refused(text, "is in a spreadsheet's scientific form, which drops digits; write it in full")
    raise _refused(text, "is not a positive number such as 12.5, with no sign or unit")


def _refused(text: str, why: str) -> Invalid:
    return Invalid("invalid_amount", f'the amount "{text}" {why}')
