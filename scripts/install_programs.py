"""Make sure that PostgreSQL and anvil are there, or print the one line to run."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator

from vettai.errors import Refusal
from vettai.sandbox.anvil import find_anvil
from vettai.sandbox.postgres import find_binaries, install_prefix

Command = list[str]


def main() -> None:
    recipes = postgres_recipes()
    while not has_postgres() and (recipe := next(recipes, None)):
        for command in recipe:
            print("Installing PostgreSQL:", *command, flush=True)
            subprocess.run(command, stdin=subprocess.DEVNULL)
    try:
        find_binaries()
        find_anvil()
    except Refusal as refusal:
        sys.exit(str(refusal))


def has_postgres() -> bool:
    try:
        find_binaries()
    except Refusal:
        return False
    return True


def postgres_recipes() -> Iterator[list[Command]]:
    """What this machine allows without a password. conda-forge comes first: it starts no system service."""
    for conda in filter(shutil.which, ["micromamba", "mamba", "conda"]):
        channel = ["--override-channels", "--channel=conda-forge"]
        yield [[conda, "create", "--quiet", "--yes", f"--prefix={install_prefix()}", *channel, "postgresql>=15"]]
    if shutil.which("brew"):
        yield [["brew", "install", "postgresql@17"]]
    if shutil.which("apt-get") and (os.geteuid() == 0 or has_passwordless_sudo()):
        sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        yield [[*apt, "update"], [*apt, "install", "--no-install-recommends", "postgresql"]]


def has_passwordless_sudo() -> bool:
    if not shutil.which("sudo"):
        return False
    return subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0


if __name__ == "__main__":
    main()
