"""Benchmarks. Each module with a `run` function is one: `python -m bench NAME...`, or all with no name."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    target: str = ""
