"""The sandbox as a drill needs it: three service processes, each reaching everything through a fault proxy."""

import copy
import threading
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

import tomli_w

from vettai.addresses import evm_address, nimiq_address
from vettai.sandbox.drill.kills import Killer, Scene
from vettai.sandbox.drill.links import RPC_TIMEOUT_SECONDS, Link
from vettai.sandbox.drill.mempool import read_transaction
from vettai.sandbox.drill.plan import Moment, Plan
from vettai.sandbox.drill.seats import Seat
from vettai.sandbox.drill.strict import StrictNode, strict_node
from vettai.sandbox.drill.wire import Commit, DatabaseProxy, database_proxy
from vettai.sandbox.jsonrpc import serve
from vettai.sandbox.nimiq.rpc import Node
from vettai.sandbox.service import admin_key
from vettai.sandbox.stage import Stage, new_wallet

CONFIRMATIONS = 4
REVIEW_SECONDS = 1.5

_SEATS = 3
_EVM_BLOCK_SECONDS = 0.2
_EVM_LAGS, _NIMIQ_LAGS = (0, 1, 3, 8), (0, 3, 70, 200)
# How the proxy knows a transaction by its SQL, and the moments before and after its commit.
_LANDMARKS = (
    (b"INSERT INTO attempts", "signer", Moment.RECORDING, Moment.RECORDED),
    (b"not_before <= now()", "signer", None, Moment.CLAIMED),
    (b"SET live = false", "watcher", None, Moment.SETTLED),
)


class Arena:
    def __init__(self, plan: Plan, stage: Stage, stack: ExitStack) -> None:
        self.plan = plan
        self.stage = stage
        self.over = threading.Event()
        """No more work is to be asked for, and nothing more killed."""
        self.killer = Killer(plan, self.over)
        self.commits_lost = 0.0
        """The share of writes whose COMMIT, or whose reply, does not get through."""
        self.proxies: list[DatabaseProxy] = []
        self._dice = plan.dice("commits")
        self._add_key_wallet()
        self._add_awkward_recipients()
        self.api_key = admin_key(stage.cluster.url())
        self.nodes: dict[str, StrictNode] = {
            name: stack.enter_context(strict_node(chain, _EVM_BLOCK_SECONDS))
            for name, chain in (("appchain", stage.appchain), ("base", stage.base))
        }
        self.links = {
            name: Link([partial(node.respond, lag_blocks=lag) for lag in _EVM_LAGS], plan.dice("link", name))
            for name, node in self.nodes.items()
        }
        pools = [stack.enter_context(stage.nimiq.node_pool(lag)) for lag in _NIMIQ_LAGS]
        self.links["nimiq"] = Link([Node(stage.nimiq, pool).respond for pool in pools], plan.dice("link", "nimiq"))

    @property
    def seats(self) -> list[Seat]:
        return self.killer.seats

    def start_services(self, stack: ExitStack) -> None:
        _hasten(self.stage.config)
        for _ in range(CONFIRMATIONS):
            self.nodes["appchain"].mine()  # No reorg may undo the setting up.
        for number in range(_SEATS):
            seat = Seat(self.stage.directory, f"service-{number}", self.plan.plant)
            config = copy.deepcopy(self.stage.config)
            proxy = stack.enter_context(database_proxy(self.stage.cluster, partial(self._commit, seat)))
            config["database"]["url"] = proxy.front.url()
            config["http"]["listen"] = f"127.0.0.1:{seat.port}"
            for name, link in self.links.items():
                url = stack.enter_context(serve(partial(link.respond, partial(self._broadcast, seat, name))))
                config["networks"][name]["rpc"] = [url]
            seat.config.write_text(tomli_w.dumps(config))
            self.proxies.append(proxy)
            self.seats.append(seat)
        for seat in self.seats:
            stack.enter_context(seat)

    def _add_key_wallet(self) -> None:
        """The sandbox's wallet pays through an account. This one pays from its key."""
        stage, chain = self.stage, self.stage.appchain
        wallet = stage.config["wallets"]["key"] = new_wallet(stage.directory / "drill.key", "evm", "appchain")
        self.token = chain.deploy("QuirkyToken", "GOLD", 6)
        chain.fund(wallet["address"], 1000 * 10**18)
        chain.send(self.token, "mint(address,uint256)", wallet["address"], 10**15)
        gold, coin = {"wallet": "key", "token": self.token, "decimals": 6}, {"wallet": "key", "decimals": 18}
        # First, since a wallet with no coin of its own takes the last name that it finds for it.
        stage.config["assets"] = {"GOLD": gold, "KEYETH": coin} | stage.config["assets"]

    def _add_awkward_recipients(self) -> None:
        """Only a payout to one of these has a reason to fail."""
        dice = self.plan.dice("awkward")
        self.fickle = self.stage.appchain.deploy("Recipient")
        blocked, vesting = evm_address(dice.randbytes(20)), nimiq_address(dice.randbytes(20))
        self.stage.appchain.send(self.token, "setBlocked(address,bool)", blocked, True)
        self.stage.nimiq.set_account_type(vesting, "vesting")
        self.awkward = {"ETH": self.fickle, "KEYETH": self.fickle, "GOLD": blocked, "NIM": vesting}

    def _broadcast(self, seat: Seat, network: str, moment: Moment, raw: str) -> None:
        sender = read_transaction(raw).sender if network in self.nodes else None
        for name, wallet in self.stage.config["wallets"].items():
            if wallet["network"] == network and sender in (None, wallet["address"]):
                self.killer.reached(moment, Scene(seat, [f"signer:{name}"] * 3 + [f"node:{network}"]))

    def _commit(self, seat: Seat, commit: Commit) -> None:
        before, after, actors = None, None, []
        for text, role, *moments in _LANDMARKS:
            if text in commit.transcript:
                before, after = moments
                wallets = self.stage.config["wallets"]
                # A parameter is its length and then its bytes.
                actors = [f"{role}:{w}" for w in wallets if len(w).to_bytes(4) + w.encode() in commit.transcript]
                break
        if before and actors:
            self.killer.reached(before, Scene(seat, actors))
        if b"READ ONLY" not in commit.transcript and self._dice.random() < self.commits_lost:
            commit.hang_up()
            # The client is left in doubt while the commit never arrives, arrives at once, or arrives late.
            if (delay := self._dice.choice([None, 0, 0, 0.3])) is None:
                return
            time.sleep(delay)
        commit.forward()
        if after and actors:
            self.killer.reached(after, Scene(seat, actors))


def _hasten(config: dict[str, Any]) -> None:
    """The chains run about ten times as fast as real ones, so the service's patience shrinks to match."""
    config["log"] = {"level": "warning"}
    for network in config["networks"].values():
        network |= {"resend_seconds": 0.5, "rpc_timeout_seconds": RPC_TIMEOUT_SECONDS}
        if network["kind"] == "evm":
            network |= {"confirmations": CONFIRMATIONS, "max_in_flight": 48}
            network |= {"bump_after_seconds": 0.6, "review_after_seconds": REVIEW_SECONDS}
