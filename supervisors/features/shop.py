"""Orders, and the Nimiq payments that buy them."""

from functools import partial

from actors.sweep import Job
from supervisors.features import Evidence, Feature, Parts, ReceiptClassifier, Role
from vettai.api import shop
from vettai.api.services import Services
from vettai.shop.orders import expire_orders
from vettai.shop.payment_matching import classify


def _parts(services: Services, role: Role) -> Parts:
    jobs = [Job("orders", 1, partial(expire_orders, services.db))] if services.config.nimiq_assets else []
    return Parts(jobs=jobs, route_state=[shop.OrderIntake(services)])


FEATURE = Feature(shop.routers, _parts, classifiers=[ReceiptClassifier("nimiq", Evidence.MEMO, classify)])
