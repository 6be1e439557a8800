import importlib
import pkgutil
import sys

import bench
from vettai.logs import configure_logs


def main(names: list[str]) -> None:
    configure_logs("error")
    for name in names or [module.name for module in pkgutil.iter_modules(bench.__path__) if module.name[0] != "_"]:
        for figure in importlib.import_module(f"bench.{name}").run():
            value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
            target = f"  (target: {figure.target})" if figure.target else ""
            print(f"{name:12} {figure.name:64} {value:>9} {figure.unit}{target}", flush=True)


main(sys.argv[1:])
