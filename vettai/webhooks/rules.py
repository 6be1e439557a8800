"""Which events an endpoint gets, and how long a failure waits."""

from fnmatch import fnmatchcase

from vettai.settings.webhooks import Endpoint

# The longest wait of new events, so that they flow again soon after an endpoint is back.
_REST_SECONDS_MAX = 30


def wanted(endpoint: Endpoint, event_type: str) -> bool:
    return any(fnmatchcase(event_type, pattern) for pattern in endpoint.events)


def retry_seconds(endpoint: Endpoint, failures: int) -> float:
    """Return how long to wait before retrying an event that has failed this many times."""
    return min(endpoint.retry_seconds * 2.0 ** min(failures - 1, 64), endpoint.retry_seconds_max)


def rest_seconds(endpoint: Endpoint, failures: int) -> float:
    """Return how long new events wait, after this many rounds in a row that delivered nothing."""
    return min(retry_seconds(endpoint, failures), _REST_SECONDS_MAX) if failures else 0
