"""Checking the books, correcting them, and handing them to an accountant."""

SCAN_SECONDS_MAX = 300
"""For a transaction that reads the whole journal."""
