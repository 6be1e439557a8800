"""What goes wrong with nodes, chains and the database. Each fault breaks something, yields, and mends it."""

import itertools
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from vettai.sandbox.drill.arena import CONFIRMATIONS, REVIEW_SECONDS, Arena
from vettai.sandbox.drill.clients import CLIENTS
from vettai.sandbox.nimiq.policy import VALIDITY_WINDOW_BLOCKS

Fault = Callable[[Arena, random.Random], Iterator[float]]
"""It yields how many seconds to wait, as often as it likes."""

# The last seconds of each round are left calm, to show how quick recovery is with nothing in its way.
_ROUND_SECONDS, _CALM_SECONDS = 16, 5
# On a machine that cannot keep up, faults slow the work, which would make time for ever more faults.
_OVERRUN_MAX = 2
_GWEI = 10**9


@contextmanager
def _set(target: object, **values: object) -> Iterator[None]:
    before = {name: getattr(target, name) for name in values}
    vars(target).update(values)
    try:
        yield
    finally:
        vars(target).update(before)


def _odds(arena: Arena, dice: random.Random, *, network: str, **odds: float) -> Iterator[float]:
    with _set(arena.links[network].odds, **odds):
        yield dice.uniform(0.3, 0.6) if "down" in odds else dice.uniform(0.6, 1.6)


def _link_faults(network: str) -> dict[str, Fault]:
    odds = partial(_odds, network=network)
    return {
        "lost messages": partial(odds, lost=0.3),
        "duplicates": partial(odds, duplicated=0.5),
        "stalls": partial(odds, stalled=0.1),
        "rate limits": partial(odds, limited=0.3),
        "lagging replicas": partial(odds, lagging=0.5),
        "lag and loss": partial(odds, lagging=0.5, lost=0.1, duplicated=0.1),
        "outage": partial(odds, down=1),
    }


def _evm_reorg(arena: Arena, dice: random.Random) -> Iterator[float]:
    for _ in range(2):
        arena.nodes["appchain"].reorganize(dice.randrange(1, CONFIRMATIONS), keep_transactions=dice.random() < 0.5)
        yield 0.6


def _evm_eviction(arena: Arena, dice: random.Random) -> Iterator[float]:
    """The pool loses half of what it holds, which leaves gaps among the nonces."""
    node = arena.nodes["appchain"]
    for _ in range(8):
        with node.lock:
            for address, pooled in node.pool.waiting.items():
                node.pool.waiting[address] = {nonce: each for nonce, each in pooled.items() if dice.random() < 0.5}
        yield 0.1


def _evm_fee_spike(arena: Arena, dice: random.Random) -> Iterator[float]:
    node = arena.nodes["appchain"]
    with _set(node.pool, base_fee=dice.choice([5, 40, 700]) * _GWEI, tip_min=dice.choice([0, 3]) * _GWEI):
        yield dice.uniform(1, 1.8)


def _evm_old_attempts(arena: Arena, dice: random.Random) -> Iterator[float]:
    """Nothing is mined until the fees have been raised, and then the attempts that were replaced win."""
    node = arena.nodes["appchain"]
    with _set(node, deceit="swallow"):
        yield 0.4
        with _set(node.pool, tip_min=dice.randrange(2, 5) * _GWEI):
            yield 1.2
    with node.lock:
        for each in reversed(node.unmined.values()):
            node.pool.place(each)
        node.mine()


def _evm_deceit(arena: Arena, dice: random.Random) -> Iterator[float]:
    for deceit in dice.sample(["swallow", "complain"], 2):
        with _set(arena.nodes["appchain"], deceit=deceit):
            yield 0.4


def _evm_missing_receipts(arena: Arena, _dice: random.Random) -> Iterator[float]:
    """For long enough to put payouts under review."""
    with _set(arena.nodes["appchain"], indexing=False):
        yield REVIEW_SECONDS + 1.5


def _evm_reverts(arena: Arena, _dice: random.Random) -> Iterator[float]:
    """A recipient that took coin when the payout was simulated refuses it in the block."""
    node = arena.nodes["appchain"]
    for refuses in (True, False, True, False):
        with node.lock:
            node.chain.send(arena.fickle, "setReverts(bool)", refuses)
        yield 0.25


def _nimiq_reorg(arena: Arena, dice: random.Random) -> Iterator[float]:
    chain = arena.stage.nimiq
    for _ in range(2):
        with chain.lock:
            depth = dice.randint(0, chain.head - chain.final)
            chain.revert(depth, keep_transactions=dice.random() < 0.5)
            with _set(chain, censor=True):
                chain.mine(depth + 1)
        yield 0.5


