"""Gas top-ups. Each network has two jobs, so that many users never delay our own addresses."""

from actors.sweep import Job
from supervisors.features import Feature, Parts, Role
from vettai.api import gas
from vettai.api.services import Services
from vettai.gas.topping_up import GasRefiller


def _parts(services: Services, role: Role) -> Parts:
    jobs = []
    for network, station in services.config.stations.items():
        refiller = GasRefiller(services.db, services.config, station, services.nodes[network])
        jobs += [
            Job(f"gas:{network}:own", station.settings.every_seconds, refiller.fill_own),
            Job(f"gas:{network}:users", station.settings.every_seconds, refiller.fill_users),
        ]
    return Parts(jobs=jobs)


FEATURE = Feature(gas.routers, _parts)
