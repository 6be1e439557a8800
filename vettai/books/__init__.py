"""Checking the books, correcting them, and handing them to an accountant."""

SCAN_SECONDS_MAX = 300
"""The time allowed to a transaction that reads the whole journal."""
