"""A backend that keeps paying on both rails, and the audit of what it was promised."""

import itertools

import httpx
import trio

from tests.payouts.faults import evm_books_match, nim_received, nothing_unexplained, until_counts
from tests.world import NIM, USDC, eventually, evm_recipient, nimiq_recipient


class Backend:
    def __init__(self, evm, nimiq):
        self.acknowledged = {}
        self.running = True
        self._evm, self._nimiq = evm, nimiq
        self._numbers = itertools.count()

    async def keep_paying(self, *apis):
        """Send each payout to every one of the processes at once, and again until it is acknowledged."""
        while self.running:
            number = next(self._numbers)
            asset, to = ("NIM", nimiq_recipient()) if number % 2 else ("USDC", evm_recipient())
            payout = {"id": f"p{number}", "asset": asset, "to": to, "amount": "1"}
            async with trio.open_nursery() as nursery:
                for api in apis:
                    nursery.start_soon(eventually, lambda api=api, payout=payout: self._submit(api, payout))
            await trio.sleep(0.03)

    async def _submit(self, api, payout):
        try:
            response = await api.post("/v1/payouts", json=payout)
        except httpx.TransportError:
            return False
        assert response.status_code in (200, 202, 503), response.text
        if response.is_success:
            self.acknowledged[payout["id"]] = payout
        return response.is_success

    async def until_more(self, number):
        target = len(self.acknowledged) + number
        await eventually(lambda: len(self.acknowledged) >= target)

    async def assert_each_paid_once(self, api):
        await until_counts(api, paid=len(self.acknowledged), queued=0, sending=0, needsReview=0)
        on_evm, on_nimiq = (
            [payout["to"] for payout in self.acknowledged.values() if payout["asset"] == asset]
            for asset in ("USDC", "NIM")
        )
        assert [self._evm.usdc(to) for to in on_evm] == [USDC] * len(on_evm)
        assert self._evm.nonce("pending") == len(on_evm)
        self._nimiq.chain.finalize()
        assert nim_received(self._nimiq) == dict.fromkeys(on_nimiq, NIM)
        assert not any(wallet["paused"] for wallet in (await api.read("/v1/status"))["wallets"])
        await evm_books_match(api, self._evm)
        await nothing_unexplained(api)
