"""Commands of drill."""

from cyclopts import App


def register(app: App) -> None:
    pass
