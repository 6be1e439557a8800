"""Contracts for the sandbox. Each is compiled to a JSON file beside its source, so users need no compiler.

After changing a source, run `python -m vettai.sandbox.contracts`.
"""

import json
from pathlib import Path
from typing import TypedDict

from eth_typing import ABI

DIRECTORY = Path(__file__).parent


class Artifact(TypedDict):
    abi: ABI
    bytecode: str


def load_artifact(name: str) -> Artifact:
    artifact: Artifact = json.loads((DIRECTORY / f"{name}.json").read_text())
    return artifact
