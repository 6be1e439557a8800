"""What withdrawals adds to the tree."""

from supervisors.features import Feature, Role
from vettai.api.services import Services


def plug_in(services: Services, role: Role) -> Feature:
    return Feature()
