"""The way into the queue. A payout that is new, held or failed is queued only by passing the gates here."""

from collections.abc import Sequence

from vettai.config import Config
from vettai.db import Tx
from vettai.payouts import rows, store, transitions
from vettai.payouts.admission import allowances
from vettai.payouts.admission.gates import APPROVAL_GATE, Usage, awaits_approval, pass_gates
from vettai.payouts.model import Change, Payout

__all__ = ["APPROVAL_GATE", "admit", "awaits_approval", "release_held"]

RELEASE_CHUNK = 2000


async def admit(tx: Tx, config: Config, payouts: Sequence[Payout]) -> list[Payout]:
    """Run held or failed payouts through the gates in order, and return them as saved: queued or held.

    One that needs review stays as it is. Raises `Stale` if any has changed since it was read.
    """
    usage = await allowances.lock_usage(tx, config, payouts)
    changes = [Change(payout, _gate(config, usage, payout)) for payout in payouts]
    await _save(tx, config, usage, changes)
    return [new._replace(version=new.version + 1) for _, new in changes]


async def release_held(tx: Tx, config: Config, after_seq: int) -> int | None:
    """Queue those of the next held payouts that now fit. Returns where to go on from, or None at the end."""
    # Waiting for a locked row, not skipping it, keeps two processes' passes in one order: oldest first.
    clause = "WHERE status = 'held' AND NOT needs_review AND seq > $1 ORDER BY seq LIMIT $2 FOR UPDATE"
    if not (held := await rows.select(tx, clause, after_seq, RELEASE_CHUNK)):
        return None
    usage = await allowances.lock_usage(tx, config, held)
    await _save(tx, config, usage, [Change(old, new) for old in held if (new := _gate(config, usage, old)) != old])
    return held[-1].seq


def _gate(config: Config, usage: Usage, payout: Payout) -> Payout:
    if payout.needs_review:
        return payout
    return transitions.gated(payout, pass_gates(config, usage, payout, payout.overrides))


async def _save(tx: Tx, config: Config, usage: Usage, changes: Sequence[Change]) -> None:
    await store.change(tx, changes)
    await allowances.record(tx, config, usage.day, [new for _, new in changes])
