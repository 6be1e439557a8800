"""Contracts for the sandbox. Each is compiled to a JSON file beside its source, so users need no compiler.

After changing a source, run `python -m vettai.sandbox.contracts`.
"""

import json
from dataclasses import dataclass
from pathlib import Path

DIRECTORY = Path(__file__).parent


@dataclass(frozen=True)
class Artifact:
    bytecode: bytes
    constructor_types: list[str]


def load_artifact(name: str) -> Artifact:
    artifact = json.loads((DIRECTORY / f"{name}.json").read_text())
    return Artifact(bytes.fromhex(artifact["bytecode"][2:]), artifact["constructor_types"])
