"""Where a process that serves no API answers health checks and scrapes."""

from vettai.settings.catalog import Catalog
from vettai.settings.service import HttpSettings


class MonitoringConfig(Catalog):
    monitoring: HttpSettings | None = None
    """Health and metrics for `--role treasury`. The other roles serve them beside the API."""
