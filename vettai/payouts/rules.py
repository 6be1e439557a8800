"""How a payout moves. Pure rules: each takes a payout and gives the one that it becomes."""

from vettai.chains.rail import Facts, Fate, Outcome, Verdict
from vettai.payouts.model import Payout

REJECTIONS_MAX = 2
DEAD_SLOTS_MAX = 3


def signed(payout: Payout, slot: int, tx_hash: str, facts: Facts | None) -> Payout:
    return payout._replace(status="sending", slot=slot, tx_hash=tx_hash, facts=facts, reason=None)


def rejected(payout: Payout, reason: str) -> Payout:
    """It cannot be prepared, for a reason of its own. It gets one more try."""
    rejections = payout.rejections + 1
    status = "failed" if rejections >= REJECTIONS_MAX else payout.status
    return payout._replace(status=status, rejections=rejections, reason=f"simulation failed: {reason}")


def settled(payout: Payout, fate: Fate, verdict: Verdict, fee: int) -> Payout:
    """Its slot has ended, and `fee` is its share of what that cost."""
    outcome = verdict.outcome
    ended = payout._replace(
        status="paid" if outcome is Outcome.PAID else payout.status,
        reason=verdict.reason,
        needs_review=outcome is Outcome.DOUBTFUL,
        tx_hash=fate.tx_hash,
        block=fate.block,
        fee=payout.fee + fee,
        facts=(payout.facts or {}) | verdict.facts if verdict.facts else payout.facts,
    )
    match outcome:
        case Outcome.PAID if payout.cancelling:
            return ended._replace(reason="it was mined before it could be cancelled")
        case Outcome.PAID | Outcome.DOUBTFUL:
            return ended
        case Outcome.FAILED:
            return ended._replace(status="failed")
        case Outcome.BATCH_FAILED:
            return requeued(ended)._replace(batch_limit=len(fate.verdicts) // 2)
        case Outcome.DISPLACED:
            return requeued(ended)
        case Outcome.USURPED:
            # It is compared with that transaction's transfers before it is signed or cancelled again.
            return requeued(ended._replace(cancelling=False))
        case Outcome.EXPIRED:
            again = requeued(ended)._replace(dead_slots=payout.dead_slots + 1)
            if again.status == "queued" and again.dead_slots >= DEAD_SLOTS_MAX:
                return again._replace(status="failed", reason=f"{again.dead_slots} transactions expired unmined")
            return again


def requeued(payout: Payout) -> Payout:
    """Free of a slot that can never pay it."""
    if payout.cancelling:
        return _without_slot(payout)._replace(status="cancelled", reason="it was cancelled before it was mined")
    return _without_slot(payout)._replace(status="queued")


def afresh(payout: Payout) -> Payout:
    """A failed payout, with nothing held against it, ready for the gates."""
    return _without_slot(payout)._replace(reason=None, cancelling=False, rejections=0, dead_slots=0)


def _without_slot(payout: Payout) -> Payout:
    return payout._replace(slot=None, tx_hash=None, block=None, facts=None)


def entry_kind(payout: Payout) -> str:
    return "payout" if payout.kind == "payout" else f"{payout.kind}_sent"


def expense_ref(payout_id: str, wallet: str, slot: int) -> str:
    return f"{payout_id}/{wallet}/{slot}"
