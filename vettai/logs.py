"""Structured logs: JSON lines, or readable text on a terminal, with credentials taken out."""

import logging
import sys
from typing import Any, TextIO
from urllib.parse import parse_qsl, unquote, urlsplit

import orjson
import structlog

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()

# Shorter parts of a URL, such as "v2" or "mainnet", are not secrets and would garble other text.
_SECRET_LENGTH_MIN = 8

_secrets: list[str] = []


def hide_credentials(url: str, *, in_path: bool = True) -> None:
    """Have `scrub` remove this URL's password and, `in_path`, every part in which providers put a key."""
    parts = urlsplit(url)
    login = parts.netloc.rpartition("@")[0]
    query = dict(parse_qsl(parts.query))
    pieces = [parts.password or "", query.get("password", "")]
    if in_path:
        pieces += [parts.username or "", *parts.path.split("/"), *query.values()]
    found = {form for piece in pieces for form in (piece, unquote(piece)) if len(form) >= _SECRET_LENGTH_MIN}
    if login:
        found.add(f"{login}@")
    _secrets[:] = sorted({*_secrets, *found}, key=len, reverse=True)


def scrub(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "***")
    return text


def configure_logs(level: str = "info", stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    render = _as_text if stream.isatty() else _as_json
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            lambda logger, method, entry: scrub(render(logger, method, entry)),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stream),
        cache_logger_on_first_use=True,
    )
    # httpx logs whole URLs below this level.
    logging.basicConfig(level=logging.WARNING, handlers=[_Forward()], force=True)


def _as_json(_logger: Any, _method: str, entry: Any) -> str:
    return orjson.dumps(entry, default=str).decode()


# Quoting every string keeps other people's text from moving the cursor or forging a line.
_as_text = structlog.dev.ConsoleRenderer(repr_native_str=True, exception_formatter=structlog.dev.plain_traceback)


class _Forward(logging.Handler):
    """Gives libraries' warnings the same format and scrubbing as our own."""

    def emit(self, record: logging.LogRecord) -> None:
        log.warning("library", name=record.name, message=record.getMessage(), exc_info=record.exc_info)
