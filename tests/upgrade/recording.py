"""Reads what `record.py` saved of a release."""

import copy
import json
import subprocess
import tomllib
from pathlib import Path

from vettai.sandbox.processes import bare_environment

RELEASES = Path(__file__).parent / "releases"


def pointed_at(config, database_url, nodes, webhooks):
    """The config with the URLs of this run's servers, which a recording leaves out."""
    config = copy.deepcopy(config) | {"database": {"url": database_url}}
    for name, network in config["networks"].items():
        network["rpc"] = [nodes[name].url]
    for name, endpoint in config["webhooks"].items():
        endpoint["url"] = webhooks[name]["url"]
    return config


def run_sql(cluster, url, script):
    command = [cluster.binaries / "psql", "--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "-f-", url]
    done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", env=bare_environment())
    assert done.returncode == 0, done.stderr


class Recording:
    def __init__(self, commit):
        def read(name):
            return (RELEASES / commit / name).read_text(encoding="utf-8")

        self.config = tomllib.loads(read("config.toml"))
        self.dump = read("database.sql")
        self.chains, self.notes = json.loads(read("chains.json")), json.loads(read("notes.json"))
        self.creates = [json.loads(line) for line in read("creates.jsonl").splitlines()]
        self.answers = [json.loads(line) for line in read("answers.jsonl").splitlines()]
