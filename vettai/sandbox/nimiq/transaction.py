"""Reads signed transfers. It borrows nothing from the encoder in `wire`, so each checks the other."""

from dataclasses import dataclass
from hashlib import blake2b

from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from vettai.chains.nimiq.addresses import nimiq_address, nimiq_address_bytes
from vettai.sandbox.nimiq.policy import BLOCKS_PER_BATCH, VALIDITY_WINDOW_BLOCKS


class Undecodable(Exception):
    """The bytes are not a transfer between basic accounts."""


@dataclass(frozen=True, slots=True)
class Transaction:
    hash: str
    sender: str
    recipient: str
    value: int
    fee: int
    validity_start: int
    network_id: int
    memo: bytes
    proof: bytes
    size: int
    signed_by_sender: bool
    sender_type: str = "basic"
    recipient_type: str = "basic"
    """Any other type makes this the transaction that creates the contract."""

    @property
    def cost(self) -> int:
        return self.value + self.fee

    @property
    def fee_per_byte(self) -> float:
        return self.fee / self.size

    def valid_at(self, height: int) -> bool:
        return -BLOCKS_PER_BATCH <= height - self.validity_start < VALIDITY_WINDOW_BLOCKS


def digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=32).digest()


def canonical(address: str) -> str:
    """The spaced spelling, or `ValueError`. Unlike Vettai, a node takes the zero address."""
    raw = nimiq_address_bytes(address)
    if len(raw) == 20 and (spaced := nimiq_address(raw)).replace(" ", "") == address.replace(" ", ""):
        return spaced
    raise ValueError(f"{address} is not a Nimiq address")


def decode(raw: bytes) -> Transaction:
    reader = _Reader(raw)
    match reader.take(1)[0]:
        case 0:
            fields = _read_basic(reader)
        case 1:
            fields = _read_extended(reader)
        case _:
            raise Undecodable("unknown transaction format")
    reader.end()

    content = fields.signing_content()
    return Transaction(
        hash=digest(content).hex(),
        sender=nimiq_address(fields.sender),
        recipient=nimiq_address(fields.recipient),
        value=int.from_bytes(fields.terms[:8]),
        fee=int.from_bytes(fields.terms[8:16]),
        validity_start=int.from_bytes(fields.terms[16:20]),
        network_id=fields.terms[20],
        memo=fields.memo,
        proof=fields.proof,
        size=len(raw),
        signed_by_sender=_proves(fields.proof, fields.sender, content),
    )


@dataclass(frozen=True, slots=True)
class _Fields:
    sender: bytes
    recipient: bytes
    memo: bytes
    terms: bytes
    proof: bytes

    def signing_content(self) -> bytes:
        length = len(self.memo).to_bytes(2)
        return b"%b%b%b\0%b\0%b\0\0" % (length, self.memo, self.sender, self.recipient, self.terms)


class _Reader:
    def __init__(self, raw: bytes) -> None:
        self._rest = raw

    def take(self, count: int) -> bytes:
        if count > len(self._rest):
            raise Undecodable("unexpected end of input")
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def sized(self) -> bytes:
        """A field behind a varint length of at most two bytes."""
        length = self.take(1)[0]
        if length >= 0x80:
            length = length - 0x80 + (self.take(1)[0] << 7)
        return self.take(length)

    def zero(self, name: str) -> None:
        if self.take(1) != b"\0":
            raise Undecodable(f"the simulator knows only plain transfers, whose {name} is 0")

    def end(self) -> None:
        if self._rest:
            raise Undecodable("bytes after the end of the transaction")


def _read_basic(reader: _Reader) -> _Fields:
    reader.zero("proof type")
    public_key, recipient, terms, signature = (reader.take(size) for size in (32, 20, 21, 64))
    return _Fields(digest(public_key)[:20], recipient, b"", terms, b"\0%b\0%b" % (public_key, signature))


def _read_extended(reader: _Reader) -> _Fields:
    sender = reader.take(20)
    reader.zero("sender type")
    reader.zero("sender data length")
    recipient = reader.take(20)
    reader.zero("recipient type")
    memo = reader.sized()
    terms = reader.take(21)
    reader.zero("flags byte")
    return _Fields(sender, recipient, memo, terms, reader.sized())


def _proves(proof: bytes, sender: bytes, content: bytes) -> bool:
    public_key, signature = proof[1:33], proof[34:]
    if len(proof) != 98 or proof[0] or proof[33] or digest(public_key)[:20] != sender:
        return False
    try:
        VerifyKey(public_key).verify(content, signature)
    except BadSignatureError:
        return False
    return True
