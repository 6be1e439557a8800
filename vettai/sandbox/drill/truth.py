"""What really moved, read from the chains themselves: logs, traces and histories."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eth_hash.auto import keccak

from vettai.sandbox.evm import EvmChain
from vettai.sandbox.stage import Stage

_TRANSFER = "0x" + keccak(b"Transfer(address,address,uint256)").hex()
_BLOCKS_PER_REQUEST = 50


class Transfer(NamedTuple):
    """EVM addresses are in lower case."""

    network: str
    token: str | None
    sender: str
    recipient: str
    amount: int
    tx_hash: str
    block: int
    memo: bytes = b""


def folded(address: str) -> str:
    return address.lower() if address.startswith("0x") else address


class Truth:
    def __init__(self, stage: Stage) -> None:
        self.config = stage.config
        self.nimiq = stage.nimiq
        self.evm = {"appchain": stage.appchain, "base": stage.base}

    def where(self, asset: str) -> tuple[str, str | None]:
        """An asset's network and token."""
        if asset not in self.config["assets"]:
            return asset.removesuffix(":coin"), None
        settings = self.config["assets"][asset]
        token = settings.get("token")
        return self.config["wallets"][settings["wallet"]]["network"], token and token.lower()

    def balance(self, network: str, token: str | None, address: str) -> int:
        if network not in self.evm:
            return self.nimiq.balance(address)
        chain = self.evm[network]
        return chain.token_balance(token, address) if token else chain.coin_balance(address)

    def outflows(self) -> Iterator[Transfer]:
        """Every transfer that succeeded, from any address of the treasury."""
        for network in self.config["networks"]:
            wallets = [wallet for wallet in self.config["wallets"].values() if wallet["network"] == network]
            ours = {folded(wallet[key]) for wallet in wallets for key in ("address", "account") if key in wallet}
            if network in self.evm:
                yield from (each for each in evm_transfers(network, self.evm[network]) if each.sender in ours)
                continue
            for address in ours:
                for each in self.nimiq.history(address):
                    if each.sender == address and each.success:
                        yield Transfer(
                            network, None, address, each.recipient, each.value, each.hash, each.block, each.memo
                        )


def evm_transfers(network: str, chain: EvmChain) -> Iterator[Transfer]:
    head = int(chain.rpc("eth_blockNumber"), 16)
    for first in range(1, head + 1, _BLOCKS_PER_REQUEST):
        numbers = [hex(number) for number in range(first, min(first + _BLOCKS_PER_REQUEST, head + 1))]
        for log in chain.rpc("eth_getLogs", {"fromBlock": numbers[0], "toBlock": numbers[-1], "topics": [_TRANSFER]}):
            sender, recipient = ("0x" + topic[-40:] for topic in log["topics"][1:])
            place = (log["transactionHash"], int(log["blockNumber"], 16))
            yield Transfer(network, log["address"].lower(), sender, recipient, int(log["data"], 16), *place)
        for traces in chain.batch(("trace_block", number) for number in numbers):
            yield from _coin_transfers(network, traces)


def _coin_transfers(network: str, traces: list[dict[str, Any]]) -> Iterator[Transfer]:
    """Coin leaves no log. A call moved it unless that call, or one around it, failed."""
    failed = {(trace["transactionHash"], *trace["traceAddress"]) for trace in traces if trace.get("error")}
    for trace in traces:
        action, path = trace["action"], (trace["transactionHash"], *trace["traceAddress"])
        undone = any(path[: depth + 1] in failed for depth in range(len(path)))
        if action.get("callType") == "call" and not undone and (value := int(action["value"], 16)):
            yield Transfer(network, None, action["from"], action["to"], value, path[0], trace["blockNumber"])
