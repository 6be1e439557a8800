"""The settings of an EVM network."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from vettai.chains.evm.addresses import parse_evm_address
from vettai.chains.settings import Network
from vettai.config_fields import Count, Seconds
from vettai.errors import Invalid

_DEVELOPMENT_CHAIN_IDS = (31337, 1337)
_TEST_CHAIN_IDS = (
    97,  # BNB Smart Chain's test network
    901,  # Derive's test network
    17000,  # Holesky
    43113,  # Avalanche Fuji
    80002,  # Polygon Amoy
    84532,  # Base Sepolia
    421614,  # Arbitrum Sepolia
    560048,  # Hoodi
    11155111,  # Sepolia
    11155420,  # OP Sepolia
)


def _canonical(text: str) -> str:
    try:
        return parse_evm_address(text)
    except Invalid:
        raise ValueError("an EVM address with a valid checksum") from None


EvmAddress = Annotated[str, AfterValidator(_canonical)]


class EvmNetwork(Network):
    coin_decimals: ClassVar[int] = 18
    daily_fees_default: ClassVar[str] = "0.05"

    kind: Literal["evm"]
    chain_id: Count
    confirmations: int | None = Field(None, ge=0)
    max_in_flight: Count = 16
    fees: Literal["auto", "legacy"] = "auto"
    max_fee_gwei: float = Field(500, gt=0)
    payout_gas_max: Count = 500_000
    bump_after_seconds: Seconds = 15
    review_after_seconds: Seconds = 30
    books_seconds: Seconds = 5

    @property
    def identity(self) -> str:
        return f"evm:{self.chain_id}"

    @property
    def is_development(self) -> bool:
        return self.chain_id in _DEVELOPMENT_CHAIN_IDS

    @property
    def is_main(self) -> bool:
        return not self.is_development and self.chain_id not in _TEST_CHAIN_IDS
