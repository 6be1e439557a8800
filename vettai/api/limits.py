"""Refuses a body that is too large, or a URL with a NUL (which PostgreSQL rejects), before any handler runs."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vettai.api.problems import problem_response
from vettai.errors import TooLarge

BODY_BYTES_MAX = 64 * 1024
BATCH_BODY_BYTES_MAX = 4 * 1024 * 1024


class RequestLimits:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return await problem_response(422, "invalid_request", "the URL holds a NUL")(scope, receive, send)
        limit = BATCH_BODY_BYTES_MAX if scope["path"].endswith("/batch") else BODY_BYTES_MAX
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise TooLarge("too_large", f"the body of this call may have at most {limit} bytes")
            return message

        return await self._app(scope, counted, send)
