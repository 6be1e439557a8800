"""The books: an append-only double-entry journal, and the balances that follow from it."""