def _nimiq_eviction(arena: Arena, _dice: random.Random) -> Iterator[float]:
    with _set(arena.stage.nimiq, censor=True):
        yield 0.6
        arena.stage.nimiq.drop_pool()


def _nimiq_congestion(arena: Arena, _dice: random.Random, *, blocks: int) -> Iterator[float]:
    """Transactions wait in the mempool, where no lookup sees them, while so many blocks go by."""
    with _set(arena.stage.nimiq, censor=True):
        yield 0.5
        arena.stage.nimiq.mine(blocks)
        yield 1


def _nimiq_long_outage(arena: Arena, _dice: random.Random) -> Iterator[float]:
    """What was sent is mined, and its window closes, before the service can look again."""
    arena.stage.nimiq.mine(VALIDITY_WINDOW_BLOCKS + 100)
    yield 0.5


def _nimiq_node(arena: Arena, _dice: random.Random, **state: object) -> Iterator[float]:
    with _set(arena.stage.nimiq, **state):
        yield 0.6


def _dropped_connections(arena: Arena, dice: random.Random) -> Iterator[float]:
    for _ in range(3):
        dice.choice(arena.proxies).cut_connections()
        yield 0.2


def _lost_commits(arena: Arena, _dice: random.Random) -> Iterator[float]:
    with _set(arena, commits_lost=0.25):
        yield 1.5


def _database_crash(arena: Arena, _dice: random.Random) -> Iterator[float]:
    arena.stage.cluster.crash_and_restart()
    yield 0.2


# The faults of one lane take turns, and the lanes run side by side.
LANES: dict[str, dict[str, Fault]] = {
    **{f"{network} link": _link_faults(network) for network in ("appchain", "base", "nimiq")},
    "evm blocks": {"evm reorg": _evm_reorg, "evm reverts": _evm_reverts, "evm missing receipts": _evm_missing_receipts},
    "evm pool": {
        "evm eviction": _evm_eviction,
        "evm fee spike": _evm_fee_spike,
        "evm old attempts": _evm_old_attempts,
        "evm false answers": _evm_deceit,
    },
    "nimiq": {
        "nimiq reorg": _nimiq_reorg,
        "nimiq eviction": _nimiq_eviction,
        "nimiq congestion": partial(_nimiq_congestion, blocks=3600),
        "nimiq expiry": partial(_nimiq_congestion, blocks=VALIDITY_WINDOW_BLOCKS + 100),
        "nimiq long outage": _nimiq_long_outage,
        "nimiq fee floor": partial(_nimiq_node, min_fee_per_byte=2),
        "nimiq no consensus": partial(_nimiq_node, consensus=False),
    },
    "database": {
        "dropped connections": _dropped_connections,
        "lost commits": _lost_commits,
        "database crash": _database_crash,
    },
}


@dataclass
class Spell:
    lane: str
    fault: str
    began: float
    ended: float = math.inf


def run_lane(arena: Arena, lane: str, spells: list[Spell], over: threading.Event) -> None:
    """Inflict the lane's faults in a shuffled order, again and again. All is mended by the time it returns."""
    plan, dice, started = arena.plan, arena.plan.dice("lane", lane), time.monotonic()
    names = [name for name in LANES[lane] if plan.faults is None or name in plan.faults]
    while names:
        for name in dice.sample(names, len(names)):
            into_round = (time.monotonic() - started) % _ROUND_SECONDS
            calm = _ROUND_SECONDS - into_round if into_round > _ROUND_SECONDS - _CALM_SECONDS else 0
            if time.monotonic() > started + _OVERRUN_MAX * plan.seconds:
                return
            if over.wait(calm + dice.uniform(0.5, 3.5) * (1 if lane == "database" else 0.25)):
                return
            spells.append(spell := Spell(lane, name, time.monotonic()))
            for seconds in LANES[lane][name](arena, dice):
                over.wait(seconds)
            spell.ended = time.monotonic()


def rotate_clients(arena: Arena, over: threading.Event) -> None:
    """Give the EVM node another client's rules and words each second."""
    for name in itertools.cycle(arena.plan.dice("clients").sample(list(CLIENTS), len(CLIENTS))):
        arena.nodes["appchain"].pool.client = CLIENTS[name]
        if over.wait(1):
            return
