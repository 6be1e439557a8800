"""Every advisory lock, as the SQL expression that takes it until the end of the transaction.

The numbers never change, so that processes of two versions wait for each other.
"""

BOOT_LOCK = "pg_advisory_xact_lock(8789, 1)"
"""Processes that start together migrate and register their config one at a time."""

EVENT_FEED_LOCK = "pg_advisory_xact_lock(8789, 2)"
"""Held from the numbering of a transaction's events until its commit, and always the last lock taken.

So ids become visible in order, and a reader's cursor never passes an event that commits late.
"""

MOVES_LOCK = "pg_advisory_xact_lock(8789, hashtext('moves'))"
"""For credits, debits and transfers, so that an id which is not found is not being booked by another process."""

WITHDRAWALS_LOCK = "pg_advisory_xact_lock(8789, hashtext('withdrawals'))"
"""For taking withdrawals. Daily limits span assets and a bridge's capacity spans users, so no row lock covers them."""

GAS_LOCK = "pg_advisory_xact_lock(8789, hashtext('gas:' || $1))"
"""For deciding the top-ups of the chain `$1`."""

ALLOWANCE_LOCK = "pg_advisory_xact_lock(8790, key)"
"""For admitting payouts of one asset. `key` is a column that holds the `hashtext` of its chain and token."""

LADDER_LOCK = "pg_advisory_xact_lock(8791, 1)"
"""For posting points and paying a week, so that no points join a week as it is paid, and `seq` is their order."""

RECEIPTS_LOCK = "pg_advisory_xact_lock(8791, 2)"
"""For deciding whose payments are, so that no order or user appears unseen between that and the commit."""

OWNERS_LOCK = "pg_advisory_xact_lock_shared(8791, 2)"
"""The same lock, shared, for adding orders and users and then looking for the payments that came before them."""
