"""Commands of operate."""

from cyclopts import App


def register(app: App) -> None:
    pass
