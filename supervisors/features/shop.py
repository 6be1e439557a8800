"""The shop decides what each Nimiq payment is for, and the sweep expires its orders."""

from functools import partial

from actors.sweep import Job
from supervisors.features import Feature, Role
from vettai.api.services import Services
from vettai.shop.orders import expire_orders
from vettai.shop.till import classify


def plug_in(services: Services, role: Role) -> Feature:
    jobs = [Job("orders", 1, partial(expire_orders, services.db))] if services.config.nimiq_assets else []
    return Feature(jobs=jobs, classifiers={"nimiq": partial(classify, services.config)})
