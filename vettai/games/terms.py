"""The terms of a room: how its games are scored and paid. Each game keeps a copy from when it started."""

from typing import Literal, NamedTuple, NotRequired, cast

from typing_extensions import TypedDict

from vettai.config import Config
from vettai.errors import Invalid
from vettai.money import format_amount, parse_amount
from vettai.views import Amount

Settlement = Literal["live", "sealed", "live_split"]
Scoring = Literal["external", "linear"]

# Column and row of a sprite sheet of 15 by 10.
_DEFAULT_CODES = [f"{column:02}{row:02}" for row in range(10) for column in range(15)]
_TOURNAMENT_TERMS = (
    "entry_fee",
    "pool_share_percent",
    "start_threshold",
    "gather_seconds",
    "consolation_asset",
    "pool_from_first_entry",
    "refund_on_void",
)


class Terms(NamedTuple):
    """Amounts are decimals in whole units, because an asset's decimals can change until it is first booked."""

    settlement: Settlement
    scoring: Scoring
    asset: str
    seed_pool: str
    duration_seconds: float
    weights: list[int] = [40, 25, 15, 12, 8]
    codes: list[str] | None = None
    entry_fee: str = "0"
    pool_share_percent: int = 0
    start_threshold: int = 1
    gather_seconds: float = 86_400
    consolation_asset: str | None = None
    pool_from_first_entry: bool = False
    refund_on_void: bool = False
    guesses_per_member: int | None = None
    daily_seed_cap: str | None = None

    @property
    def code_set(self) -> list[str]:
        return self.codes or _DEFAULT_CODES

    @property
    def unused(self) -> list[str]:
        """The terms that this kind of game has no use for."""
        return [
            *(["weights"] if self.settlement == "live" else ()),
            *(["codes"] if self.scoring == "external" and self.settlement != "sealed" else ()),
            *(["guesses_per_member"] if self.scoring == "external" else ()),
            *(_TOURNAMENT_TERMS if self.settlement != "live_split" else ()),
        ]

    @property
    def unused_defaults(self) -> "TermChanges":
        return cast(TermChanges, {name: self._field_defaults[name] for name in self.unused})


class TermChanges(TypedDict, total=False):
    """New values for some of the fields of `Terms`."""

    settlement: Settlement
    scoring: Scoring
    asset: str
    seed_pool: str
    duration_seconds: float
    weights: list[int]
    codes: list[str] | None
    entry_fee: str
    pool_share_percent: int
    start_threshold: int
    gather_seconds: float
    consolation_asset: str | None
    pool_from_first_entry: bool
    refund_on_void: bool
    guesses_per_member: int | None
    daily_seed_cap: str | None


class TermsView(TypedDict):
    """Terms that the kind of game has no use for are left out."""

    settlement: Settlement
    scoring: Scoring
    asset: str
    seedPool: Amount
    durationSeconds: float
    dailySeedCap: NotRequired[Amount | None]
    weights: NotRequired[list[int] | None]
    codes: NotRequired[list[str] | None]
    guessesPerMember: NotRequired[int | None]
    entryFee: NotRequired[Amount | None]
    poolSharePercent: NotRequired[int | None]
    startThreshold: NotRequired[int | None]
    gatherSeconds: NotRequired[float | None]
    consolationAsset: NotRequired[str | None]
    poolFromFirstEntry: NotRequired[bool | None]
    refundOnVoid: NotRequired[bool | None]


def checked_terms(config: Config, terms: Terms) -> Terms:
    """Validate terms, normalize their amounts and reset the unused ones. Raises `Invalid`."""
    decimals = config.asset(terms.asset).decimals
    seed, fee = (parse_amount(text, decimals, allow_zero=True) for text in (terms.seed_pool, terms.entry_fee))
    if fee and "entry_fee" in terms.unused:
        raise Invalid("invalid_terms", f"a {terms.settlement} room charges no entryFee; leave it out, or send 0")
    terms = terms._replace(seed_pool=format_amount(seed, decimals), entry_fee=format_amount(fee, decimals))
    terms = terms._replace(**terms.unused_defaults)
    if terms.daily_seed_cap is not None:
        cap = parse_amount(terms.daily_seed_cap, decimals, allow_zero=True)
        if cap < seed:
            raise Invalid("invalid_terms", "dailySeedCap is below seedPool, so no game could start")
        terms = terms._replace(daily_seed_cap=format_amount(cap, decimals))
    if terms.weights != sorted(terms.weights, reverse=True):
        raise Invalid("invalid_terms", "weights go from rank 1 down, and none may be above the one before it")
    if len(set(terms.code_set)) < len(terms.code_set):
        raise Invalid("invalid_terms", "codes must be distinct")
    if terms.start_threshold > config.games.members_max:
        raise Invalid("invalid_terms", f"startThreshold is above the {config.games.members_max} members of a full game")
    if terms.consolation_asset is not None and config.asset(terms.consolation_asset).wallet:
        raise Invalid("invalid_terms", "consolationAsset must be ledger-only, as nothing bounds what scores earn of it")
    return terms


def require_prize(config: Config, terms: Terms) -> None:
    """Raises `Invalid` if members could pay fees and then play for an empty pool.

    It is apart from `checked_terms` because a room that was stored with such terms plays on until it is edited.
    """
    if terms.entry_fee == "0" or terms.seed_pool != "0":
        return
    fee = parse_amount(terms.entry_fee, config.asset(terms.asset).decimals)
    if not (terms.pool_from_first_entry and fee * terms.pool_share_percent // 100):
        raise Invalid(
            "invalid_terms",
            "with an entryFee and no seedPool, the winners could get nothing: set a seedPool, "
            "or poolFromFirstEntry with a poolSharePercent that takes something from each fee",
        )


def terms_view(terms: Terms) -> TermsView:
    unused = terms.unused
    shown: TermsView = {
        "settlement": terms.settlement,
        "scoring": terms.scoring,
        "asset": terms.asset,
        "seedPool": terms.seed_pool,
        "durationSeconds": terms.duration_seconds,
        "dailySeedCap": terms.daily_seed_cap,
    }
    if "weights" not in unused:
        shown["weights"] = terms.weights
    if "codes" not in unused:
        shown["codes"] = terms.code_set
    if "guesses_per_member" not in unused:
        shown["guessesPerMember"] = terms.guesses_per_member
    if terms.settlement == "live_split":
        shown["entryFee"] = terms.entry_fee
        shown["poolSharePercent"] = terms.pool_share_percent
        shown["startThreshold"] = terms.start_threshold
        shown["gatherSeconds"] = terms.gather_seconds
        shown["consolationAsset"] = terms.consolation_asset
        shown["poolFromFirstEntry"] = terms.pool_from_first_entry
        shown["refundOnVoid"] = terms.refund_on_void
    return shown
