"""Users' balances, and moves between them."""

from supervisors.features import Feature, Parts, Role
from vettai.api import users
from vettai.api.services import Services


def _parts(services: Services, role: Role) -> Parts:
    return Parts(route_state=[users.MoveIntake(services)])


FEATURE = Feature(users.routers, _parts)
