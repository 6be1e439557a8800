"""Settings of withdrawals."""

from vettai.settings.catalog import Catalog


class WithdrawalsConfig(Catalog):
    pass
