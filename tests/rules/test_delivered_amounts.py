from types import SimpleNamespace

import pytest

from tests.rules.samples import CONNECTOR, HASH, TOKEN, payout, wallet
from vettai.bridges.protocol import Arrival, PaidToken
from vettai.chains.evm.routes import Route
from vettai.chains.rpc import NodeUnavailable
from vettai.settings.withdrawals import WithdrawalRoute
from vettai.withdrawals.delivery import arrived
from vettai.withdrawals.model import Delivery, Withdrawal
from vettai.withdrawals.route_status import require_same_amount

FIVE = Withdrawal(payout(status="paid"), 8453, None, Delivery(watched=True))


@pytest.mark.parametrize(
    ("decimals", "unlocked", "pending", "expected"),
    [
        (6, 5_000_000, 0, (5_000_000, 0, False)),
        (2, 500, 0, (5_000_000, 0, False)),
        (2, 5_000_000, 0, (50_000_000_000, 0, True)),
        (18, 5 * 10**18 - 1, 1, (4_999_999, 1, False)),
        (18, 5 * 10**18 + 1, 0, (5_000_000, 0, True)),
        (18, 5_000_000, 0, (0, 0, True)),
    ],
)
def test_a_delivery_is_stored_in_the_assets_units_and_any_other_amount_is_an_anomaly(
    decimals, unlocked, pending, expected
):
    delivery = arrived(FIVE, Arrival(HASH, 1, 0, CONNECTOR, unlocked, pending), decimals)
    assert (delivery.delivered, delivery.pending, delivery.anomaly is not None) == expected


@pytest.mark.parametrize(
    ("decimals", "paid", "cause"),
    [(6, 999_000, "would pay 0.999 for 1 USDC"), (8, 10**6, "would pay 0.01 for"), (2, 100, "too few")],
)
async def test_a_route_that_could_pay_another_amount_is_closed(decimals, paid, cause):
    async def paid_token(node):
        return PaidToken(TOKEN, decimals)

    async def units_paid_for(source, units):
        return paid

    bridged = Route("base", 8453, SimpleNamespace(paid_token=paid_token, units_paid_for=units_paid_for))
    route = WithdrawalRoute("USDC", 6, wallet(), "base", 8453, paused=False, bridged=bridged)
    with pytest.raises(NodeUnavailable, match=cause):
        await require_same_amount({"base": None, "chain": None}, route)
