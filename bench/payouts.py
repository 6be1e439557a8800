"""Payouts a second from HTTP request to booked, side by side with the baselines."""

from collections.abc import Iterator

from bench import Figure, _baselines
from bench._rig import new_recipients, open_rig, payouts_to

COUNT, LARGE_COUNT = 10_000, 50_000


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
    for asset, name in (("USDC", "token"), ("ETH", "coin")):
        yield Figure(f"ceiling: signed beforehand, {name}", _baselines.ceiling(asset, COUNT), "/s")
        viem, checked = (_baselines.viem(asset, COUNT, receipts=receipts) for receipts in (False, True))
        yield Figure(f"baseline: viem, {name}", viem, "/s")
        yield Figure(f"baseline: viem reading every receipt, {name}", checked, "/s")
        for batched in (False, True) if asset == "USDC" else (False,):
            rate, megabytes = vettai(asset, COUNT, batched=batched)
            yield Figure(f"{'batched' if batched else 'one transaction each'}, {name}", rate, "/s")
            yield Figure("  against viem", rate / viem, "x", "3" if batched else "1.2")
            yield Figure("  against viem reading every receipt", rate / checked, "x")
            if asset == "USDC" and not batched:
                yield Figure("  against DBOS", rate / dbos, "x", "10")
            yield Figure("  peak memory", megabytes, "MB", "under 250")
    viem, (rate, megabytes) = _baselines.viem("USDC", LARGE_COUNT), vettai("USDC", LARGE_COUNT, batched=True)
    yield Figure(f"baseline: viem, token, {LARGE_COUNT:,}", viem, "/s")
    yield Figure(f"batched, token, {LARGE_COUNT:,}", rate, "/s")
    yield Figure("  against viem", rate / viem, "x", "3")
    yield Figure("  peak memory", megabytes, "MB", "under 250")
