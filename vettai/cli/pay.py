"""Commands of pay."""

from cyclopts import App


def register(app: App) -> None:
    pass
