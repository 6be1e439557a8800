"""The networks, wallets and assets of a config, checked against each other. Each feature's settings extend it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Self, TypeVar

from pydantic import Field, model_validator

from vettai.addresses import rail_of
from vettai.errors import Invalid, Refusal
from vettai.settings import Name, Section, amount_setting
from vettai.settings.chains import AssetSettings, Network, Wallet, WalletSettings, unlisted_coin

T = TypeVar("T")


class Catalog(Section):
    networks: dict[Name, Annotated[Network, Field(discriminator="kind")]] = {}
    wallet_settings: dict[Name, WalletSettings] = Field({}, alias="wallets")
    assets: dict[Name, AssetSettings] = {}

    @cached_property
    def wallets(self) -> dict[str, Wallet]:
        return {name: self._join(name, settings) for name, settings in self.wallet_settings.items()}

    @cached_property
    def own_addresses(self) -> dict[str, set[str]]:
        """By chain, every address of ours."""
        addresses: dict[str, set[str]] = {network.identity: set() for network in self.networks.values()}
        for wallet in self.wallets.values():
            addresses[wallet.network.identity] |= {wallet.address, wallet.holder}
        return addresses

    def asset(self, symbol: str) -> AssetSettings:
        """The asset that a caller named, or `Invalid`."""
        if symbol not in self.assets:
            raise Invalid("unknown_asset", f"no asset is named {symbol!r}; there are {', '.join(self.assets)}")
        return self.assets[symbol]

    def _join(self, name: str, settings: WalletSettings) -> Wallet:
        # Anyone can send a wallet any asset of its network, so its books cover them all. Where two
        # assets name one token, the wallet's own sorts last and wins.
        neighbours = [
            (symbol, asset)
            for symbol, asset in self.assets.items()
            if asset.wallet and self.wallet_settings[asset.wallet].network == settings.network
        ]
        neighbours.sort(key=lambda pair: pair[1].wallet == name)
        symbols = {asset.token: symbol for symbol, asset in neighbours}
        coin = symbols.pop(None, unlisted_coin(settings.network))
        tokens = {symbol: self.assets[symbol] for symbol in symbols.values()}
        return Wallet(name, settings, self.networks[settings.network], coin, tokens)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        self._check_wallets()
        self._check_assets()
        return self

    def _check_wallets(self) -> None:
        owners: dict[tuple[str, str], str] = {}
        ours = {address for wallet in self.wallet_settings.values() for address in (wallet.address, wallet.account)}
        for name, wallet in self.wallet_settings.items():
            key = f"wallets.{name}"
            network = pick(self.networks, wallet.network, f"{key}.network")
            if rail_of(wallet.address) != network.kind:
                raise Refusal.mismatch(f"{key}.address", f"an address of kind {network.kind}", wallet.address)
            if (cold := wallet.cold_address) and (rail_of(cold) != network.kind or cold in ours):
                raise Refusal.mismatch(f"{key}.cold_address", f"a {network.kind} address that is no wallet's", cold)
            if wallet.account and network.kind != "evm":
                raise Refusal.mismatch(f"{key}.account", "no smart account on Nimiq", wallet.account)
            sources = [source for source in ("key_env", "key_file", "keystore") if getattr(wallet, source)]
            if len(sources) != 1:
                expected = "exactly one of key_env, key_file and keystore"
                raise Refusal.mismatch(key, expected, " and ".join(sources) or "none")
            for address in filter(None, (wallet.address, wallet.account)):
                if other := owners.get((network.identity, address)):
                    raise Refusal.mismatch(key, "addresses of its own", f"{address}, which {other} has too")
                owners[network.identity, address] = key

    def _check_assets(self) -> None:
        listed: dict[tuple[str, str | None], str] = {}
        for symbol, asset in self.assets.items():
            key = f"assets.{symbol}"
            for limit in ("approval_above", "daily_outflow"):
                if (text := getattr(asset, limit)) is not None:
                    amount_setting(f"{key}.{limit}", text, asset.decimals)
            if asset.wallet is None:
                if asset.token:
                    raise Refusal.mismatch(f"{key}.wallet", "the wallet that holds this token", "nothing")
                continue
            network = self.networks[pick(self.wallet_settings, asset.wallet, f"{key}.wallet").network]
            if asset.token and network.kind != "evm":
                raise Refusal.mismatch(f"{key}.token", "no token on Nimiq", asset.token)
            if not asset.token and asset.decimals != network.coin_decimals:
                expected = f"{network.coin_decimals}, as the network's coin has"
                raise Refusal.mismatch(f"{key}.decimals", expected, asset.decimals)
            if (other := listed.setdefault((asset.wallet, asset.token), key)) != key:
                raise Refusal.mismatch(f"{key}.token", "a token of its own", f"the same as {other}")


def pick(table: Mapping[str, T], name: str, key: str) -> T:
    """The entry that the config key `key` refers to by name, or a refusal."""
    if name not in table:
        raise Refusal.mismatch(key, f"one of [{', '.join(table)}]", repr(name))
    return table[name]
