"""The events of withdrawals and conversions whose status has changed because their payout's has."""

from collections.abc import Sequence

from vettai.db import Tx
from vettai.payouts.model import Change
from vettai.withdrawals import conversions, store


async def announce_changes(tx: Tx, changes: Sequence[Change]) -> None:
    before = {old.seq: old for old, _ in changes}
    # Signing is the commonest change, and a withdrawal is `requested` on both sides of it.
    if all(new.status == "sending" for _, new in changes):
        return
    withdrawals = await store.select(tx, "WHERE w.payout = ANY($1) ORDER BY w.payout", list(before))
    moved = [each for each in withdrawals if each.status != each._replace(payout=before[each.payout.seq]).status]
    for withdrawal in moved:
        store.announce(tx, withdrawal)
    if names := [each.conversion_id for each in moved if each.conversion_id]:
        await conversions.announce_open(tx, names)
