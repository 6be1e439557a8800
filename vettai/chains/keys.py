"""Loads a treasury key. Only the signer calls `load_key`, and no error here quotes what was read."""

import os
import re
from contextlib import suppress
from importlib import resources
from pathlib import Path

from vettai.chains.evm.transaction import EvmKey
from vettai.chains.nimiq.rail import NimiqKey
from vettai.chains.rail import Key
from vettai.errors import Refusal
from vettai.settings.chains import Wallet

_HEX_KEY = re.compile(r"(?:0[xX])?([0-9a-fA-F]{64})")
_DEVELOPMENT_CHAIN = "evm:31337"


def key_source(wallet: Wallet) -> str:
    """The config key that says where the wallet's key is."""
    source = next(name for name in ("key_env", "key_file", "keystore") if getattr(wallet.settings, name))
    return f"wallets.{wallet.name}.{source}"


def can_see_key(wallet: Wallet) -> bool:
    """Whether this process could read the key, found out without reading it."""
    settings = wallet.settings
    path = settings.key_file or settings.keystore
    return os.access(path, os.R_OK) if path else bool(os.environ.get(str(settings.key_env)))


def load_key(wallet: Wallet) -> Key:
    secret = _read_secret(wallet)
    if _is_public(secret) and wallet.network.identity != _DEVELOPMENT_CHAIN:
        found = "a publicly known development key, which only chain id 31337 may use"
        raise Refusal.mismatch(key_source(wallet), "a secret key", found)
    try:
        key: Key = EvmKey(secret) if wallet.network.kind == "evm" else NimiqKey(secret)
    except ValueError:
        raise Refusal.mismatch(key_source(wallet), "a valid key", "a number out of range") from None
    if key.address != wallet.address:
        found = f"a key that derives {key.address}"
        raise Refusal.mismatch(f"wallets.{wallet.name}.address", f"the key of {wallet.address}", found)
    return key


def _read_secret(wallet: Wallet) -> bytes:
    settings, source = wallet.settings, key_source(wallet)
    if settings.keystore:
        return _decrypt(_read_file(settings.keystore, source), wallet)
    text = _read_file(settings.key_file, source) if settings.key_file else os.environ.get(str(settings.key_env), "")
    if match := _HEX_KEY.fullmatch(text.strip()):
        return bytes.fromhex(match[1])
    expected = f"a key of 64 hexadecimal digits in {settings.key_file or settings.key_env}"
    raise Refusal.mismatch(source, expected, "something else" if text.strip() else "nothing")


def _read_file(path: Path, source: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Refusal.mismatch(source, "a readable file", f"one that is not: {error.strerror}") from None


def _decrypt(keystore: str, wallet: Wallet) -> bytes:
    from eth_account import Account  # Slow to import, and needed for nothing else.

    variable = wallet.settings.password_env
    if not variable or variable not in os.environ:
        expected = "a variable that holds the keystore's password"
        raise Refusal.mismatch(f"wallets.{wallet.name}.password_env", expected, "nothing")
    with suppress(ValueError, KeyError, TypeError, NotImplementedError):
        return bytes(Account.decrypt(keystore, os.environ[variable]))
    expected = f"a Web3 keystore that the password in {variable} opens"
    raise Refusal.mismatch(key_source(wallet), expected, "a wrong password or another kind of file")


def _is_public(secret: bytes) -> bool:
    known = resources.files("vettai.chains").joinpath("development_keys.txt").read_text().split()
    with suppress(ValueError):
        return EvmKey(secret).address in known
    return False
