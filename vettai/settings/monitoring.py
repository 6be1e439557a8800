"""Settings of monitoring."""

from vettai.settings.catalog import Catalog


class MonitoringConfig(Catalog):
    pass
