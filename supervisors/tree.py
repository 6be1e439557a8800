"""Which actors a config and a role call for, in the order in which they start."""

import socket
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Never

from actors.gateway import run_gateway
from actors.life import Life
from actors.mailbox import Mailbox
from actors.node import NodeClient, NodeMailbox, run_node
from actors.relay import run_relay
from actors.signer import Nudge, run_signer
from actors.sweep import Job, run_sweep
from actors.watcher import run_watcher
from supervisors.features import Role, books, games, gas, monitoring, rewards, shop, webhooks, withdrawals
from supervisors.supervisor import Child, Supervisor
from vettai.api.app import create_app
from vettai.api.services import Services
from vettai.chains.keys import can_see_key, key_source
from vettai.chains.rails import rail_for
from vettai.config import Config
from vettai.db import Database
from vettai.errors import Refusal
from vettai.ledger.receipts import Classifier, all_funding
from vettai.logs import log
from vettai.payouts.alerts import refresh_alerts
from vettai.payouts.custody import follow_successors
from vettai.settings.chains import Wallet

NodeActor = Callable[[NodeMailbox, Life], Awaitable[None]]

_FEATURES = (rewards, shop, games, withdrawals, gas, webhooks, books, monitoring)


def wallets_to_sign_for(config: Config, role: Role) -> list[Wallet]:
    """`all` needs every key, `treasury` takes the wallets whose keys it has, and `api` must have none."""
    wallets = list(config.wallets.values())
    if role == "all":
        return wallets
    visible = [wallet for wallet in wallets if can_see_key(wallet)]
    if role == "api" and visible:
        raise Refusal.mismatch(key_source(visible[0]), "no treasury key in sight of --role api", "one")
    if role == "treasury" and wallets and not visible:
        raise Refusal.mismatch(key_source(wallets[0]), "the key of at least one wallet", "none")
    if role == "treasury" and len(visible) < len(wallets):
        log.warning("wallets.left_to_others", wallets=[w.name for w in wallets if w not in visible])
    return visible


def build_tree(
    config: Config,
    role: Role,
    wallets: list[Wallet],
    db: Database,
    supervisor: Supervisor,
    listener: socket.socket | None,
    node_actors: Mapping[str, NodeActor],
) -> list[Child]:
    children = [Child("relay", partial(run_relay, db))]
    nodes = {}
    for name, network in config.networks.items():
        mailbox = NodeMailbox(256)
        nodes[name] = NodeClient(mailbox, network)
        actor = node_actors.get(name, partial(run_node, name, network))
        children.append(Child(f"node:{name}", partial(actor, mailbox), mailbox))
    services = Services(config, db, nodes, supervisor.statistics)
    features = [module.plug_in(services, role) for module in _FEATURES]
    classifiers = {kind: classify for feature in features for kind, classify in feature.classifiers.items()}
    for wallet in wallets:
        children += _wallet_actors(services, wallet, classifiers.get(wallet.network.kind, all_funding))
    children += [child for feature in features for child in feature.children]
    if role != "api":
        alerts = Job("alerts", 2, partial(db.write, refresh_alerts, config))
        successors = Job("successors", 2, partial(db.write, follow_successors))
        jobs = [alerts, successors, *(job for feature in features for job in feature.jobs)]
        children.append(Child("sweep", partial(run_sweep, jobs)))
    if listener:
        children.append(Child("gateway", partial(run_gateway, create_app(services), listener)))
    return children


def _wallet_actors(services: Services, wallet: Wallet, classify: Classifier) -> list[Child]:
    db, new_rail = services.db, partial(rail_for, wallet, services.nodes)
    signer, watcher = Mailbox[Nudge](), Mailbox[Never]()
    db.subscribe(f"signer:{wallet.name}", signer.wake)
    db.subscribe(f"watcher:{wallet.name}", watcher.wake)
    return [
        Child(f"signer:{wallet.name}", partial(run_signer, db, new_rail, signer), signer),
        Child(
            f"watcher:{wallet.name}",
            partial(run_watcher, db, new_rail, classify, watcher, signer),
            watcher,
        ),
    ]
