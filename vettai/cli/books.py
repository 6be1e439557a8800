"""Commands of books."""

from cyclopts import App


def register(app: App) -> None:
    pass
