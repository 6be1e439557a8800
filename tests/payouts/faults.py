"""Faults that tests put in the service's way, and the checks that follow them."""

import threading
from collections import Counter
from contextlib import asynccontextmanager

import trio

from tests.world import eventually
from vettai.sandbox.proxy import Call, DropConnection, RpcFault

SENDS = ("eth_sendRawTransaction", "pushTransaction", "sendRawTransaction")


class Script(dict):
    """Handlers by method for a chain's proxy. Other calls are forwarded, and `sent` lists every broadcast."""

    def __init__(self, side):
        self.sent = []
        side.proxy.intercept = self

    def __call__(self, call):
        if call.method in SENDS:
            self.sent.append(call.params[0])
        return self.get(call.method, Call.forward)(call)

    def on(self, methods, handler):
        self.update(dict.fromkeys(methods, handler))


class Stall:
    """A handler that keeps its callers waiting. With `forward`, the node gets each call before the wait."""

    def __init__(self, *, forward=False):
        self.reached = False
        self._forward = forward
        self._answers = False
        self._over = threading.Event()

    def __call__(self, call):
        answer = call.forward() if self._forward else None
        self.reached = True
        self._over.wait(60)
        if not self._answers:
            raise DropConnection
        return answer

    def answer(self):
        self._answers = True
        self._over.set()

    def hang_up(self):
        self._over.set()


def refuse(message, *, data=None, code=-32000, http_status=200):
    def handler(_call):
        raise RpcFault(code, message, data, http_status)

    return handler


@asynccontextmanager
async def writes_blocked(db, table):
    """Nobody can write to the table. Yields a list of the backends that are waiting to."""
    waiters, held, done = [], threading.Event(), threading.Event()

    async def hold(tx):
        await tx.execute(f"LOCK TABLE {table} IN SHARE MODE")
        held.set()
        while not done.is_set():
            rows = await tx.fetch(f"SELECT pid FROM pg_locks WHERE NOT granted AND relation = '{table}'::regclass")
            waiters[:] = [row["pid"] for row in rows]
            await tx.execute("SELECT pg_sleep(0.02)")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: db.write(hold, seconds=120))
        try:
            await eventually(held.is_set)
            yield waiters
        finally:
            done.set()


async def more_calls(side, method, count=3):
    """Let the service ask a question a few more times: the way to wait for something not to happen."""
    target = side.proxy.calls[method] + count
    await eventually(lambda: side.proxy.calls[method] >= target)


async def until_wallet(api, name, check):
    async def found():
        wallet = await api.wallet(name)
        return check(wallet) and wallet

    return await eventually(found)


async def until_paused(api, name):
    return await until_wallet(api, name, lambda wallet: wallet["paused"])


async def until_alert(api, kind, *, raised=True):
    async def found():
        return (kind in await api.alerts()) == raised

    await eventually(found)


async def until_reason(api, payout_id, words):
    async def found():
        payout = await api.payout(payout_id)
        return words in (payout["reason"] or "") and payout

    return await eventually(found)


async def until_counts(api, seconds=60, **wanted):
    seen = {}

    async def reached():
        await trio.sleep(0.05)
        response = await api.get("/v1/status")
        seen.update(response.json().get("payouts", {}))
        return wanted.items() <= seen.items()

    try:
        await eventually(reached, seconds)
    except AssertionError:
        raise AssertionError(f"{seen} never became {wanted}") from None


async def count(api, table):
    return (await api.sql(f"SELECT count(*) FROM {table}"))[0][0]


async def until_attempts(api, number):
    async def stored():
        return await count(api, "attempts") >= number

    await eventually(stored)


async def pay_all(api, asset, recipients, amount="1", prefix="p"):
    """Submit one payout to each recipient in one commit, and return their ids."""
    payouts = [{"id": f"{prefix}{n}", "asset": asset, "to": to, "amount": amount} for n, to in enumerate(recipients)]
    await api.create("/v1/payouts/batch", payouts=payouts)
    return [payout["id"] for payout in payouts]


async def admin(api, path, **body):
    return await api.create(path, reason="a test", **body)


async def try_resume(api, name):
    return await api.post(f"/v1/wallets/{name}/resume", json={"reason": "a test"})


async def resume_when_allowed(api, name):
    async def resumed():
        # A quarantine ends only once the node shows a block mined after it began, and anvil can stand still.
        if name == "hot":
            api.evm.chain.mine()
        return (await try_resume(api, name)).is_success

    await eventually(resumed)


def nim_received(nimiq):
    """By recipient, all that the wallet has paid."""
    received = Counter()
    for record in nimiq.chain.history(nimiq.address):
        if record.sender == nimiq.address and record.success:
            received[record.recipient] += record.value
    return received


async def evm_books_match(api, evm):
    async def differences():
        gas = "wallet:hot" if evm.holder == evm.address else "wallet:hot:key"
        return (
            evm.usdc(evm.holder) + await api.balance("wallet:hot", "USDC"),
            evm.chain.coin_balance(evm.holder) + await api.balance("wallet:hot", "ETH"),
            evm.chain.coin_balance(evm.address) + await api.balance(gas, "ETH"),
        )

    async def match():
        return await differences() == (0, 0, 0)

    await eventually(match)


async def nothing_unexplained(api):
    """Books can also come to match by calling a difference a deposit or a loss."""
    assert await api.sql("SELECT kind, ref FROM journal WHERE debit = 'unexplained'") == []


def restarted_actors(api):
    return [actor for actor in api.supervisor.statistics() if actor["restarts"] or actor["lastError"]]
