"""What is stored of a wallet: its lease, its cursor, its pause and quarantine, and what its key sent without us.

`custody` makes payouts, and so stands above `vettai.payouts`. The other modules stand below it.
"""
