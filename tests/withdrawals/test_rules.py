import tomllib
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vettai.config import parse_config
from vettai.errors import Refusal
from vettai.withdrawals.model import amount_range, still_pending

EXAMPLE = Path(__file__).parents[2] / "examples" / "derive.toml"
seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.integers(0, 18), st.integers(1, 10**24), st.integers(0, 10**20), st.integers(0, 10**24))
def test_the_dollar_limits_are_exact_to_the_base_unit_and_never_allow_zero(decimals, price, least_usd, most_usd):
    least, most = amount_range(decimals, price, (least_usd, most_usd))
    unit = Fraction(price, 10**decimals)
    assert most * unit <= most_usd < (most + 1) * unit
    assert least >= 1
    assert least * unit >= least_usd
    assert least == 1 or (least - 1) * unit < least_usd


@seeded
@given(st.lists(st.integers(1, 100), max_size=6), st.integers(0, 700))
def test_a_release_counts_for_the_oldest_and_for_no_more_than_left_the_vault(pendings, owed):
    left = still_pending(pendings, owed)
    assert sum(left) == min(owed, sum(pendings))
    assert all(0 <= rest <= pending for rest, pending in zip(left, pendings, strict=True))
    first_unpaid = next((index for index, rest in enumerate(left) if rest), len(left))
    assert left[first_unpaid + 1 :] == pendings[first_unpaid + 1 :]


def test_the_example_has_derives_eleven_routes_each_in_the_scale_of_its_source_token():
    routes = parse_config(tomllib.loads(EXAMPLE.read_text()), EXAMPLE.parent).routes
    assert len(routes) == len({route.bridged.bridge.connector for route in routes.values()}) == 11
    assert {(route.asset, route.decimals) for route in routes.values()} == {("USDC", 6), ("WETH", 18), ("WBTC", 8)}


@pytest.mark.parametrize(
    ("key", "spoil"),
    [
        ("prices.WBTC", lambda c: c["prices"].pop("WBTC")),
        ("prices.USDC", lambda c: c["prices"]["USDC"].update(network="base")),
        ("prices.USDC.usd", lambda c: c["prices"]["USDC"].update(usd="0")),
        ("withdrawals.max_usd", lambda c: c["withdrawals"].update(max_usd="0.5")),
        ("withdrawals.routes.0.bridge", lambda c: c["withdrawals"]["routes"][0].pop("bridge")),
        ("withdrawals.routes.0.bridge", lambda c: c["withdrawals"]["routes"][0].update(network="derive")),
        ("withdrawals.routes.0.network", lambda c: c["withdrawals"]["routes"][0].update(network="mars")),
        ("withdrawals.routes.11", lambda c: c["withdrawals"]["routes"].append(c["withdrawals"]["routes"][0])),
        ("wallets.treasury.account", lambda c: c["wallets"]["treasury"].pop("account")),
    ],
)
def test_a_route_that_could_not_work_refuses_to_start_and_names_its_key(key, spoil):
    document = tomllib.loads(EXAMPLE.read_text())
    spoil(document)
    with pytest.raises(Refusal, match=f"^{key}: expected"):
        parse_config(document, EXAMPLE.parent)
