from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vettai.errors import Invalid
from vettai.money import UNITS_MAX, format_amount, parse_amount, split_evenly

seeded = settings(derandomize=True, deadline=None)
any_units = st.integers(1, UNITS_MAX)
any_decimals = st.integers(0, 36)
digits = st.text("0123456789", min_size=1, max_size=24)


def refusal(text, decimals):
    with pytest.raises(Invalid) as caught:
        parse_amount(text, decimals)
    return caught.value.code


@seeded
@given(any_units, any_decimals)
def test_an_amount_survives_being_written_and_read(units, decimals):
    assert parse_amount(format_amount(units, decimals), decimals) == units


@seeded
@given(st.integers(-UNITS_MAX, UNITS_MAX), any_decimals)
def test_formatting_is_exact_and_has_no_idle_zeros(units, decimals):
    text = format_amount(units, decimals)
    assert Fraction(text) * 10**decimals == units
    assert "." not in text or text[-1] not in "0."


@seeded
@given(digits, digits, any_decimals)
def test_an_amount_is_exact_or_refused_and_never_rounded(whole, fraction, decimals):
    text = f"{whole}.{fraction}"
    exact = Fraction(text) * 10**decimals
    if exact.denominator == 1:
        assert parse_amount(text, decimals, allow_zero=True) == exact
    else:
        assert refusal(text, decimals) == "too_precise"


@pytest.mark.parametrize(
    "text",
    ["", ".", "1.", ".5", "-1", "+1", "1e3", "1_000", "1,5", " 1", "1\n", "NaN", "\u0663", "9" * 5_000],
)
def test_only_plain_decimals_are_amounts(text):
    assert refusal(text, 5) == "invalid_amount"


def test_an_amount_is_above_zero_and_fits_a_chain():
    assert refusal("0.000", 5) == refusal(str(UNITS_MAX + 1), 0) == "invalid_amount"
    assert parse_amount(str(UNITS_MAX), 0) == UNITS_MAX


@seeded
@given(st.integers(0, UNITS_MAX), st.integers(1, 200))
def test_a_split_loses_nothing_and_only_the_first_share_has_dust(units, parts):
    shares = split_evenly(units, parts)
    assert (sum(shares), len(shares)) == (units, parts)
    assert all(share == units // parts for share in shares[1:])
