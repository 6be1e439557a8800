"""What games adds to the tree: the arbiter, in every role, and the sweep of due games."""

from functools import partial

from actors.arbiter import ArbiterMailbox, ask_arbiter, run_arbiter
from actors.sweep import Job
from supervisors.features import Feature, Role
from supervisors.supervisor import Child
from vettai.api.games import the_arbiter
from vettai.api.services import Services
from vettai.games.closing import Arbiter, sweep_games


def plug_in(services: Services, role: Role) -> Feature:
    mailbox = ArbiterMailbox()
    arbiter: Arbiter = partial(ask_arbiter, mailbox)
    services.provide(the_arbiter, arbiter)
    return Feature(
        children=[Child("arbiter", partial(run_arbiter, services.db, mailbox), mailbox)],
        jobs=[Job("games", services.config.games.sweep_seconds, partial(sweep_games, services.db, arbiter))],
    )
