"""The console: static pages, and the few calls that only they need. All else they ask of the ordinary API."""

from vettai.api.console.pages import pages
from vettai.api.console.routes import reads

routers = [pages, reads]
