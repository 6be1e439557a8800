"""ISO weeks in UTC. A week is known by its Monday."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from vettai.errors import Invalid


def week_of(moment: datetime) -> date:
    day = moment.astimezone(UTC).date()
    return day - timedelta(days=day.weekday())


def last_due_week(now: datetime, pay_after_seconds: int) -> date:
    """Return the newest week that ended at least `pay_after_seconds` ago."""
    return week_of(now - timedelta(weeks=1, seconds=pay_after_seconds))


def week_name(monday: date) -> str:
    year, number, _ = monday.isocalendar()
    return f"{year:04d}-W{number:02d}"


def parse_week(name: str) -> date:
    if match := re.fullmatch(r"([0-9]{4})-W([0-9]{2})", name):
        with suppress(ValueError):
            return date.fromisocalendar(int(match[1]), int(match[2]), 1)
    raise Invalid("invalid_week", 'a week is an ISO week that exists, such as "2027-W01"')
