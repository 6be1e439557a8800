"""How long an order stays open, and which Nimiq addresses are funders."""

from typing import Self

from pydantic import Field, model_validator

from vettai.addresses import rail_of
from vettai.errors import Refusal
from vettai.settings import Section
from vettai.settings.catalog import Catalog
from vettai.settings.chains import Address

ORDER_SECONDS_MAX = 366 * 24 * 3600


class ShopSettings(Section):
    order_seconds: int = Field(1800, gt=0, le=ORDER_SECONDS_MAX)
    funders: list[Address] = []


class ShopConfig(Catalog):
    shop: ShopSettings = ShopSettings()

    @model_validator(mode="after")
    def _check_shop(self) -> Self:
        for address in self.shop.funders:
            if rail_of(address) != "nimiq":
                raise Refusal.mismatch("shop.funders", "Nimiq addresses", address)
        return self
