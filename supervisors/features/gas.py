"""Gas top-ups. Each network has two jobs, so that many users never delay our own addresses."""

from actors.sweep import Job
from supervisors.features import Feature, Parts, Role
from vettai.api import gas
from vettai.api.services import Services
from vettai.gas.topping_up import GasRefiller


def _parts(services: Services, role: Role) -> Parts:
    jobs = []
    for name, network in services.config.gas_networks.items():
        refiller = GasRefiller(services.db, services.config, network, services.nodes[name])
        jobs += [
            Job(f"gas:{name}:own", network.settings.every_seconds, refiller.fill_own),
            Job(f"gas:{name}:users", network.settings.every_seconds, refiller.fill_users),
        ]
    return Parts(jobs=jobs)


FEATURE = Feature(gas.routers, _parts)
