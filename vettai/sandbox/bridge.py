"""A token bridge between two local chains, and the relayer that carries its messages."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx
from eth_abi.abi import decode

from vettai.addresses import evm_address
from vettai.chains.evm.bridge_abi import MESSAGE_OUTBOUND
from vettai.sandbox.evm import EvmChain, RpcError, calldata

RELAY_FEE_WEI = 19 * 10**12

_PLENTY = 10**30
_MESSAGES_PER_TRANSACTION = 64
_POLL_SECONDS = 0.25
# It has an address of its own, so that it never takes a nonce from someone who uses anvil's accounts.
_RELAYER = evm_address(b"vettai relayer".ljust(20, b"\1"))


class Message(NamedTuple):
    id: bytes
    receiver: str
    amount: int


class LocalBridge:
    """Nothing crosses until `relay` is called or `relaying` is entered. Every limit starts out of reach."""

    def __init__(self, source: EvmChain, token: str, destination: EvmChain, decimals: int = 6) -> None:
        self.source, self.destination = source, destination
        self.source_socket = source.deploy("Socket", RELAY_FEE_WEI)
        self.connector = source.deploy("Connector", destination.chain_id)
        self.controller = source.deploy("Controller", token, self.source_socket)
        self.limit_sending()
        self.token = destination.deploy("Token", "USDC", decimals)
        self.socket = destination.deploy("Socket", 0)
        self.vault = destination.deploy("Vault", self.token, self.socket, _PLENTY)
        destination.send(self.token, "mint(address,uint256)", self.vault, _PLENTY)
        destination.rpc("anvil_setBalance", _RELAYER, hex(_PLENTY))

    @property
    def settings(self) -> dict[str, str]:
        """The `bridge` table of a route."""
        return {"controller": self.controller, "connector": self.connector, "vault": self.vault, "socket": self.socket}

    def limit_sending(self, limit: int = _PLENTY, liquidity: int = _PLENTY) -> None:
        self.source.send(self.controller, "setLimits(address,uint256,uint256)", self.connector, limit, liquidity)

    def limit_unlocking(self, limit: int = _PLENTY, per_second: int = 0) -> None:
        """The vault pays no more than this, and owes the rest."""
        self.destination.send(self.vault, "setLimit(uint256,uint256)", limit, per_second)

    def messages(self, first: int = 0, last: int | None = None) -> list[Message]:
        blocks = {"fromBlock": hex(first), "toBlock": "latest" if last is None else hex(last)}
        sent = map(MESSAGE_OUTBOUND.read, self.source.rpc("eth_getLogs", {"address": self.source_socket} | blocks))
        return [Message(fields[4], *decode(["address", "uint256"], fields[8])) for fields in sent if fields]

    def relay(self, messages: Sequence[Message] | None = None) -> list[Message]:
        """Execute those of these, or of all, that have not run. They share a transaction. Return them."""
        messages = self.messages() if messages is None else messages
        questions = ("0x" + calldata("messageExecuted(bytes32)", message.id).hex() for message in messages)
        ran = self.destination.batch(("eth_call", {"to": self.socket, "data": data}, "latest") for data in questions)
        due = [message for message, answer in zip(messages, ran, strict=True) if not int(answer, 16)]
        for start in range(0, len(due), _MESSAGES_PER_TRANSACTION):
            arguments = (self.vault, self.connector, due[start : start + _MESSAGES_PER_TRANSACTION])
            signature = "execute(address,address,(bytes32,address,uint256)[])"
            self.destination.send(self.socket, signature, *arguments, sender=_RELAYER)
        return due

    def owed(self, receiver: str) -> int:
        return int(self.destination.call(self.vault, "pendingUnlocks(address,address)", self.connector, receiver))

    def release(self, receiver: str) -> None:
        self.destination.send(
            self.vault, "unlockPendingFor(address,address)", receiver, self.connector, sender=_RELAYER
        )

    @contextmanager
    def relaying(self) -> Iterator[None]:
        """Relay in a thread, and release what the vault owes as its limit allows."""
        relayer, stop = _Relayer(self), threading.Event()

        def run() -> None:
            while not stop.wait(_POLL_SECONDS):
                # A chain that is being stopped or reorganised is tried again.
                with suppress(httpx.HTTPError, RpcError, TimeoutError):
                    relayer.step()

        thread = threading.Thread(target=run, name="relayer", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


class _Relayer:
    def __init__(self, bridge: LocalBridge) -> None:
        self._bridge = bridge
        self._next_block = 0
        self._seen_at: dict[Message, float] = {}
        self._maybe_owed: set[str] = set()

    def step(self) -> None:
        bridge = self._bridge
        confirmed = int(bridge.source.rpc("eth_blockNumber"), 16) - 1
        if confirmed >= self._next_block:
            self._seen_at |= dict.fromkeys(bridge.messages(self._next_block, confirmed), time.monotonic())
            self._next_block = confirmed + 1
        if self._seen_at:
            self._relay_due(time.monotonic() - bridge.source.call(bridge.source_socket, "relayDelay()"))
        for receiver in sorted(self._maybe_owed):
            if not bridge.owed(receiver):
                self._maybe_owed.remove(receiver)
            elif bridge.destination.call(bridge.vault, "getCurrentUnlockLimit(address)", bridge.connector):
                bridge.release(receiver)

    def _relay_due(self, seen_by: float) -> None:
        due = [message for message, seen_at in self._seen_at.items() if seen_at <= seen_by]
        self._maybe_owed |= {message.receiver for message in due}
        # One is forgotten only when a later step finds it executed, so that a shallow reorg loses none.
        for message in {*due} - {*self._bridge.relay(due)}:
            del self._seen_at[message]
