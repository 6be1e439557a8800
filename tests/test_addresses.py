import json
from contextlib import suppress
from pathlib import Path

import pytest
from eth_utils import is_checksum_address, to_checksum_address
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from vettai.chains.evm.addresses import evm_address
from vettai.chains.families import FAMILIES
from vettai.chains.nimiq.addresses import nimiq_address, nimiq_address_bytes
from vettai.errors import Invalid

CASES = json.loads((Path(__file__).parent / "chains/nimiq_vectors.json").read_text())["cases"]
NIMIQ = CASES[0]["sender"]

seeded = settings(derandomize=True, deadline=None)
accounts = st.binary(min_size=20, max_size=20).filter(any)


def parse_address(kind, text):
    return FAMILIES[kind].parse_address(text)


def accepted(kind, text):
    with suppress(Invalid):
        return parse_address(kind, text)
    return None


@seeded
@given(accounts)
def test_every_spelling_of_an_evm_address_becomes_its_eip_55_form(raw):
    expected = to_checksum_address(raw)
    assert evm_address(raw) == expected
    for text in (expected, "0x" + raw.hex(), "0x" + raw.hex().upper()):
        assert parse_address("evm", text) == expected


@seeded
@given(accounts, st.integers(2, 41))
def test_mixed_case_must_match_the_checksum(raw, index):
    good = evm_address(raw)
    text = good[:index] + good[index].swapcase() + good[index + 1 :]
    assume(text[2:] not in (raw.hex(), raw.hex().upper()))
    assert bool(accepted("evm", text)) == is_checksum_address(text)


def test_nimiq_addresses_equal_those_of_the_reference_library():
    for case in CASES:
        for role in ("sender", "recipient"):
            raw = bytes.fromhex(case[f"{role}_hex"])
            assert (nimiq_address(raw), nimiq_address_bytes(case[role])) == (case[role], raw)


@seeded
@given(accounts)
def test_every_spacing_of_a_nimiq_address_becomes_one_spelling(raw):
    address = nimiq_address(raw)
    compact = address.replace(" ", "")
    assert nimiq_address_bytes(compact) == raw
    for text in (address, compact, " ".join(compact), f" {address}\n"):
        assert parse_address("nimiq", text) == address


@seeded
@given(accounts, st.integers(2, 35), st.sampled_from("0123456789"))
def test_a_mistyped_digit_in_a_nimiq_address_is_caught(raw, index, digit):
    compact = nimiq_address(raw).replace(" ", "")
    if compact[index].isdigit() and compact[index] != digit:
        assert not accepted("nimiq", compact[:index] + digit + compact[index + 1 :])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("evm", evm_address(bytes(20))),
        ("evm", "ab" * 20),
        ("evm", "0x" + "ab" * 20 + "\n"),
        ("evm", NIMIQ),
        ("nimiq", nimiq_address(bytes(20))),
        ("nimiq", NIMIQ.lower()),
        ("nimiq", NIMIQ[:-1]),
        ("nimiq", "0x" + "ab" * 20),
    ],
)
def test_what_nobody_can_own_is_refused(kind, text):
    with pytest.raises(Invalid) as caught:
        parse_address(kind, text)
    assert caught.value.code == "invalid_address"


@seeded
@given(st.sampled_from(["evm", "nimiq"]), st.sampled_from(["", "0x", "NQ"]), st.text())
def test_arbitrary_text_is_refused_and_crashes_nothing(kind, prefix, text):
    assert not accepted(kind, prefix + text)
