"""The sections of the config file, one module for each subject. `vettai.config` puts them together."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, StringConstraints

from vettai.errors import Invalid, Refusal
from vettai.logs import hide_credentials
from vettai.money import parse_amount


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def _http_url(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("an http:// or https:// URL")
    hide_credentials(url.get_secret_value())
    return url


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,31}$")]
Seconds = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(gt=0)]
SecretUrl = Annotated[SecretStr, AfterValidator(_http_url)]


def amount_setting(key: str, text: str, decimals: int) -> int:
    """The base units of an amount in the config, or a refusal that names its key."""
    try:
        return parse_amount(text, decimals, allow_zero=True)
    except Invalid:
        expected = f'an amount such as "0.5" with at most {decimals} decimals'
        raise Refusal.mismatch(key, expected, repr(text)) from None
