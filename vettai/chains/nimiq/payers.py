"""Who is behind a payment that came from a contract, as Nimiq Pay's all do.

Money that is sent back to a contract is refused while it lives, and lost once it is pruned. Its owner is named only by
the transaction's proof, whose keys the chain has checked against the contract's own record.
"""

from typing import NamedTuple

from vettai.chains.nimiq.wire import address_of

BASIC, VESTING, HTLC = 0, 1, 2
"""Types of account. Every type but the first is a contract."""

# A zero byte, an Ed25519 public key, an empty Merkle path and the signature.
_PLAIN_SIZE = 98
# By the first byte of an HTLC's proof, how many signatures follow, of which the last is its creator's: two in an early
# resolve and one after a timeout. A redemption, which is 0, is signed by the contract's recipient alone.
_HTLC_SIGNATURES = {b"\x01": 2, b"\x02": 1}


class Payer(NamedTuple):
    sender: str | None
    """The address that paid, or the owner of the contract that did. None where the owner cannot be read."""
    contract: str | None


def payer_of(address: str, account_type: int, proof: bytes) -> Payer:
    """A stranger writes the proof, so any bytes give an answer."""
    if account_type == BASIC:
        return Payer(address, None)
    if account_type == VESTING:
        return Payer(_last_signer(proof, 1), address)
    if account_type == HTLC and proof[:1] in _HTLC_SIGNATURES:
        return Payer(_last_signer(proof[1:], _HTLC_SIGNATURES[proof[:1]]), address)
    return Payer(None, address)


def _last_signer(proofs: bytes, count: int) -> str | None:
    """The address that made the last of `count` plain signature proofs, or None if the bytes are anything else.

    All of them must be plain. Multisig and WebAuthn proofs have free fields, which could end in anybody's key.
    """
    starts = range(0, len(proofs), _PLAIN_SIZE)
    if len(proofs) != count * _PLAIN_SIZE or any(proofs[start] or proofs[start + 33] for start in starts):
        return None
    return address_of(proofs[-_PLAIN_SIZE:][1:33])
