import json
from dataclasses import replace
from pathlib import Path

import pytest
from nacl.signing import SigningKey

from vettai.chains.nimiq.wire import SUPPLY_LUNA, Transfer, address_of, signed_size
from vettai.sandbox.nimiq.network import sign

CASES = json.loads(Path(__file__).with_name("nimiq_vectors.json").read_text())["cases"]
KEY = SigningKey(bytes(range(32)))
TRANSFER = Transfer("NQ60 XHKQ RHRD ADVA 8S93 QLU4 KRES UHG7 9514", 5, 0, 100, 5, b"payout")


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_bytes_and_hashes_equal_those_of_the_reference_library(case):
    key = SigningKey(bytes.fromhex(case["private_key_hex"]))
    memo = bytes.fromhex(case["memo_hex"])
    transfer = Transfer(
        case["recipient"], case["value"], case["fee"], case["validity_start_height"], case["network_id"], memo
    )
    tx_hash, raw = sign(key, transfer)
    assert (tx_hash, raw.hex()) == (case["hash"], case["raw_hex"])
    assert signed_size(memo) == len(raw)
    assert address_of(bytes.fromhex(case["public_key_hex"])) == case["sender"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"memo": bytes(65)}, "memo"),
        ({"value": 0}, "at least 1"),
        ({"fee": -1}, "negative"),
        ({"value": SUPPLY_LUNA, "fee": 1}, "supply"),
        ({"validity_start": -1}, "height"),
        ({"validity_start": 2**32}, "height"),
        ({"network_id": 42}, "network"),
        ({"recipient": address_of(bytes(KEY.verify_key))}, "differ"),
        ({"recipient": TRANSFER.recipient.replace("9514", "9541")}, "not a Nimiq address"),
        ({"recipient": ""}, "not a Nimiq address"),
    ],
)
def test_nothing_is_signed_that_no_block_could_hold(change, reason):
    with pytest.raises(ValueError, match=reason):
        sign(KEY, replace(TRANSFER, **change))


def test_spaces_in_the_recipient_change_nothing():
    assert sign(KEY, replace(TRANSFER, recipient=TRANSFER.recipient.replace(" ", ""))) == sign(KEY, TRANSFER)
