"""Budgets, and the limits that payouts pass on their way to the queue."""

from functools import cached_property
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from vettai.errors import Refusal
from vettai.settings import Name, Section, amount_setting
from vettai.settings.catalog import Catalog, pick


class BudgetSettings(Section):
    asset: Name
    total: str | None = None
    per_recipient_daily: str | None = None
    recipients_per_ip_daily: int | None = Field(None, ge=0)


class Caps(NamedTuple):
    """A budget in base units. A cap of None is no cap."""

    asset: str
    per_recipient_daily: int | None
    recipients_per_ip_daily: int | None
    total: int | None


class Limits(NamedTuple):
    """An asset's limits in base units."""

    approval_above: int | None = None
    daily_outflow: int | None = None


class RewardsConfig(Catalog):
    budgets: dict[Name, BudgetSettings] = {}

    @cached_property
    def caps(self) -> dict[str, Caps]:
        return {
            name: Caps(
                budget.asset,
                self._units(f"budgets.{name}.per_recipient_daily", budget.per_recipient_daily, budget.asset),
                budget.recipients_per_ip_daily,
                self._units(f"budgets.{name}.total", budget.total, budget.asset),
            )
            for name, budget in self.budgets.items()
        }

    @cached_property
    def limits(self) -> dict[str, Limits]:
        return {
            symbol: Limits(
                self._units(f"assets.{symbol}.approval_above", asset.approval_above, symbol),
                self._units(f"assets.{symbol}.daily_outflow", asset.daily_outflow, symbol),
            )
            for symbol, asset in self.assets.items()
        }

    def _units(self, key: str, text: str | None, symbol: str) -> int | None:
        return None if text is None else amount_setting(key, text, self.assets[symbol].decimals)

    def _require_payable(self, key: str, symbol: str) -> None:
        if pick(self.assets, symbol, key).wallet is None:
            raise Refusal.mismatch(key, "an asset that a wallet pays", f"{symbol}, which exists only in the ledger")

    @model_validator(mode="after")
    def _check_rewards(self) -> Self:
        for name, budget in self.budgets.items():
            self._require_payable(f"budgets.{name}.asset", budget.asset)
        _ = self.caps
        return self
