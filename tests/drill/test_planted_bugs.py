"""The drill can fail. Each bug gets a small drill with the faults that bring it out."""

import pytest

from vettai.sandbox.drill.plan import Moment, Plan
from vettai.sandbox.drill.run import run_drill

QUIET = {"kills": 0, "process_kills": 0, "freezes": 0, "payouts": 120, "faults": [], "features": ["payouts"]}
BRIEF = {"seconds_min": 4, "patience_seconds": 1.5}
ON_NIMIQ = {"assets": ["NIM"]}

BUGS = {
    "broadcast_before_commit": ("sent_unwritten", {"assets": ["GOLD"], "kills": 12, "moments": [Moment.BROADCAST]}),
    "timeout_read_as_unknown": ("paid_twice", ON_NIMIQ | {"faults": ["outage", "nimiq congestion"]}),
    "rebuild_after_15_minutes": ("paid_twice", ON_NIMIQ | {"faults": ["nimiq congestion"]}),
    "no_fencing": ("paid_twice", ON_NIMIQ | {"freezes": 1, "moments": [Moment.CLAIMED], "seconds_min": 2}),
    "paid_before_final": ("paid_without_transfer", {"assets": ["GOLD"], "faults": ["evm reorg"]}),
    "reserve_freed_on_review": ("reserves", {"features": ["withdrawals"], "faults": ["evm missing receipts"]}),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_drill_catches(bug, tmp_path):
    promise, focus = BUGS[bug]
    # A seed fixes the faults but not what each one meets, so a drill of a few seconds can miss.
    for seed in range(1, 9):
        (directory := tmp_path / str(seed)).mkdir()
        result = run_drill(Plan(seed, **QUIET | BRIEF | focus, plant=f"tests.drill.bugs:{bug}"), directory)
        if promise in result["violations"]:
            break
    assert promise in result["violations"], result
    assert not result["passed"]
