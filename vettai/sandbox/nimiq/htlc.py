"""The transactions of an HTLC as Nimiq Pay uses one: the user creates it, and spends from it with a cosigner.

They are made here and never decoded. The contract's hash lock and its timeout are left out.
"""

import struct
from collections.abc import Callable
from dataclasses import replace

from nacl.signing import SigningKey

from vettai.chains.nimiq.addresses import nimiq_address, nimiq_address_bytes
from vettai.sandbox.nimiq.policy import ACCOUNT_TYPES
from vettai.sandbox.nimiq.transaction import Transaction, digest

_COSIGNER = SigningKey(digest(b"cosigner"))
_EARLY_RESOLVE = b"\x01"


def creation(owner: SigningKey, transfer: Transaction) -> Transaction:
    """Turn the owner's transfer into one that creates an HTLC, at an address that follows from it."""
    contract = nimiq_address(digest(bytes.fromhex(transfer.hash))[:20])
    draft = replace(transfer, recipient=contract, recipient_type="htlc")
    return _signed(draft, lambda content: _signature_proof(owner, content))


def spending(owner: SigningKey, contract: str, transfer: Transaction, proof: bytes | None) -> Transaction:
    """Turn the owner's transfer into an early resolve from their HTLC. `proof` replaces the real one, unchecked."""

    def prove(content: bytes) -> bytes:
        resolve = _EARLY_RESOLVE + _signature_proof(_COSIGNER, content) + _signature_proof(owner, content)
        return resolve if proof is None else proof

    return _signed(replace(transfer, sender=contract, sender_type="htlc"), prove)


def _signed(draft: Transaction, prove: Callable[[bytes], bytes]) -> Transaction:
    content = b"".join(
        [
            len(draft.memo).to_bytes(2) + draft.memo,
            nimiq_address_bytes(draft.sender) + bytes([ACCOUNT_TYPES.index(draft.sender_type)]),
            nimiq_address_bytes(draft.recipient) + bytes([ACCOUNT_TYPES.index(draft.recipient_type)]),
            struct.pack(">QQIB", draft.value, draft.fee, draft.validity_start, draft.network_id),
            bytes([draft.recipient_type != "basic", 0]),
        ]
    )
    proof = prove(content)
    return replace(draft, hash=digest(content).hex(), proof=proof, size=draft.size - len(draft.proof) + len(proof))


def _signature_proof(key: SigningKey, content: bytes) -> bytes:
    return b"\0%b\0%b" % (bytes(key.verify_key), key.sign(content).signature)
