"""Payouts a second from HTTP request to booked, side by side with the baselines."""

from collections.abc import Iterator

from bench import Figure, _baselines
from bench._rig import new_recipients, open_rig, payouts_to

COUNT = 10_000


def vettai(asset: str, count: int, *, batched: bool = False) -> tuple[float, float]:
    """The rate, and the service's peak memory."""
    with open_rig() as rig:
        rig.add_evm(account=batched, max_in_flight=16 if batched else 4096)
        rig.start()
        recipients = new_recipients(count)
        rate = rig.pay_all(payouts_to(recipients, asset))
        rig.require_paid_once(asset, recipients)
        return rate, rig.peak_megabytes()


def run() -> Iterator[Figure]:
    yield Figure("baseline: one payout every 1.5 s", _baselines.one_at_a_time(6), "/s")
    dbos = _baselines.dbos(1000)
    yield Figure("baseline: DBOS and web3.py, token", dbos, "/s")
    viem = {}
    for asset, name in (("USDC", "token"), ("ETH", "coin")):
        yield Figure(f"ceiling: signed beforehand, {name}", _baselines.ceiling(asset, COUNT), "/s")
        viem[asset] = _baselines.viem(asset, COUNT)
        yield Figure(f"baseline: viem, {name}", viem[asset], "/s")
        rate, megabytes = vettai(asset, COUNT)
        yield Figure(f"one transaction each, {name}", rate, "/s")
        yield Figure("  against viem", rate / viem[asset], "x", "1.2")
        if asset == "USDC":
            yield Figure("  against DBOS", rate / dbos, "x", "10")
        yield Figure("  peak memory", megabytes, "MB", "under 250")
    rate, _ = vettai("USDC", COUNT, batched=True)
    yield Figure("batched, token", rate, "/s")
    yield Figure("  against viem", rate / viem["USDC"], "x", "3")
