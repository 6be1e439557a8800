"""What the tests' fork server imports. A test process has only one, which also starts the services of drills."""

import gc
from importlib import import_module

gc.disable()
for name in ("tests.cli.forked", "vettai.cli.checks", "vettai.client", "vettai.sandbox.drill.launcher", "httpcore"):
    import_module(name)
# Otherwise each child's first collection would copy every page.
gc.freeze()
gc.enable()
