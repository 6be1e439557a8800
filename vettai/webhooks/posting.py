"""Signing events and posting them. No error or log line here quotes a secret, a URL or an answer."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import aclosing, suppress
from datetime import UTC, datetime

import httpx
import orjson
import trio
from standardwebhooks import Webhook

from vettai.db.events import Event, event_view
from vettai.errors import Refusal
from vettai.settings.webhooks import Endpoint
from vettai.webhooks.rounds import ROUND_SECONDS, Outcomes, Round

_SECRET = re.compile(r"whsec_[A-Za-z0-9+/]{32,}={0,2}")
_ANSWER_BYTES_MAX = 64 * 1024


def new_secret() -> str:
    return f"whsec_{base64.b64encode(os.urandom(32)).decode()}"


class WebhookPoster:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._secrets = _load_secrets(name, endpoint)
        try:
            self._url = httpx.URL(endpoint.url.get_secret_value())
        except (httpx.InvalidURL, ValueError):
            raise Refusal.mismatch(f"webhooks.{name}.url", "a valid URL", "something else (not shown)") from None
        self._http = httpx.AsyncClient(
            timeout=None,
            follow_redirects=False,
            headers={"user-agent": "Vettai", "content-type": "application/json"},
            transport=httpx.AsyncHTTPTransport(),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def send(self, claimed: Round, outcomes: Outcomes) -> None:
        """Post a round's events. `outcomes` is filled in as it goes, so it is accurate even after a cancellation."""
        deadline = trio.current_time() + ROUND_SECONDS

        async def work(events: Iterator[Event]) -> None:
            while trio.current_time() < deadline and (event := next(events, None)):
                outcomes[event.id] = "interrupted"
                outcomes[event.id] = await self._post(event)

        waiting = iter(claimed.events)
        async with trio.open_nursery() as nursery:
            for _ in range(self._endpoint.concurrency):
                nursery.start_soon(work, waiting)

    async def _post(self, event: Event) -> str | None:
        """Post one event. Returns why it failed, or None if it was delivered."""
        body = orjson.dumps(event_view(event))
        failure: str | None = f"no answer in {self._endpoint.timeout_seconds:g} s"
        try:
            with trio.move_on_after(self._endpoint.timeout_seconds):
                async with self._http.stream(
                    "POST", self._url, content=body, headers=self._sign(event, body)
                ) as answer:
                    failure = None if answer.is_success else f"HTTP {answer.status_code}"
                    await _drain(answer)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            return type(error).__name__
        return failure

    def _sign(self, event: Event, body: bytes) -> dict[str, str]:
        # The time is part of the id because a restored database reuses event ids, which receivers would drop as
        # duplicates.
        message_id = f"evt_{event.id}_{event.at:%Y%m%d%H%M%S%f}"
        now = datetime.now(UTC)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(secret.sign(message_id, now, body) for secret in self._secrets),
        }


async def _drain(answer: httpx.Response) -> None:
    """Read and discard a short body, so that the connection can be used again."""
    with suppress(httpx.HTTPError):
        async with aclosing(answer.aiter_raw()) as chunks:  # type: ignore[type-var]
            async for _ in chunks:
                if answer.num_bytes_downloaded > _ANSWER_BYTES_MAX:
                    return


def _load_secrets(name: str, endpoint: Endpoint) -> list[Webhook]:
    """Load the endpoint's signing secrets. There are two while one is being replaced."""
    path = endpoint.secret_file
    key = f"webhooks.{name}.{'secret_file' if path else 'secret_env'}"
    try:
        text = path.read_text("utf-8-sig", "replace") if path else os.environ.get(str(endpoint.secret_env), "")
    except OSError as error:
        raise Refusal.mismatch(key, "a readable file", f"one that is not: {error.strerror}") from None
    secrets = text.split()
    with suppress(ValueError):
        if secrets and all(map(_SECRET.fullmatch, secrets)):
            return [Webhook(secret) for secret in secrets]
    expected = "a secret from `vettai webhooks secret`: whsec_ and at least 24 bytes in base64"
    raise Refusal.mismatch(key, expected, "something else" if secrets else "nothing")
