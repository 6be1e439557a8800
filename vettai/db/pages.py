"""Lists are read a page at a time, by the key of the last row seen."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def next_cursor(found: Sequence[T], limit: int, key: Callable[[T], object]) -> str | None:
    """Return the cursor of the next page, or None on the last. Read `found` with a limit of `limit + 1`."""
    return str(key(found[limit - 1])) if len(found) > limit else None
