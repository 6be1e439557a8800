"""Settings of webhooks."""

from vettai.settings.catalog import Catalog


class WebhooksConfig(Catalog):
    pass
