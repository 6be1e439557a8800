"""Many HTTP clients in one thread, light enough to leave the server a core."""

import asyncio
import re
import time
from collections.abc import Iterable

import httpx
import orjson

_LENGTH = re.compile(rb"content-length: (\d+)", re.I)


def post_all(api: httpx.Client, path: str, bodies: Iterable[object], clients: int) -> tuple[float, list[float]]:
    """Requests a second, and each one's seconds in ascending order."""
    head = f"POST {path} HTTP/1.1\r\nhost: bench\r\nauthorization: {api.headers['authorization']}\r\n".encode()
    head += b"content-type: application/json\r\ncontent-length: "
    requests = iter([b"%s%d\r\n\r\n%s" % (head, len(body), body) for body in map(orjson.dumps, bodies)])
    seconds: list[float] = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection(api.base_url.host, api.base_url.port)
        for request in requests:
            sent = time.perf_counter()
            writer.write(request)
            headers = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(_LENGTH.findall(headers)[0]))
            if not headers.startswith(b"HTTP/1.1 20"):
                raise SystemExit(body.decode())
            seconds.append(time.perf_counter() - sent)
        writer.close()

    async def everyone() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    started = time.perf_counter()
    asyncio.run(everyone())
    return len(seconds) / (time.perf_counter() - started), sorted(seconds)


def percentile_ms(ascending_seconds: list[float], percent: int) -> float:
    return 1000 * ascending_seconds[(len(ascending_seconds) - 1) * percent // 100]
