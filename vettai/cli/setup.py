"""Commands of setup."""

from cyclopts import App


def register(app: App) -> None:
    pass
