"""Runs an unchanged Python program, with what it gives to `jax.jit` compiled by Adjoin."""

import argparse
import atexit
import runpy
import sys
from pathlib import Path

from adjoin.jax._takeover import take_over


def main() -> None:
    parser = argparse.ArgumentParser("python -m adjoin.jax", description=__doc__)
    parser.add_argument("--all", action="store_true", help="also single operations outside jit")
    parser.add_argument("-m", dest="is_module", action="store_true", help="PROGRAM is a module")
    parser.add_argument("program", metavar="PROGRAM", help="a script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="its arguments")
    options = parser.parse_args()
    if not options.is_module and not Path(options.program).exists():
        parser.error(f"there is no file {options.program}")
    record = take_over(everything=options.all)
    atexit.register(lambda: print(record.summary(), file=sys.stderr))
    sys.argv = [options.program, *options.arguments]
    if options.is_module:
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(options.program).resolve().parent)
        runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    main()
