"""Rewrites the table of JAX's functions in docs/from-jax.md.

./dev jax python scripts/jax_coverage.py
"""

import importlib
import inspect
import re
from pathlib import Path
from typing import NamedTuple

import adjoin

PAGE = Path(__file__).resolve().parent.parent / "docs/from-jax.md"
HEADING = "| JAX's module | Ours | Functions | Not here |"
#: For each of JAX's modules, the name of ours within the package.
COUNTERPARTS = {
    "jax.numpy": "",
    "jax.numpy.linalg": "linalg",
    "jax.numpy.fft": "fft",
    "jax.random": "random",
    "jax.nn": "nn",
    "jax.scipy.special": "special",
    "jax.scipy.linalg": "linalg",
}


class Coverage(NamedTuple):
    module: str
    functions: list[str]
    missing: list[str]


def public_functions(module: object) -> list[str]:
    members = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    return [name for name, x in members.items() if callable(x) and not inspect.isclass(x)]


def coverage() -> list[Coverage]:
    rows = []
    for theirs, name in COUNTERPARTS.items():
        ours = getattr(adjoin, name, None) if name else adjoin
        functions = public_functions(importlib.import_module(theirs))
        missing = [function for function in functions if not hasattr(ours, function)]
        rows.append(Coverage(theirs, functions, missing))
    return rows


def totals(rows: list[Coverage]) -> tuple[int, int]:
    """How many of the functions are here, and how many there are."""
    total = sum(len(row.functions) for row in rows)
    return total - sum(len(row.missing) for row in rows), total


def table(rows: list[Coverage]) -> str:
    lines = [HEADING, "| --- | --- | --- | --- |"]
    for row in rows:
        ours = f"aj.{COUNTERPARTS[row.module]}".rstrip(".")
        present, total = totals([row])
        names = ", ".join(f"`{name}`" for name in row.missing)
        lines.append(f"| `{row.module}` | `{ours}` | {present} of {total} | {names} |")
    present, total = totals(rows)
    version = importlib.import_module("jax").__version__
    lines.append(f"| All, in JAX {version} | | {present} of {total}, or {present / total:.1%} | |")
    return "".join(f"{line}\n" for line in lines)


if __name__ == "__main__":
    current = table(coverage())
    PAGE.write_text(re.sub(rf"{re.escape(HEADING)}\n(\|.*\n)*", current, PAGE.read_text()))
    print(current, end="")
