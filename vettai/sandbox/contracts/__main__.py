"""Rebuild the artifact of every contract in this directory."""

import json
from pathlib import Path

from eth_utils.abi import collapse_if_tuple
from vyper import compile_code  # type: ignore[import-untyped]

from vettai.sandbox.contracts import DIRECTORY


def build_artifact(source: Path) -> str:
    output = compile_code(source.read_text(), source.name, output_formats=["abi", "bytecode"])
    inputs = [each for entry in output["abi"] if entry["type"] == "constructor" for each in entry["inputs"]]
    artifact = {
        "constructor_types": [collapse_if_tuple(each) for each in inputs],
        "bytecode": output["bytecode"],
    }
    return json.dumps(artifact, indent=2) + "\n"


if __name__ == "__main__":
    for source in sorted(DIRECTORY.glob("*.vy")):
        source.with_suffix(".json").write_text(build_artifact(source))
        print(f"Built {source.stem}")
