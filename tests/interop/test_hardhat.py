"""The EVM rail against a second implementation of a node, with its own wording and its own mempool."""

from contextlib import closing, contextmanager

import pytest

from tests.hurry import retry_at_once
from tests.interop.programs import npm_package, program
from tests.payouts.faults import admin, evm_books_match, nothing_unexplained, pay_all, until_attempts, until_counts
from tests.world import ETHER, USDC, eventually, evm_recipient
from vettai.sandbox.evm import EvmChain
from vettai.sandbox.processes import bare_environment, child_process, free_port
from vettai.sandbox.service import wait_until

CHAIN_ID = 957
CONFIG = f"module.exports = {{networks: {{hardhat: {{chainId: {CHAIN_ID}, loggingEnabled: false}}}}}};"


class HardhatChain(EvmChain):
    def rpc(self, method, *params):
        return super().rpc(method.replace("anvil_", "hardhat_"), *params)


@pytest.fixture(scope="module")
def hardhat(tmp_path_factory):
    project, port = tmp_path_factory.mktemp("hardhat"), free_port()
    (project / "hardhat.config.js").write_text(CONFIG)
    (project / "node_modules").symlink_to(npm_package("hardhat", "2.29.1") / "node_modules")
    command = [program("node", "nodejs"), "node_modules/hardhat/internal/cli/bootstrap.js", "node"]
    # Hardhat takes CI to mean that nobody is there to ask about telemetry, and then sends none.
    environment = bare_environment() | {"HOME": str(project), "CI": "true"}
    with (
        (project / "log").open("w") as log,
        child_process(
            [*command, "--hostname", "127.0.0.1", "--port", str(port)],
            env=environment,
            cwd=project,
            stdout=log,
            stderr=log,
        ),
        closing(HardhatChain(f"http://127.0.0.1:{port}", CHAIN_ID)) as chain,
    ):
        wait_until(lambda: chain.rpc("eth_chainId"), "Hardhat's node")
        yield chain


@pytest.fixture(autouse=True)
def hardhat_in_place_of_anvil(hardhat, monkeypatch):
    @contextmanager
    def node(_chain_id):
        hardhat.rpc("evm_setAutomine", True)
        yield hardhat

    monkeypatch.setattr("tests.world.anvil", node)


@pytest.mark.parametrize(("account", "fees"), [(False, "auto"), (True, "auto"), (False, "legacy")])
async def test_coin_and_tokens_are_paid_and_deposits_are_booked(world, account, fees):
    evm = world.evm(account=account)
    evm.network["fees"] = fees
    everyone = [evm_recipient() for _ in range(3)]
    async with world.serve() as api:
        await pay_all(api, "USDC", everyone, prefix="token")
        await pay_all(api, "ETH", everyone, prefix="coin")
        await until_counts(api, paid=6)
        assert [(evm.usdc(to), evm.chain.coin_balance(to)) for to in everyone] == [(USDC, ETHER)] * 3
        evm.mint(evm.holder, 7 * USDC)
        await evm_books_match(api, evm)
        await nothing_unexplained(api)


async def test_its_words_for_a_revert_fail_a_doomed_payout_alone(world):
    evm = world.evm(token="QuirkyToken", account=True)
    everyone = [evm_recipient() for _ in range(4)]
    evm.chain.send(evm.token, "setBlocked(address,bool)", everyone[1], True)
    async with world.serve() as api:
        await retry_at_once(api)
        await pay_all(api, "USDC", everyone)
        await until_counts(api, paid=3, failed=1)
        assert ([evm.usdc(to) for to in everyone], evm.nonce()) == ([USDC, 0, USDC, USDC], 1)


async def test_its_mempool_takes_a_bump_and_a_noop(world):
    evm = world.evm()
    evm.network["bump_after_seconds"] = 0.05
    evm.automine(False)
    everyone = [evm_recipient() for _ in range(2)]
    async with world.serve() as api:
        await pay_all(api, "USDC", everyone)
        await eventually(lambda: evm.nonce("pending") == 2)
        evm.chain.rpc("hardhat_setNextBlockBaseFeePerGas", hex(50 * 10**9))
        evm.chain.mine()
        await until_attempts(api, 4)
        await admin(api, "/v1/payouts/p1/cancel")
        [noop] = await eventually(lambda: api.sql("SELECT hash FROM attempts WHERE noop"))
        await eventually(lambda: evm.chain.rpc("eth_getTransactionByHash", noop["hash"]))
        evm.chain.mine()
        await until_counts(api, paid=1, cancelled=1)
        assert [evm.usdc(to) for to in everyone] == [USDC, 0]
        await evm_books_match(api, evm)
        await nothing_unexplained(api)
