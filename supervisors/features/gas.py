"""What gas adds to the tree: two jobs for each network, so that many users never delay our own addresses."""

from actors.sweep import Job
from supervisors.features import Feature, Role
from vettai.api.services import Services
from vettai.gas.topping_up import Attendant


def plug_in(services: Services, role: Role) -> Feature:
    jobs = []
    for network, station in services.config.stations.items():
        attendant = Attendant(services.db, services.config, station, services.nodes[network])
        jobs += [
            Job(f"gas:{network}:own", station.settings.every_seconds, attendant.fill_own),
            Job(f"gas:{network}:users", station.settings.every_seconds, attendant.fill_users),
        ]
    return Feature(jobs=jobs)
