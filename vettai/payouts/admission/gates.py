"""The gates, as pure rules. A gate's name is also the reason of a payout that it holds."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date

from vettai.config import Config
from vettai.payouts.model import COLD_SWEEP, EVACUATION, NewPayout, Payout
from vettai.settings.rewards import AssetLimits

RECIPIENT_GATE = "per_recipient_daily"
IP_GATE = "recipients_per_ip_daily"
TOTAL_GATE = "budget_total"
APPROVAL_GATE = "approval"
OUTFLOW_GATE = "daily_outflow"
NO_BUDGET = "unknown_budget"
"""Holds a claim whose budget has left the config, since its caps cannot be known."""

Candidate = NewPayout | Payout

_NO_LIMITS = AssetLimits()


@dataclass
class Usage:
    """What is used on one UTC day, as far as it bears on the payouts at hand."""

    day: date
    outflow: Counter[str] = field(default_factory=Counter)
    by_budget: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By asset and budget, over all time."""
    by_recipient: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By budget and recipient."""
    recipients_by_ip: defaultdict[tuple[str, bytes], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By budget and hashed address."""

    def add(self, payout: Candidate) -> None:
        self.outflow[payout.asset] += payout.amount
        if payout.budget:
            self.by_budget[payout.asset, payout.budget] += payout.amount
            self.by_recipient[payout.budget, payout.recipient] += payout.amount
            if payout.ip_hash:
                self.recipients_by_ip[payout.budget, payout.ip_hash].add(payout.recipient)


def pass_gates(config: Config, usage: Usage, payout: Candidate, overrides: Collection[str] = ()) -> str | None:
    """Return the first gate that holds a payout. If none does, add the payout to `usage` and return None."""
    if _is_exempt(payout):
        return None
    for gate in _closed_gates(config, usage, payout):
        if gate not in overrides:
            return gate
    usage.add(payout)
    return None


def awaits_approval(config: Config, payout: Payout) -> bool:
    """Whether it needs an admin's approval and has none, whichever gate holds it just now."""
    return not _is_exempt(payout) and APPROVAL_GATE not in payout.overrides and _is_large(config, payout)


def uses_allowance(config: Config, payout: Candidate) -> bool:
    limited = payout.budget is not None or _limits(config, payout).daily_outflow is not None
    return limited and not _is_exempt(payout)


def _closed_gates(config: Config, usage: Usage, payout: Candidate) -> Iterator[str]:
    if payout.budget:
        yield from _closed_caps(config, usage, payout, payout.budget)
    if _is_large(config, payout):
        yield APPROVAL_GATE
    if _over(usage.outflow[payout.asset] + payout.amount, _limits(config, payout).daily_outflow):
        yield OUTFLOW_GATE


def _closed_caps(config: Config, usage: Usage, claim: Candidate, budget: str) -> Iterator[str]:
    caps = config.caps.get(budget)
    if caps is None or caps.asset != claim.asset:
        yield NO_BUDGET
        return
    if _over(usage.by_recipient[budget, claim.recipient] + claim.amount, caps.per_recipient_daily):
        yield RECIPIENT_GATE
    if claim.ip_hash:
        paid = usage.recipients_by_ip[budget, claim.ip_hash]
        if _over(len(paid) + (claim.recipient not in paid), caps.recipients_per_ip_daily):
            yield IP_GATE
    if _over(usage.by_budget[claim.asset, budget] + claim.amount, caps.total):
        yield TOTAL_GATE


def _is_exempt(payout: Candidate) -> bool:
    """Whether the money stays the treasury's: it goes to another of its wallets, or to a cold address."""
    return payout.debit.startswith("wallet:") or payout.kind in (COLD_SWEEP, EVACUATION)


def _is_large(config: Config, payout: Candidate) -> bool:
    return _over(payout.amount, _limits(config, payout).approval_above)


def _limits(config: Config, payout: Candidate) -> AssetLimits:
    return config.limits.get(payout.asset, _NO_LIMITS)


def _over(amount: int, cap: int | None) -> bool:
    return cap is not None and amount > cap
