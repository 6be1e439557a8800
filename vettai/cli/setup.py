"""`vettai init`, `vettai wallet new` and `vettai check`: from nothing to a config that is ready to run."""

import os
import re
import secrets
import sys
from getpass import getpass
from pathlib import Path
from typing import Literal

from cyclopts import App

from vettai.errors import Refusal


def register(app: App) -> None:
    pass


def new(
    name: str,
    *,
    kind: Literal["evm", "nimiq"],
    network: str | None = None,
    out: Path | None = None,
    keystore: bool = False,
    password_env: str = "VETTAI_KEYSTORE_PASSWORD",
    show_key: bool = False,
) -> None:
    """Make a key, save it where only you can read it, and print the wallet's section for the config.

    Parameters
    ----------
    name
        The wallet's name in the config.
    kind
        The rail that the key is for.
    network
        The network's name in the config. Left out, the kind.
    out
        The file to create. Left out, NAME.key, or NAME.keystore.json. An existing file is never replaced.
    keystore
        Encrypt the key, as a Web3 keystore.
    password_env
        The variable that holds the keystore's password. If it is not set, the password is asked for.
    show_key
        Also print the key itself, on stderr.
    """
    import orjson
    import tomli_w

    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,31}", name):
        raise Refusal.mismatch("NAME", "1 to 32 of A-Z a-z 0-9 . _ -, starting with a letter or digit", repr(name))
    path = (out or Path(f"{name}.keystore.json" if keystore else f"{name}.key")).absolute()
    secret, address = _new_key(kind)
    settings = {"network": network or kind, "address": address}
    if keystore:
        from eth_account import Account

        _create(path, orjson.dumps(Account.encrypt(secret, _password(password_env))).decode())
        settings |= {"keystore": str(path), "password_env": password_env}
    else:
        _create(path, secret.hex())
        settings["key_file"] = str(path)
    print(tomli_w.dumps({"wallets": {name: settings}}), end="")
    print(f"Saved the key in {path}. Back it up before you fund {address}.", file=sys.stderr)
    if show_key:
        print(secret.hex(), file=sys.stderr)


def _new_key(kind: str) -> tuple[bytes, str]:
    from vettai.chains.evm.transaction import EvmKey
    from vettai.chains.nimiq.rail import NimiqKey

    secret = secrets.token_bytes(32)
    return secret, EvmKey(secret).address if kind == "evm" else NimiqKey(secret).address


def _password(variable: str) -> str:
    password = os.environ.get(variable)
    if password is None and sys.stdin.isatty():
        password = getpass("Password for the keystore: ")
        if password != getpass("Once more: "):
            raise Refusal("the two passwords differ")
    if not password:
        raise Refusal.mismatch("--password-env", "a variable that holds the keystore's password", "nothing")
    return password


def _create(path: Path, text: str) -> None:
    """Write a new file that only its owner can read. It is on the disk before its address is shown."""
    try:
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            print(text, file=file, flush=True)
            os.fsync(file.fileno())
    except OSError as error:
        raise Refusal(f"{path}: cannot create it, and never replace it: {error.strerror}") from None
