import os
import sys
from pathlib import Path

import httpx

from tests.integrating.support import vettai
from tests.world import USDC, eventually, evm_recipient
from vettai.sandbox.processes import child_process, free_port

BACKEND = Path(__file__).parents[2] / "examples" / "backend.py"


async def test_the_example_pays_a_claim_once_and_believes_only_signed_webhooks(world, monkeypatch):
    evm, port, player = world.evm(), free_port(), evm_recipient()
    secret = (await vettai(None, "webhooks", "secret")).output.strip()
    monkeypatch.setenv("VETTAI_WEBHOOK_SECRET", secret)
    url = f"http://127.0.0.1:{port}"
    world.config["webhooks"] = {"game": {"url": f"{url}/webhooks", "secret_env": "VETTAI_WEBHOOK_SECRET"}}
    world.config["webhooks"]["game"] |= {"retry_seconds": 0.1, "retry_seconds_max": 0.2}

    async def rewards():
        try:
            return (await game.get("/rewards")).json()
        except httpx.ConnectError:
            return None

    async def is_up():
        return await rewards() == {}

    async def is_paid():
        return (await rewards()).get("quest:7:42", {}).get("status") == "paid"

    async with world.serve() as api, httpx.AsyncClient(base_url=url, trust_env=False, timeout=30) as game:
        environment = os.environ | {"VETTAI_URL": str(api.base_url), "VETTAI_API_KEY": api.key}
        with child_process([sys.executable, str(BACKEND), str(port)], env=environment):
            await eventually(is_up)
            claim = {"quest": 7, "player": 42, "address": player}
            attempts = [claim, claim, claim | {"address": evm_recipient()}, claim | {"address": "0x1"}]
            assert [(await game.post("/claims", json=each)).status_code for each in attempts] == [200, 200, 409, 422]
            await eventually(is_paid)
            assert (await rewards())["quest:7:42"]["txHash"] == (await api.payout("quest:7:42"))["txHash"]
            assert (await game.post("/webhooks", json={"type": "payout.failed"})).status_code == 401
    assert evm.usdc(player) == 2.5 * USDC
