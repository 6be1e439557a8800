"""How long an order stays open, and which Nimiq addresses are funders."""

from pydantic import Field, field_validator

from vettai.chains.families import FAMILIES
from vettai.config_fields import Section
from vettai.settings.catalog import Catalog, address_setting

ORDER_SECONDS_MAX = 366 * 24 * 3600


class ShopSettings(Section):
    order_seconds: int = Field(1800, gt=0, le=ORDER_SECONDS_MAX)
    funders: list[str] = []

    @field_validator("funders")
    @classmethod
    def _normalize_funders(cls, funders: list[str]) -> list[str]:
        return [address_setting(FAMILIES["nimiq"], "shop.funders", address) for address in funders]


class ShopConfig(Catalog):
    shop: ShopSettings = ShopSettings()
