"""Reconciliation on a schedule."""

from functools import partial

from actors.sweep import Job
from supervisors.features import Feature, Role
from vettai.api.services import Services
from vettai.books.reconcile import reconcile_if_due

# The database says when a run is due, so restarts and other processes neither add a run nor put one off.
_ASK_SECONDS_MAX = 10


def plug_in(services: Services, role: Role) -> Feature:
    every = min(services.config.books.reconcile_seconds, _ASK_SECONDS_MAX)
    run = partial(reconcile_if_due, services.db, services.config, services.nodes)
    return Feature(jobs=[Job("reconcile", every, run)])
