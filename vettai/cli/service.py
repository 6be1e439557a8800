"""`vettai run`."""

from typing import Literal

from cyclopts import App

from vettai.cli.common import DEFAULT_CONFIG, ConfigPath, database_url


def register(app: App) -> None:
    app.command(run)


def run(*, config: ConfigPath = DEFAULT_CONFIG, role: Literal["all", "api", "treasury"] = "all") -> None:
    """Migrate the database, then run the service until SIGTERM or SIGINT.

    Parameters
    ----------
    role
        `api` serves HTTP and must not see a key. `treasury` signs and watches, and serves no API.
    """
    import trio

    from supervisors.service import run_until_signal
    from vettai.config import load_config
    from vettai.logs import configure_logs

    settings = load_config(config)
    configure_logs(settings.log.level)
    with database_url(settings, config) as url:
        trio.run(run_until_signal, settings, url, role)
