"""The names of ledger accounts.

A balance is credits less debits. Accounts that say whose the money is are positive. `wallet:` accounts,
which say where it is, are negative by what the chain holds. Together they sum to zero for each asset.
"""

HOUSE = "house"
"""The operator's own money."""

UNEXPLAINED = "unexplained"
"""Money that left a wallet for no reason that we know. Anything but zero here needs a person."""


def user_account(user: str) -> str:
    return f"user:{user}"
