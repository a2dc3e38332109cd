"""Times one program: NAME SECONDS COMPILER, where that is the module jax or adjoin.jax."""

import sys
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

from jax_settings import synchronous_jax
from timing import report

from . import CHAINS, PROGRAMS, agreement


def main(name: str, seconds: str, compiler: str) -> None:
    # Adjoin must be fast with no setting.
    jax = synchronous_jax(has_f64=False) if compiler == "jax" else import_module("jax")
    with redirect_stdout(sys.stderr):  # MJX prints as it is imported.
        function, arguments = PROGRAMS[name]()
    jax.block_until_ready(arguments)
    compiled = import_module(compiler).jit(function)

    def to_json(result: Any) -> list[agreement.Part]:
        if name in CHAINS:
            return agreement.of_chain(result)
        return agreement.of_arrays(jax.tree.leaves(result))

    report(lambda: jax.block_until_ready(compiled(*arguments)), to_json, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
