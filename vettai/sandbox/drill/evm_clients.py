"""How each EVM client words its refusal of a transaction, and where its pool is stricter than another's."""

from typing import NamedTuple


class EvmClient(NamedTuple):
    """The defaults are geth's. A text may name `nonce`, `next`, `balance`, `cost` and `sender`."""

    known: str = "already known"
    nonce_low: str = "nonce too low: next nonce {next}, tx nonce {nonce}"
    underpriced: str = "transaction underpriced"
    replacement: str = "replacement transaction underpriced"
    funds: str = "insufficient funds for gas * price + value: balance {balance}, tx cost {cost}"
    full: str = "account limit exceeded"
    below_base_fee: str | None = None
    """None if such a transaction waits in the pool."""
    nonce_gap: str | None = None
    """None if such a transaction waits in the pool."""
    pooled_per_sender_max: int = 64
    code: int = -32000


EVM_CLIENTS = {
    "geth": EvmClient(),
    "reth": EvmClient(
        funds="insufficient funds for gas * price + value: have {balance} want {cost}",
        full="txpool is full",
        pooled_per_sender_max=16,
        code=-32003,
    ),
    "erigon": EvmClient(
        known="ALREADY_EXISTS: existing txn with same hash",
        nonce_low="INVALID: nonce too low",
        underpriced="FEE_TOO_LOW: fee too low",
        replacement="INTERNAL_ERROR: could not replace existing tx",
        funds="INVALID: insufficient funds",
        full="INTERNAL_ERROR: spammer",
        pooled_per_sender_max=16,
    ),
    "nethermind": EvmClient(nonce_low="nonce too low", full="nonce too far in future", nonce_gap="nonce too high"),
    "old nethermind": EvmClient(
        known="AlreadyKnown",
        nonce_low="OldNonce, Current nonce: {next}, nonce of rejected tx: {nonce}",
        underpriced="FeeTooLowToCompete",
        replacement="ReplacementNotAllowed",
        funds="InsufficientFunds, Balance is {balance} less than sending value + gas {cost}",
        full="FeeTooLowToCompete",
        below_base_fee="FeeTooLow, MaxFeePerGas too low.",
        nonce_gap="NonceGap",
        code=-32010,
    ),
    "besu": EvmClient(
        known="Known transaction",
        nonce_low="Nonce too low",
        underpriced="Gas price below configured minimum gas price",
        replacement="Replacement transaction underpriced",
        funds="Upfront cost exceeds account balance",
        full="Transaction nonce is too distant from current sender nonce",
        below_base_fee="Gas price below current base fee",
    ),
    "nitro": EvmClient(
        nonce_low="nonce too low: address {sender}, tx: {nonce} state: {next}",
        underpriced="gas price too low",
        funds="insufficient funds for gas * price + value: address {sender} have {balance} want {cost}",
        full="sequencer pending tx pool full, please try again",
        below_base_fee="max fee per gas less than block base fee: address {sender}",
        nonce_gap="nonce too high: address {sender}, tx: {nonce} state: {next}",
    ),
}
