"""The service's own web server and framework, with a handler that does nothing."""

import sys

import trio
from fastapi import FastAPI, Response

from actors.context import ActorContext
from actors.gateway import open_socket, run_gateway
from supervisors.service import tune_collector
from vettai.settings.service import HttpSettings

app = FastAPI()


@app.post("/")
async def nothing() -> Response:
    return Response()


async def main() -> None:
    tune_collector()
    await run_gateway(app, open_socket(HttpSettings(listen=sys.argv[1])), ActorContext(booting=True))


trio.run(main)
