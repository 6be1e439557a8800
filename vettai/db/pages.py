"""Lists are read a page at a time, by the key of the last row seen."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def next_cursor(found: Sequence[T], limit: int, key: Callable[[T], object]) -> str | None:
    """Where the next page starts, given up to one more row than `limit`. None on the last page."""
    return str(key(found[limit - 1])) if len(found) > limit else None
