"""The product's source, parsed, for tests of how it is arranged."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def modules():
    """By dotted name, the syntax tree of every module outside the sandbox."""
    paths = [path for top in ("actors", "supervisors", "vettai") for path in sorted((ROOT / top).rglob("*.py"))]
    named = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in paths}
    return {
        name: ast.parse(path.read_text(encoding="utf-8"))
        for name, path in named.items()
        if not is_within(name, "vettai.sandbox")
    }


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


def strings(tree):
    """Yield every string but the docstrings. An f-string is one string, with `{}` for each value in it."""
    for node in ast.iter_child_nodes(tree):
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Constant(str(text)):
                yield text
            case ast.JoinedStr(parts):
                yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
                for part in parts:
                    yield from strings(part)
            case _:
                yield from strings(node)
