"""Serves the console's files. They hold no data: the page asks for a key, and sends it as any client does.

No cookie is ever set, so a request that another site provokes carries no credential.
"""

from importlib import resources

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from vettai.errors import NotFound

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {file.name: file.read_bytes() for file in resources.files(__package__).joinpath("static").iterdir()}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses to turn any string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-cache",
}

pages = APIRouter(include_in_schema=False)


@pages.get("/")
@pages.get("/console")
async def to_console() -> Response:
    # Relative, as every link of the console is, so that a proxy may add a prefix.
    return RedirectResponse("console/")


@pages.get("/console/")
async def console_page() -> Response:
    return await console_file("index.html")


@pages.get("/console/{name}")
async def console_file(name: str) -> Response:
    if name not in _FILES:
        raise NotFound("not_found", "the console has no such file")
    return Response(_FILES[name], headers=_HEADERS, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])
