"""Settings of books."""

from vettai.settings.catalog import Catalog


class BooksConfig(Catalog):
    pass
