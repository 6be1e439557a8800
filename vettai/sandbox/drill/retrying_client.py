"""Calls the API as an app would: it sends the same request to one process after another until it has an answer."""

import random
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from vettai.sandbox.drill.violations import ViolationLog

Json = dict[str, Any]

# Short enough to leave a request behind in a frozen process, which then wakes up to a duplicate.
_FIRST_TIMEOUT_SECONDS = 1.5
_PATIENCE_SECONDS = 120
_RETRY_STATUSES = (429, 503)


class NotAcknowledged(Exception):
    """The request was not acknowledged, so it may or may not have taken effect."""


class RetryingClient:
    def __init__(self, ports: Sequence[int], key: str, violations: ViolationLog, stop: threading.Event) -> None:
        self.retries = 0
        self._stop = stop
        self._avoided_until = dict.fromkeys(ports, 0.0)
        self._violations = violations
        headers = {"authorization": f"Bearer {key}"}
        self._http = httpx.Client(headers=headers, trust_env=False, verify=False)

    def close(self) -> None:
        self._http.close()

    def post(self, path: str, body: Json | None = None, headers: Mapping[str, str] = {}) -> Json:
        return self._body(self._request("POST", path, body, headers))

    def try_post(
        self, path: str, body: Json | None = None, refusal: int = 409, headers: Mapping[str, str] = {}
    ) -> Json | None:
        """Like `post`, but returns None if the service answers with the status `refusal`."""
        response = self._request("POST", path, body, headers, refusal)
        return None if response.status_code == refusal else self._body(response)

    def get(self, path: str) -> Json:
        return self._body(self._request("GET", path, None, {}))

    def _body(self, response: httpx.Response) -> Json:
        if not response.is_success:
            self._record_violation(response)
            raise NotAcknowledged
        answer: Json = response.json()
        return answer

    def _request(
        self, method: str, path: str, body: Json | None, headers: Mapping[str, str], refusal: int | None = None
    ) -> httpx.Response:
        deadline, timeout = time.monotonic() + _PATIENCE_SECONDS, _FIRST_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            port = self._next_port()
            url = f"http://127.0.0.1:{port}{path}"
            try:
                response = self._http.request(method, url, json=body, headers=headers, timeout=timeout)
            except httpx.TimeoutException:
                self._avoided_until[port] = time.monotonic() + _FIRST_TIMEOUT_SECONDS
                timeout *= 2
            except httpx.TransportError:
                pass
            else:
                if response.status_code == 500:
                    self._record_violation(response)
                elif response.status_code == refusal or response.status_code not in _RETRY_STATUSES:
                    return response
            self.retries += 1
            if self._stop.wait(0.05):
                raise NotAcknowledged
        self._violations.add("unanswered", f"{method} {path} for {_PATIENCE_SECONDS} s")
        raise NotAcknowledged

    def _next_port(self) -> int:
        """As a load balancer would, it leaves a process that has timed out alone for a while."""
        ports = self._avoided_until
        return random.choice([port for port, until in ports.items() if until < time.monotonic()] or list(ports))

    def _record_violation(self, response: httpx.Response) -> None:
        self._violations.add("unanswered", f"{response.url.path}: {response.status_code} {response.text[:200]}")
