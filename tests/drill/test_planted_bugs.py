"""The drill can fail. Each bug gets a small drill with the faults that bring it out."""

import pytest

from vettai.sandbox.drill.plan import Moment, Plan
from vettai.sandbox.drill.run import run_drill

QUIET = {"seed": 1, "kills": 0, "process_kills": 0, "freezes": 0, "payouts": 120, "faults": [], "features": ["payouts"]}
ON_NIMIQ = {"assets": ["NIM"]}

BUGS = {
    "broadcast_before_commit": ("sent_unwritten", {"assets": ["GOLD"], "kills": 12, "moments": [Moment.BROADCAST]}),
    "timeout_read_as_unknown": ("paid_twice", ON_NIMIQ | {"faults": ["lost messages"], "seconds_min": 6}),
    "rebuild_after_15_minutes": ("paid_twice", ON_NIMIQ | {"faults": ["nimiq congestion"]}),
    "no_fencing": ("paid_twice", ON_NIMIQ | {"freezes": 1, "moments": [Moment.CLAIMED]}),
    "paid_before_final": ("paid_without_transfer", {"assets": ["GOLD"], "faults": ["evm reorg"]}),
    "reserve_freed_on_review": ("reserves", {"features": ["withdrawals"], "faults": ["evm missing receipts"]}),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_drill_catches(bug, tmp_path):
    promise, focus = BUGS[bug]
    plan = Plan(**QUIET | {"seconds_min": 4, "patience_seconds": 3} | focus, plant=f"tests.drill.bugs:{bug}")
    result = run_drill(plan, tmp_path)
    assert not result["passed"]
    assert promise in result["violations"], result
