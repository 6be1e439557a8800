"""An app's backend: it sends the same request to one process after another until it has an answer."""

import random
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from vettai.sandbox.drill.findings import Findings

Json = dict[str, Any]

# Short enough to leave a request behind in a frozen process, which then wakes up to a duplicate.
_FIRST_TIMEOUT_SECONDS = 1.5
_PATIENCE_SECONDS = 120
_NOT_NOW = (429, 503)


class GaveUp(Exception):
    """The request was not acknowledged, so it may or may not have taken effect."""


class Backend:
    def __init__(self, ports: Sequence[int], key: str, findings: Findings, over: threading.Event) -> None:
        self.retries = 0
        self._over = over
        self._shunned_until = dict.fromkeys(ports, 0.0)
        self._findings = findings
        headers = {"authorization": f"Bearer {key}"}
        self._http = httpx.Client(headers=headers, trust_env=False, verify=False)

    def close(self) -> None:
        self._http.close()

    def post(self, path: str, body: Json | None = None, headers: Mapping[str, str] = {}) -> Json:
        return self._answer(self._ask("POST", path, body, headers))

    def attempt(self, path: str, body: Json | None = None, refusal: int = 409) -> Json | None:
        """A POST that may rightly be refused, which gives none."""
        response = self._ask("POST", path, body, {})
        return None if response.status_code == refusal else self._answer(response)

    def get(self, path: str) -> Json:
        return self._answer(self._ask("GET", path, None, {}))

    def _answer(self, response: httpx.Response) -> Json:
        if not response.is_success:
            self._complain(response)
            raise GaveUp
        answer: Json = response.json()
        return answer

    def _ask(self, method: str, path: str, body: Json | None, headers: Mapping[str, str]) -> httpx.Response:
        deadline, timeout = time.monotonic() + _PATIENCE_SECONDS, _FIRST_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            port = self._next_port()
            url = f"http://127.0.0.1:{port}{path}"
            try:
                response = self._http.request(method, url, json=body, headers=headers, timeout=timeout)
            except httpx.TimeoutException:
                self._shunned_until[port] = time.monotonic() + _FIRST_TIMEOUT_SECONDS
                timeout *= 2
            except httpx.TransportError:
                pass
            else:
                if response.status_code == 500:
                    self._complain(response)
                elif response.status_code not in _NOT_NOW:
                    return response
            self.retries += 1
            if self._over.wait(0.05):
                raise GaveUp
        self._findings.add("unanswered", f"{method} {path} for {_PATIENCE_SECONDS} s")
        raise GaveUp

    def _next_port(self) -> int:
        """As a load balancer would, it leaves a process that has timed out alone for a while."""
        ports = self._shunned_until
        return random.choice([port for port, until in ports.items() if until < time.monotonic()] or list(ports))

    def _complain(self, response: httpx.Response) -> None:
        self._findings.add("unanswered", f"{response.url.path}: {response.status_code} {response.text[:200]}")
