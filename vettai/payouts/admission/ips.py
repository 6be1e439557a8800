"""Players' IP addresses, which are compared but never stored."""

import hashlib
import ipaddress

from vettai.db import Tx
from vettai.errors import Invalid


def parse_ip(text: str) -> bytes:
    """Return the same bytes for every spelling of an address. An IPv6 /64 is one subscriber, and so one address."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        raise Invalid("invalid_ip", "an ip is one IPv4 or IPv6 address, with no port") from None
    if isinstance(address, ipaddress.IPv6Address):
        return address.ipv4_mapped.packed if address.ipv4_mapped else address.packed[:8]
    return address.packed


async def hash_ips(tx: Tx, ips: set[bytes]) -> dict[bytes, bytes]:
    key = await tx.fetchval("SELECT key FROM ip_hash_key") if ips else b""
    return {ip: hashlib.blake2b(ip, key=key, digest_size=16).digest() for ip in ips}
