"""Settings of games."""

from vettai.settings.catalog import Catalog


class GamesConfig(Catalog):
    pass
