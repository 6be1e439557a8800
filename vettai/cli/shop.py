"""Commands of shop."""

from cyclopts import App


def register(app: App) -> None:
    pass
