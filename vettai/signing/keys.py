"""Opens a key, wherever it is kept. Only the signer actor and the key commands may import this."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from vettai.errors import Refusal
from vettai.signing import Key
from vettai.signing.local import open_local_key
from vettai.signing.settings import KeyRequest

_OPENERS: dict[str, Callable[[KeyRequest], AbstractAsyncContextManager[Key]]] = {
    "key_env": open_local_key,
    "key_file": open_local_key,
    "keystore": open_local_key,
}


@asynccontextmanager
async def open_key(request: KeyRequest, address: str, address_of: Callable[[bytes], str]) -> AsyncIterator[Key]:
    """Open the key of `address`.

    Raises `Refusal` if the config is wrong about it, or `KeyUnavailable` if it cannot be reached just now.
    """
    async with _OPENERS[request.settings.key_sources[0]](request) as key:
        if (derived := address_of(key.public_key)) != address:
            raise Refusal.mismatch(
                f"{request.section}.address", f"the key of {address}", f"a key that derives {derived}"
            )
        yield key
