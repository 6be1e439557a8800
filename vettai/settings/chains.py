"""Networks, the wallets on them, and the assets that those hold."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from vettai.addresses import parse_address, rail_of
from vettai.errors import Invalid
from vettai.settings import Count, Name, Seconds, SecretUrl, Section


def _address(text: str) -> str:
    try:
        return parse_address(rail_of(text), text)
    except Invalid:
        raise ValueError("an address with a valid checksum") from None


def _evm_address(text: str) -> str:
    if not text.startswith("0x"):
        raise ValueError("an EVM address")
    return _address(text)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    directory: Path = info.context["directory"] if info.context else Path()
    return directory / path.expanduser()


Address = Annotated[str, AfterValidator(_address)]
EvmAddress = Annotated[str, AfterValidator(_evm_address)]
FilePath = Annotated[Path, Field(strict=False), AfterValidator(_beside_config)]


class _Network(Section):
    rpc: list[SecretUrl] = Field(min_length=1)
    rpc_batch_size: Count = 100
    rpc_calls_per_second: Seconds | None = None
    rpc_timeout_seconds: float = Field(10, gt=0, le=20)
    poll_seconds: float = Field(1, gt=0, le=30)
    resend_seconds: Seconds = 3
    spacing_seconds: float = Field(0, ge=0, le=30)
    sign_batch_size: int = Field(500, gt=0, le=5000)
    alert_after_seconds: Seconds = 600


class EvmNetwork(_Network):
    coin_decimals: ClassVar[int] = 18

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


class NimiqNetwork(_Network):
    coin_decimals: ClassVar[int] = 5

    kind: Literal["nimiq"]
    chain: Literal["MainAlbatross", "TestAlbatross", "DevAlbatross", "UnitAlbatross"]
    max_in_flight: Count = 1000
    fee_luna_per_byte: int = Field(0, ge=0, le=10_000)

    @property
    def identity(self) -> str:
        return f"nimiq:{self.chain}"


Network = EvmNetwork | NimiqNetwork


class WalletSettings(Section):
    network: Name
    address: Address
    account: EvmAddress | None = None
    cold_address: Address | None = None
    # The default batch is 77 kB and about 13M gas, which is within what clients and sequencers take.
    payouts_per_transaction: int = Field(400, gt=0, le=500)
    key_env: str | None = None
    key_file: FilePath | None = None
    keystore: FilePath | None = None
    password_env: str | None = None

    @field_validator("key_env", "password_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        # The length limit keeps out a key that was pasted in place of its variable's name.
        if not (name.isascii() and name.isidentifier() and len(name) < 64):
            raise ValueError("the name of an environment variable")
        return name


class AssetSettings(Section):
    wallet: Name | None = None
    token: EvmAddress | None = None
    decimals: int = Field(ge=0, le=36)
    approval_above: str | None = None
    daily_outflow: str | None = None


@dataclass(frozen=True)
class Holding:
    """One balance on a chain, and the ledger account that mirrors it."""

    account: str
    asset: str
    address: str
    token: str | None
    decimals: int


@dataclass(frozen=True)
class Wallet:
    """A wallet's settings, joined with those of its network and of the assets that it can hold."""

    name: str
    settings: WalletSettings
    network: Network
    coin: str
    tokens: dict[str, AssetSettings]

    @property
    def address(self) -> str:
        """The key's own address, which signs and pays the fees."""
        return self.settings.address

    @property
    def holder(self) -> str:
        """The address that holds the funds."""
        return self.settings.account or self.settings.address

    @cached_property
    def funds(self) -> dict[str, Holding]:
        """What payouts are paid from, by asset."""
        account = f"wallet:{self.name}"
        coin = Holding(account, self.coin, self.holder, None, self.network.coin_decimals)
        return {self.coin: coin} | {
            symbol: Holding(account, symbol, self.holder, asset.token, asset.decimals)
            for symbol, asset in self.tokens.items()
        }

    @cached_property
    def gas(self) -> Holding:
        """What fees are paid from."""
        if self.settings.account is None:
            return self.funds[self.coin]
        return Holding(f"wallet:{self.name}:key", self.coin, self.address, None, self.network.coin_decimals)

    @cached_property
    def holdings(self) -> list[Holding]:
        return list(dict.fromkeys([*self.funds.values(), self.gas]))


def unlisted_coin(network: str) -> str:
    """The name under which fees are booked while the config lists no asset for a network's coin."""
    return f"{network}:coin"
