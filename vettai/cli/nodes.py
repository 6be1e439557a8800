"""Nodes for a command that reads the chains by itself, with no service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from vettai.chains.rpc import Nodes
from vettai.chains.transport import Transport, http_client
from vettai.config import Config


@asynccontextmanager
async def open_nodes(config: Config) -> AsyncIterator[Nodes]:
    async with http_client() as client:
        yield {name: Transport(name, each, client) for name, each in config.networks.items()}
