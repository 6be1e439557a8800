"""What `vettai check` looks at. It saves nothing, signs nothing and sends nothing."""

import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from supervisors.boot import rehearse_boot
from vettai.chains.families import FAMILIES, family_of, key_request
from vettai.chains.rpc import Node
from vettai.chains.settings import Wallet
from vettai.chains.transport import Endpoint, http_client
from vettai.cli.common import database_url
from vettai.cli.nodes import open_nodes
from vettai.config import Config
from vettai.config_fields import UNLIMITED
from vettai.db import DatabaseUnavailable, open_database
from vettai.errors import Problem, Refusal
from vettai.money import format_amount
from vettai.signing.keys import open_key

Level = Literal["ok", "warn", "FAIL"]


class Checks:
    def __init__(self, config: Config, config_path: Path, show: Callable[[Level, str, str], None]) -> None:
        """A private cluster is looked for beside `config_path`."""
        self._config = config
        self._config_path = config_path
        self._show = show
        self.failed = False

    async def run(self, keys: bool) -> None:
        with self._checking("limits"):
            self._limits()
        with self._checking("database"):
            await self._database()
        for wallet in self._config.wallets.values() if keys else ():
            with self._checking(key_request(wallet).source_key):
                await self._key(wallet)
        await self._nodes()
        async with open_nodes(self._config) as nodes:
            for name, wallet in self._config.wallets.items():
                with self._checking(f"wallets.{name}"):
                    await self._balances(wallet, nodes)

    def _say(self, level: Level, subject: str, message: str) -> None:
        self.failed |= level == "FAIL"
        self._show(level, subject, message)

    @contextmanager
    def _checking(self, subject: str) -> Iterator[None]:
        """One failure hides no other."""
        try:
            yield
        except (Refusal, Problem) as error:
            self._say("FAIL", subject, str(error).removeprefix(f"{subject}: "))

    def _limits(self) -> None:
        for symbol, asset in self._config.assets.items():
            if asset.wallet and asset.daily_outflow == UNLIMITED:
                self._say("warn", f"assets.{symbol}", "no daily_outflow, so a leaked API key can take all of it")
        self._config.require_outflow_limits()

    async def _database(self) -> None:
        if url := self._config.database_url:
            return await self._boot(url)
        self._config.require_database_url()
        from vettai.sandbox.postgres import find_binaries

        find_binaries()
        self._say("warn", "database", "a private cluster beside the config, which nothing backs up")
        if self._config_path.with_name(".vettai").exists():
            with database_url(self._config, self._config_path) as url:
                await self._boot(url)
        return None

    async def _boot(self, url: str) -> None:
        """Runs the service's own boot and rolls it back, so that both refuse the same databases."""
        query = "SELECT current_setting('server_version_num')::int / 10000, current_setting('fsync') = 'on'"
        async with open_database(url) as db:
            try:
                [(version, fsync)] = await db.read(lambda tx: tx.fetch(query))
                missing, laxer = await rehearse_boot(db, self._config)
            except DatabaseUnavailable as error:
                return self._say("FAIL", "database", repr(error.cause))
            except Refusal as refusal:
                return self._say("FAIL", "database", str(refusal).removeprefix("database.url: "))
        for each in laxer:
            self._say("warn", each.limit.setting, each.warning)
        if not fsync:
            self._say("warn", "database", "fsync is off, so a power cut can lose commits and pay twice")
        return self._say("ok", "database", f"PostgreSQL {version}; migrations to apply: {len(missing)}")

    async def _key(self, wallet: Wallet) -> None:
        async with open_key(key_request(wallet), wallet.address, family_of(wallet).address_of):
            path = wallet.settings.key_file
        if path and path.stat().st_mode & stat.S_IRWXO:
            self._say(
                "FAIL", key_request(wallet).source_key, f"every user of this machine can read it; run chmod 600 {path}"
            )
        else:
            self._say("ok", key_request(wallet).source_key, f"derives {wallet.address}")

    async def _nodes(self) -> None:
        """Each URL by itself, since fail-over would hide a dead one."""
        async with http_client() as client:
            for name, network in self._config.networks.items():
                for index, url in enumerate(network.rpc):
                    key = f"networks.{name}.rpc[{index}]"
                    with self._checking(key):
                        endpoint = Endpoint(key, url.get_secret_value(), network, client)
                        await FAMILIES[network.kind].verify_node(name, network, endpoint, key)
                        self._say("ok", key, f"serves {network.identity}")

    async def _balances(self, wallet: Wallet, nodes: Mapping[str, Node]) -> None:
        chain, subject = family_of(wallet).sender(wallet, nodes), f"wallets.{wallet.name}"
        await chain.verify()
        for holding, units in (await chain.new_planner()).snapshot.balances.items():
            held = f"{format_amount(units, holding.decimals)} {holding.asset} at {holding.address}"
            asset = self._config.assets.get(holding.asset)
            if not units and holding == wallet.gas:
                self._say("FAIL", subject, f"{held}, so it can send nothing; fund it")
            elif not units and asset and asset.wallet == wallet.name:
                self._say("warn", subject, f"{held}, so payouts of it will wait")
            else:
                self._say("ok", subject, held)
