"""Counting calls, for rate limits. Each process counts its own."""

from collections import Counter


class CallCounter:
    """Each caller's calls in the present period."""

    def __init__(self, period_seconds: int) -> None:
        self._period_seconds = period_seconds
        self._period = 0.0
        self._counts = Counter[str]()

    def count(self, caller: str, now_seconds: float) -> int:
        if (period := now_seconds // self._period_seconds) != self._period:
            self._period, self._counts = period, Counter()
        self._counts[caller] += 1
        return self._counts[caller]
