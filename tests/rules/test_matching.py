import pytest

from tests.rules.samples import ANN, BOB, HASH, payout
from vettai.payouts.matching import MatchKind, match_transfers
from vettai.wallets.foreign import StoredTransfer

TRANSFER = StoredTransfer("hot", HASH, 1, 7, "USDC", ANN, payout().amount, payout_id=None, cleared=False)


@pytest.mark.parametrize(
    ("transfer", "owed", "kind"),
    [
        ({}, {}, MatchKind.LOOKALIKE),
        ({"asset": None}, {}, MatchKind.LOOKALIKE),
        ({"payout_id": "p"}, {}, MatchKind.PROVEN),
        ({"payout_id": "p", "amount": 1}, {}, MatchKind.LOOKALIKE),
        ({"payout_id": "p~~2"}, {}, MatchKind.LOOKALIKE),
        ({"amount": 1}, {"reserve": "own"}, MatchKind.BALANCE_SPENT),
        ({"amount": 1, "cleared": True}, {"reserve": "own"}, None),
        ({"payout_id": "other"}, {}, None),
        ({"amount": 1}, {}, None),
        ({"asset": "ETH"}, {"reserve": "own"}, None),
        ({"recipient": BOB}, {}, None),
        ({}, {"overrides": [f"foreign:{HASH}:1"]}, None),
        ({}, {"overrides": [f"foreign:{HASH}:2"]}, MatchKind.LOOKALIKE),
    ],
)
def test_only_a_memo_proves_that_a_foreign_transfer_paid_a_payout(transfer, owed, kind):
    matches = match_transfers([payout(**owed)], [TRANSFER._replace(**transfer)])
    assert [match.kind for match in matches] == ([kind] if kind else [])


def test_each_transfer_accounts_for_one_payout_oldest_first():
    matches = match_transfers([payout("p"), payout("q"), payout("r")], [TRANSFER, TRANSFER._replace(position=2)])
    assert [(match.payout.id, match.transfer.position) for match in matches] == [("p", 1), ("q", 2)]
