"""PostgreSQL, the only memory. This package is the one place where Trio meets asyncio."""

from vettai.db.bridge import Database, DatabaseUnavailable, open_database
from vettai.db.shared import SharedCommit
from vettai.db.transaction import Row, Tx, columns

__all__ = ["Database", "DatabaseUnavailable", "Row", "SharedCommit", "Tx", "columns", "open_database"]
