"""What withdrawals add to the tree: delivery watchers, prices, alerts and the sorting of deposits."""

from functools import partial

from actors.delivery import run_delivery
from actors.sweep import Job
from supervisors.features import Feature, Role
from supervisors.supervisor import Child
from vettai.api.services import Services
from vettai.payouts.store import followers
from vettai.withdrawals import following, oversight, prices, tokens
from vettai.withdrawals.deposits import classify_deposits


def plug_in(services: Services, role: Role) -> Feature:
    followers["withdrawal"] = following.announce_changes
    watchers = [] if role == "api" else _watchers(services)
    return Feature(watchers, _jobs(services), {"evm": partial(classify_deposits, services.config)})


def _watchers(services: Services) -> list[Child]:
    config, db = services.config, services.db
    names = sorted({route.network for route in config.routes.values() if route.bridge})
    return [
        Child(f"delivery:{name}", partial(run_delivery, db, config.evm_network(name, name), services.nodes[name]))
        for name in names
    ]


def _jobs(services: Services) -> list[Job]:
    config, db, settings = services.config, services.db, services.config.withdrawals
    jobs = [
        Job(f"price:{symbol}", settings.price_poll_seconds, partial(prices.refresh_feed, db, services.nodes, symbol, p))
        for symbol, p in config.prices.items()
        if p.feed
    ]
    if len(jobs) < len(config.prices):
        jobs.append(Job("prices", settings.price_poll_seconds, partial(db.write, prices.store_fixed_prices, config)))
    if config.signin:
        jobs.append(Job("sign-ins", 60, partial(db.write, tokens.forget_expired)))
    jobs.append(Job("unsigned", 2, partial(db.write, oversight.alert_unsigned, settings.unsigned_seconds)))
    # It runs with no route too, since one can leave the config while its deliveries are open.
    return [*jobs, Job("deliveries", 2, partial(db.write, oversight.refresh_alerts, settings.overdue_seconds))]
