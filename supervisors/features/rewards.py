"""The sweep releases held payouts, reads stakes and pays the ladder."""

from functools import partial

from actors.sweep import Job
from supervisors.features import Feature, Role
from vettai.api.services import Services
from vettai.rewards import claims, ladder, quests


def plug_in(services: Services, role: Role) -> Feature:
    db, config = services.db, services.config
    release_seconds = config.claims.release_seconds
    jobs = [
        Job("release", release_seconds, partial(claims.release_all, db, config)),
        Job("holds", min(release_seconds, 5), partial(db.write, claims.refresh_hold_alerts)),
    ]
    if config.stake_terms:
        jobs.append(Job("stakes", config.stakes.poll_seconds, partial(quests.check_due, db, config, services.nodes)))
    if config.ladder_terms:
        jobs.append(Job("ladder", config.ladder.poll_seconds, partial(ladder.pay_due_weeks, db, config)))
    return Feature(jobs=jobs)
