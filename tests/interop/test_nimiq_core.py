import json
import random
import subprocess
from pathlib import Path

from tests.interop.programs import npm_package, program
from vettai.chains.nimiq.addresses import nimiq_address
from vettai.chains.nimiq.wire import NETWORK_IDS, SUPPLY_LUNA, Transfer, address_of, signed_size
from vettai.signing.local import local_key


def random_transfer(rng, memo_size):
    # Every magnitude is as likely as any other, so each byte of a number gets to be the first.
    value, fee = (min(rng.getrandbits(rng.randint(0, 51)), SUPPLY_LUNA // 2) for _ in range(2))
    start, network = rng.getrandbits(rng.randint(1, 32)), rng.choice(list(NETWORK_IDS.values()))
    return Transfer(nimiq_address(rng.randbytes(20)), value or 1, fee, start, network, rng.randbytes(memo_size))


def signed_by_nimiq_core(cases):
    questions = [
        {"secret": secret.hex(), "recipient": transfer.recipient, "memo": transfer.memo.hex()}
        | {"value": transfer.value, "fee": transfer.fee, "start": transfer.validity_start}
        | {"network": transfer.network_id}
        for secret, transfer in cases
    ]
    command = [program("node", "nodejs"), Path(__file__).with_name("nimiq_sign.cjs")]
    environment = {"NODE_PATH": str(npm_package("@nimiq/core", "2.21.0") / "node_modules")}
    done = subprocess.run(command, input=json.dumps(questions), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def test_addresses_hashes_and_bytes_are_those_of_nimiqs_own_library():
    rng = random.Random(24)
    cases = [(rng.randbytes(32), random_transfer(rng, memo_size)) for memo_size in range(65) for _ in range(10)]
    for (secret, transfer), theirs in zip(cases, signed_by_nimiq_core(cases), strict=True):
        key = local_key("ed25519", secret)
        [signature] = await key.sign([transfer.message(key.public_key)])
        signed = transfer.signed(key.public_key, signature)
        assert [address_of(key.public_key), signed.hash, signed.raw.hex()] == theirs, transfer
        assert len(signed.raw) == signed_size(transfer.memo)
