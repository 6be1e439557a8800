"""`vettai keys`."""

import re
from typing import Literal

from cyclopts import App

from vettai.cli.common import DEFAULT_CONFIG, ConfigPath, with_database
from vettai.errors import Refusal

keys = App(name="keys", help="Create, list and revoke API keys.")


def register(app: App) -> None:
    app.command(keys)


@keys.command
def create(name: str, *, scope: Literal["read", "write", "admin"], config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Print a new API key. It is shown only this once.

    Parameters
    ----------
    name
        Who uses the key.
    scope
        `read`; `write` also creates; `admin` also approves, refunds, pauses and corrects.
    """
    from vettai.api.keys import create_key

    if not (re.fullmatch(r".{1,64}", name) and name.isprintable()):
        raise Refusal.mismatch("NAME", "1 to 64 printable characters", repr(name))
    print(with_database(config, lambda db, _: db.write(create_key, name, scope)))


@keys.command(name="list")
def show(*, config: ConfigPath = DEFAULT_CONFIG) -> None:
    """List the keys' names and scopes."""
    from vettai.db.api_keys import list_keys

    for key in with_database(config, lambda db, _: db.read(list_keys)):
        state = f"revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else "in use"
        print(f"{key.name}\t{key.scope}\tcreated {key.created_at:%Y-%m-%d}\t{state}")


@keys.command
def revoke(name: str, *, config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Revoke a key, at once and in every process."""
    from vettai.api.keys import revoke_key

    with_database(config, lambda db, _: revoke_key(db, name))
