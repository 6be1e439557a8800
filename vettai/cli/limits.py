"""`vettai limits`: the limits that the database holds."""

import getpass

from cyclopts import App

from vettai.cli.common import DEFAULT_CONFIG, ConfigPath, Reason, with_database
from vettai.errors import Refusal


def register(app: App) -> None:
    limits = App(name="limits", help="Change the stored limits, which no process can lift by its own config.")
    limits.command(apply)
    app.command(limits)


def apply(*, config: ConfigPath = DEFAULT_CONFIG, reason: Reason) -> None:
    """Make the config's limits the stored ones, laxer ones too. Payouts that await approval still need it."""
    from supervisors.boot import apply_config_limits
    from vettai.db.audit import Authority

    if not reason.strip():
        raise Refusal.mismatch("--reason", "why the limits change, for the audit log", "nothing")
    by = Authority(getpass.getuser(), reason)
    changes = with_database(config, lambda db, settings: db.write(apply_config_limits, settings, by))
    for each in changes:
        print(f"{each.limit.setting}: {each.old} -> {each.new}")
    print("Every process now follows these limits." if changes else "The stored limits are the config's.")
