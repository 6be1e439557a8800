"""Settings of rewards."""

from vettai.settings.catalog import Catalog


class RewardsConfig(Catalog):
    pass
