"""The calls that we make, and how they are read back from a transaction."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from eth_abi import abi as eth_abi
from eth_abi.exceptions import DecodingError
from eth_hash.auto import keccak

from vettai.addresses import evm_address


class ContractCall(NamedTuple):
    to: str
    value: int = 0
    data: bytes = b""

    def sent_by(self, sender: str) -> dict[str, str]:
        """The call as `eth_call` and `eth_estimateGas` take it."""
        return {"from": sender, "to": self.to, "value": hex(self.value), "data": "0x" + self.data.hex()}


@cache
def selector(signature: str) -> bytes:
    return keccak(signature.encode())[:4]


def topic(signature: str) -> str:
    return "0x" + keccak(signature.encode()).hex()


def address_topic(address: str) -> str:
    return "0x" + address[2:].lower().rjust(64, "0")


def topic_address(word: str) -> str:
    return evm_address(unhex(word)[12:])


def unhex(text: str) -> bytes:
    return bytes.fromhex(text.removeprefix("0x"))


def encode(signature: str, *args: Any) -> bytes:
    """Calldata for a function whose arguments hold no tuple."""
    return selector(signature) + eth_abi.encode(_argument_types(signature), args)


def _argument_types(signature: str) -> list[str]:
    return [name for name in signature[signature.index("(") + 1 : -1].split(",") if name]


TRANSFER = selector("transfer(address,uint256)")
TRANSFER_TOPIC = topic("Transfer(address,address,uint256)")

_EXECUTE = "execute(address,uint256,bytes)"
_BATCH = "executeBatch(address[],bytes[])"
_BATCH_WITH_VALUES = "executeBatch(address[],uint256[],bytes[])"


def transfer(token: str | None, recipient: str, amount: int) -> ContractCall:
    if token is None:
        return ContractCall(recipient, amount)
    return ContractCall(token, 0, TRANSFER + bytes(12) + unhex(recipient) + amount.to_bytes(32))


def through_account(account: str, calls: Sequence[ContractCall]) -> ContractCall:
    """One call that has the smart account make all of these. Their values come from its own coin."""
    targets = [unhex(call.to) for call in calls]
    values, data = [call.value for call in calls], [call.data for call in calls]
    if len(calls) == 1:
        return ContractCall(account, 0, encode(_EXECUTE, targets[0], values[0], data[0]))
    if any(values):
        return ContractCall(account, 0, encode(_BATCH_WITH_VALUES, targets, values, data))
    return ContractCall(account, 0, encode(_BATCH, targets, data))


def inner_calls(call: ContractCall) -> list[ContractCall]:
    """The inverse of `through_account`. Anything else gives no calls."""
    try:
        if call.data[:4] == selector(_EXECUTE):
            return [ContractCall(*_arguments(_EXECUTE, call))]
        if call.data[:4] == selector(_BATCH_WITH_VALUES):
            return list(map(ContractCall, *_arguments(_BATCH_WITH_VALUES, call)))
        if call.data[:4] == selector(_BATCH):
            return [ContractCall(to, 0, data) for to, data in zip(*_arguments(_BATCH, call), strict=False)]
    except DecodingError:
        pass
    return []


def _arguments(signature: str, call: ContractCall) -> tuple[Any, ...]:
    return eth_abi.decode(_argument_types(signature), call.data[4:], strict=False)
