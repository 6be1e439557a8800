"""A blocking client that sets the stage on anvil and inspects it. The service itself never uses it."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import httpx
from eth_abi.abi import decode, encode
from eth_abi.grammar import parse
from eth_hash.auto import keccak

from vettai.addresses import evm_address
from vettai.sandbox.contracts import load_artifact

Receipt = dict[str, Any]

_PATIENCE_SECONDS = 60
_REVERTED = 3


class RpcError(Exception):
    """The node answered with an error."""


class Reverted(RpcError):
    """A call or a transaction reverted, with `data` as its reason."""

    def __init__(self, message: str, data: bytes = b"") -> None:
        super().__init__(message)
        self.data = data


def calldata(signature: str, *args: Any) -> bytes:
    """A call such as `calldata("transfer(address,uint256)", to, 5)`, encoded."""
    parameters = signature[signature.index("(") :]
    types = [] if parameters == "()" else [part.to_type_str() for part in parse(parameters).components]
    return keccak(signature.encode())[:4] + encode(types, args)


class EvmChain:
    # The first of anvil's unlocked accounts. Its key is public.
    deployer = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"

    def __init__(self, url: str, chain_id: int) -> None:
        self.url = url
        self.chain_id = chain_id
        # A proxy named in the environment could not reach our loopback port.
        self._http = httpx.Client(timeout=_PATIENCE_SECONDS, trust_env=False)

    def close(self) -> None:
        self._http.close()

    def rpc(self, method: str, *params: Any) -> Any:
        return self.batch([(method, *params)])[0]

    def batch(self, calls: Iterable[Sequence[Any]]) -> list[Any]:
        """The results, in order, of calls that are each `(method, *params)`."""
        requests = [
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            for number, (method, *params) in enumerate(calls)
        ]
        results = []
        # anvil refuses a request of more than 2 MB.
        for start in range(0, len(requests), 1000):
            response = self._http.post(self.url, json=requests[start : start + 1000]).raise_for_status()
            results += [_result(answer) for answer in sorted(response.json(), key=lambda each: each["id"])]
        return results

    def post(self, body: bytes) -> bytes:
        """The node's answer to a request, errors and all."""
        return self._http.post(self.url, content=body, headers={"content-type": "application/json"}).content

    def call(self, to: str, signature: str, *args: Any, returns: str | Sequence[str] = "uint256") -> Any:
        """Read a contract: one value if `returns` is one type, and a tuple if it is a list of them."""
        data = "0x" + calldata(signature, *args).hex()
        output = bytes.fromhex(self.rpc("eth_call", {"to": to, "data": data}, "latest")[2:])
        return decode([returns], output)[0] if isinstance(returns, str) else decode(returns, output)

    def send(self, to: str, signature: str, *args: Any, sender: str | None = None, value: int = 0) -> Receipt:
        """Mine a call from the deployer, or from any `sender` that has coin for gas. No key is needed."""
        return self._transact(to, calldata(signature, *args), sender, value)

    def deploy(self, name: str, *args: Any) -> str:
        artifact = load_artifact(name)
        receipt = self._transact(None, artifact.bytecode + encode(artifact.constructor_types, args))
        return evm_address(bytes.fromhex(receipt["contractAddress"][2:]))

    def fund(self, address: str, wei: int) -> Receipt:
        """A real transfer, so that it has a block like any other deposit."""
        return self._transact(address, b"", value=wei)

    def coin_balance(self, address: str) -> int:
        return int(self.rpc("eth_getBalance", address, "latest"), 16)

    def token_balance(self, token: str, address: str) -> int:
        return int(self.call(token, "balanceOf(address)", address))

    def mine(self, blocks: int = 1) -> None:
        self.rpc("anvil_mine", hex(blocks))

    def _transact(self, to: str | None, data: bytes, sender: str | None = None, value: int = 0) -> Receipt:
        transaction = {
            "from": sender or self.deployer,
            "to": to,
            "data": "0x" + data.hex(),
            "value": hex(value),
        }
        # Estimating brings out a revert with its reason, which a receipt does not carry.
        transaction["gas"] = self.rpc("eth_estimateGas", transaction)
        if sender:
            self.rpc("anvil_impersonateAccount", sender)
        receipt = self._await_receipt(self.rpc("eth_sendTransaction", transaction))
        if receipt["status"] != "0x1":
            raise Reverted(f"{receipt['transactionHash']} reverted")
        return receipt

    def _await_receipt(self, transaction_hash: str) -> Receipt:
        mines_itself = self.rpc("anvil_getAutomine")
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            if not mines_itself:
                self.mine()
            receipt: Receipt | None = self.rpc("eth_getTransactionReceipt", transaction_hash)
            if receipt:
                return receipt
            time.sleep(0.002)
        raise TimeoutError(f"{transaction_hash} was not mined within {_PATIENCE_SECONDS} seconds")


def _result(answer: dict[str, Any]) -> Any:
    error = answer.get("error")
    if error is None:
        return answer["result"]
    if error["code"] == _REVERTED:
        raise Reverted(error["message"], bytes.fromhex(error.get("data", "0x")[2:]))
    raise RpcError(error["message"])
