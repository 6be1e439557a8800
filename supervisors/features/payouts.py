"""Taking payouts, the operator's calls, and the money path's own jobs."""

from functools import partial

from actors.sweep import Job
from supervisors.features import Feature, Parts, Role
from vettai.api import checks, operations, payouts
from vettai.api.services import Services
from vettai.payouts.alerts import refresh_alerts
from vettai.wallets.custody import hand_over_payouts
from vettai.wallets.restores import check_database


def _parts(services: Services, role: Role) -> Parts:
    jobs = [
        Job("alerts", 2, partial(services.db.write, refresh_alerts, services.config)),
        Job("successors", 2, partial(services.db.write, hand_over_payouts)),
        Job("restores", 2, partial(services.db.write, check_database, list(services.config.wallets))),
    ]
    return Parts(jobs=jobs, route_state=[payouts.PayoutIntake(services)])


FEATURE = Feature([*payouts.routers, *checks.routers, *operations.routers], _parts)
