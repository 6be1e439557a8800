"""Settings of gas."""

from vettai.settings.catalog import Catalog


class GasConfig(Catalog):
    pass
