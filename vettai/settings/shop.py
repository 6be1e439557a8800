"""Settings of shop."""

from vettai.settings.catalog import Catalog


class ShopConfig(Catalog):
    pass
