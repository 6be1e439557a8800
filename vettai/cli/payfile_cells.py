"""A CSV or xlsx file as rows of text, numbered as a spreadsheet numbers them."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from vettai.errors import Refusal

COLUMNS = ("id", "asset", "to", "amount")

_BYTES_MAX = 256 * 1024 * 1024
_TITLE_ROWS_MAX = 100
# A spreadsheet keeps this many digits of a number, and silently drops the rest.
_DIGITS_KEPT = 15
_NO_HEADER = "no row near the top names the columns id, asset, to and amount"


class Number(str):
    """A workbook's number, whose point is a decimal point in any country."""

    shown_as_stored = True


class Mangled(str):
    """A description of a cell that the spreadsheet has converted, so that what was typed is lost."""


class Grid(NamedTuple):
    rows: list[list[str]]
    header: int
    """The index in `rows` of the one that names the columns."""
    delimiter: str | None


def read_grid(path: Path, sheet: str | None) -> Grid:
    try:
        with path.open("rb") as file:
            content = file.read(_BYTES_MAX + 1)
    except OSError as error:
        raise Refusal(f"cannot read the file: {error.strerror}") from None
    if len(content) > _BYTES_MAX:
        raise Refusal("the file has more than 256 MB; split it")
    if path.suffix.lower() == ".xlsx":
        return _read_workbook(content, sheet)
    try:
        return _read_text(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refusal('the file is not UTF-8 text; save it as "CSV UTF-8", or as a workbook named .xlsx') from None


def names(row: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in row]


def _find_header(rows: Iterable[Sequence[str]]) -> int | None:
    top = enumerate(islice(rows, _TITLE_ROWS_MAX))
    return next((index for index, row in top if set(COLUMNS) <= set(names(row))), None)


def _read_text(text: str) -> Grid:
    if "\0" in text:
        raise Refusal('the file holds NUL bytes, as UTF-16 does; save it as "CSV UTF-8"')
    for delimiter in ",;\t|":
        with suppress(csv.Error):
            if (header := _find_header(_split(text, delimiter, strict=False))) is not None:
                return Grid(list(_split_body(text, delimiter, header)), header, delimiter)
    raise Refusal(_NO_HEADER if text.strip() else "the file is empty")


def _split(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split_body(text: str, delimiter: str, header: int) -> Iterator[list[str]]:
    # Read leniently, a quotation mark that is never closed would swallow every row below it.
    unpadded = re.sub(f'" +(?=[{delimiter}\r\n]|$)', '"', text)
    reader, number = _split(unpadded, delimiter, strict=True), 0
    while True:
        number += 1
        try:
            yield [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            if number > header or "expected after" not in str(error):
                raise Refusal(f"row {number}: a quotation mark is out of place, or a cell is too long") from None
            yield []  # A title may quote as it likes.


def _read_workbook(content: bytes, sheet: str | None) -> Grid:
    try:
        with warnings.catch_warnings(action="ignore"):
            grids = _sheets_with_payouts(content, sheet)
    except Exception as error:  # openpyxl has no error of its own: a damaged file raises whatever it meets.
        raise Refusal(f"the file is not an xlsx workbook, or has a password ({type(error).__name__})") from None
    if len(grids) > 1:
        raise Refusal(f"several sheets hold payouts ({', '.join(grids)}); choose one with --sheet")
    if not grids:
        raise Refusal(_NO_HEADER + (f" on a sheet named {sheet}" if sheet else ""))
    return grids.popitem()[1]


def _sheets_with_payouts(content: bytes, wanted: str | None) -> dict[str, Grid]:
    import openpyxl

    grids = {}
    sheets: list[Any] = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    for sheet in (each for each in sheets if wanted in (None, each.title)):
        sheet.reset_dimensions()  # Some programs state too small a range, which would hide rows.
        rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows()]
        if (header := _find_header(rows)) is not None:
            grids[sheet.title] = Grid(rows, header, None)
    return grids


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Mangled(f"the error {value}")
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return Mangled(f"a date or a truth value ({value})")
    if "%" in cell.number_format:
        return Mangled("a percentage")
    digits = f"{Decimal(repr(value)).normalize():f}"
    if len(digits.replace(".", "").lstrip("-0")) >= _DIGITS_KEPT:
        return Mangled(f"a rounded number ({digits})")
    number = Number(digits)
    number.shown_as_stored = digits.isdecimal() and cell.number_format in ("General", "0", "@")
    return number
