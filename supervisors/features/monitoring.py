"""Keeps the tallies current, and lets a process that serves no API be probed and scraped."""

from functools import partial

from fastapi import FastAPI

from actors.gateway import open_socket, run_gateway
from actors.life import Life
from actors.sweep import Job
from supervisors.features import Feature, Role
from supervisors.supervisor import Child
from vettai.api import metrics, status
from vettai.api.console import tally
from vettai.api.problems import handle_errors
from vettai.api.services import Services
from vettai.settings.service import HttpSettings


def plug_in(services: Services, role: Role) -> Feature:
    children = []
    if role == "treasury" and (settings := services.config.monitoring):
        children.append(Child("monitor", partial(_run_monitor, services, settings)))
    return Feature(children, [Job("tally", 2, partial(tally.catch_up, services.db))])


async def _run_monitor(services: Services, settings: HttpSettings, life: Life) -> None:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.services = services
    handle_errors(app)
    app.include_router(status.health)
    app.include_router(metrics.scrapes)
    with open_socket(settings, "monitoring.listen") as listener:
        await run_gateway(app, listener, life)
