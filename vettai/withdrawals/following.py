"""The payout hook that emits events for withdrawals and conversions when their payout's status changes."""

from collections.abc import Sequence

from vettai.db import Tx
from vettai.payouts.model import Change
from vettai.withdrawals import conversions, store


async def announce_changes(tx: Tx, changes: Sequence[Change]) -> None:
    before = {each.old.seq: each.old for each in changes}
    # Signing is the commonest change, and leaves a withdrawal `requested`, so there is nothing to read or emit.
    if all(each.new.status == "sending" for each in changes):
        return
    withdrawals = await store.select(tx, "WHERE w.payout = ANY($1) ORDER BY w.payout", list(before))
    moved = [each for each in withdrawals if each.status != each._replace(payout=before[each.payout.seq]).status]
    for withdrawal in moved:
        store.announce(tx, withdrawal)
    if names := [each.conversion_id for each in moved if each.conversion_id]:
        await conversions.announce_open(tx, names)
