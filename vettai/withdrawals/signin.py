"""Checks an EIP-4361 message and its signature."""

import re
from datetime import datetime
from typing import NamedTuple

from eth_account.messages import defunct_hash_message
from eth_keys.datatypes import Signature
from eth_keys.exceptions import BadSignature

from vettai.chains.evm import abi, reads
from vettai.chains.evm.addresses import evm_address
from vettai.chains.evm.settings import EvmNetwork
from vettai.chains.rpc import Node, Nodes, ask
from vettai.config import Config
from vettai.errors import Invalid, Unauthenticated

_IS_VALID = "isValidSignature(bytes32,bytes)"
# The whole word is compared, since a contract that echoes its input also begins with the selector.
_VALID = int.from_bytes(abi.selector(_IS_VALID).ljust(32, b"\0"))

# Anyone can send this text, and the siwe library takes most of a second over a long URI. In this pattern no field
# crosses a line or matches in two ways, so the time is linear. URIs are signed, but not used.
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*"
_URI = rf"{_SCHEME}:[!-~]*"
_TIME = r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(?:\.\d+)?(?:[Zz]|[+-]\d\d:\d\d)"
_MESSAGE = re.compile(
    rf"(?:{_SCHEME}://)?(?P<domain>[\w.~%:@\[\]-]+) wants you to sign in with your Ethereum account:\n"
    r"(?P<address>0x[0-9A-Fa-f]{40})\n\n(?:[ -~]*\n)?\n"
    rf"URI: {_URI}\nVersion: 1\nChain ID: (?P<chain_id>\d+)\nNonce: (?P<nonce>[A-Za-z0-9]{{8,}})\nIssued At: {_TIME}"
    rf"(?:\nExpiration Time: (?P<end>{_TIME}))?(?:\nNot Before: (?P<start>{_TIME}))?"
    rf"(?:\nRequest ID: [!-~]*)?(?:\nResources:(?:\n- {_URI})*)?",
    re.ASCII,
)


class Message(NamedTuple):
    domain: str
    address: str
    chain_id: int
    nonce: str
    not_before: datetime | None
    expires_at: datetime | None
    digest: bytes


class SignedIn(NamedTuple):
    address: str
    contract_check: bytes | None
    """For a contract wallet, the call that asks it about its signature."""


def parse_message(text: str) -> Message:
    malformed = Invalid("invalid_message", "the message is not in the form of EIP-4361")
    if (fields := _MESSAGE.fullmatch(text)) is None:
        raise malformed
    try:
        start, end = (datetime.fromisoformat(time.upper()) if time else None for time in fields.group("start", "end"))
    except ValueError:
        raise malformed from None
    if (address := evm_address(bytes.fromhex(fields["address"][2:]))) != fields["address"]:
        raise Invalid("invalid_message", f"EIP-4361 wants the address with its checksum: {address}")
    digest = bytes(defunct_hash_message(text=text))
    return Message(fields["domain"], address, int(fields["chain_id"]), fields["nonce"], start, end, digest)


def check_message(message: Message, domain: str, now: datetime) -> None:
    if message.domain.lower() != domain.lower():
        raise Unauthenticated("wrong_domain", f"the message must be addressed to {domain}")
    if message.expires_at and now >= message.expires_at:
        raise Unauthenticated("message_expired", "the message has expired")
    if message.not_before and now < message.not_before:
        raise Unauthenticated("message_early", "the message is not valid yet")


async def check_signature(config: Config, nodes: Nodes, message: Message, signature: bytes) -> SignedIn:
    """Verify the signature, and return who signed in. Raises `Unauthenticated`.

    A key's signature needs no node. A contract wallet is asked on the chain that the message names, and must have no
    other owner on the treasury's chains.
    """
    if _recover_address(message.digest, signature) == message.address:
        return SignedIn(message.address, None)
    contract = SignedIn(message.address, abi.encode(_IS_VALID, message.digest, signature))
    names = {each.chain_id: name for name, each in config.networks.items() if isinstance(each, EvmNetwork)}
    if message.chain_id in names and await verifies_on(nodes[names[message.chain_id]], contract):
        treasury_networks = {route.wallet.settings.network for route in config.routes.values()} - {
            names[message.chain_id]
        }
        if not any([await has_other_owner_on(nodes[name], contract) for name in treasury_networks]):
            return contract
    raise Unauthenticated("wrong_signature", f"the message was not signed by {message.address}")


async def verifies_on(node: Node, user: SignedIn) -> bool:
    """Whether the user owns their address on this node's chain.

    A key owns its address on every chain. A contract wallet may be absent from one, or have another owner there.
    """
    if user.contract_check is None:
        return True
    return await reads.read_word(node, user.address, user.contract_check, "isValidSignature") == _VALID


async def has_other_owner_on(node: Node, user: SignedIn) -> bool:
    """Whether a contract at the user's address on this chain refuses their signature.

    On the treasury's own chain, the balance of that address then belongs to the contract's owner.
    """
    if user.contract_check is None or not await ask(node, reads.code(user.address)):
        return False
    return not await verifies_on(node, user)


def _recover_address(digest: bytes, signature: bytes) -> str | None:
    # Hardware wallets end with 0 or 1, and the others with 27 or 28.
    if len(signature) != 65 or signature[64] not in (0, 1, 27, 28):
        return None
    try:
        key = Signature(signature[:64] + bytes([signature[64] % 27])).recover_public_key_from_msg_hash(digest)
    except BadSignature:
        return None
    return key.to_checksum_address()
