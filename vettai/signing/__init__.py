"""What the rest of the service knows of a key: it has a public half, and it signs bytes.

A key knows nothing of transactions. A chain family says which bytes to sign, and puts the signature in its place.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from vettai.errors import Unavailable

Curve = Literal["secp256k1", "ed25519"]


class KeyUnavailable(Unavailable):
    """The key cannot sign just now. This is an outage: the signer waits, and it counts against no payout."""

    def __init__(self, detail: str) -> None:
        super().__init__("key_unavailable", detail)


class Key(Protocol):
    @property
    def public_key(self) -> bytes:
        """The 64 bytes of x and y on secp256k1, or the 32 bytes of an Ed25519 key."""

    async def sign(self, messages: Sequence[bytes]) -> list[bytes]:
        """Return one signature for each message, in order, or raise `KeyUnavailable`.

        On secp256k1 a message is a 32-byte digest, and a signature is r, a low s and the recovery id.
        On Ed25519 a message is signed whole.
        """
