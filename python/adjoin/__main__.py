"""Runs the `adjoin` program that a wheel brings, or profiles a Python script."""

import argparse
import os
import runpy
import sys
from importlib import import_module
from pathlib import Path

import adjoin


def profile_script(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("adjoin profile", description="Profiles a Python script.")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="also write an HTML page")
    parser.add_argument("--jax", action="store_true", help="compile its jax.jit functions")
    parser.add_argument("script", type=Path, metavar="SCRIPT")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="its arguments")
    options = parser.parse_args(arguments)
    if not options.script.is_file():
        parser.error(f"there is no file {options.script}")
    if options.output and not options.output.resolve().parent.is_dir():
        parser.error(f"there is no folder {options.output.parent} to write the page to")
    if options.output and options.output.suffix == ".py":
        parser.error(f"{options.output} is Python source; give the page another name")
    # The script may change the working folder.
    script, page = options.script.resolve(), options.output and options.output.resolve()
    if options.jax:
        import_module("adjoin.jax._takeover").take_over(everything=False)
    sys.argv = [str(options.script), *options.arguments]
    sys.path[0] = str(script.parent)
    report = adjoin.profile()
    try:
        with report:
            runpy.run_path(str(script), run_name="__main__")
    finally:
        sys.stdout.flush()
        print(report, file=sys.stderr)
        if page:
            report.save(page)


def main() -> None:
    if sys.argv[1:2] == ["profile"] and any(word.endswith(".py") for word in sys.argv[2:]):
        profile_script(sys.argv[2:])
        return
    program = Path(__file__).with_name("bin") / "adjoin"
    if not program.exists():
        sys.exit("adjoin: only an installed wheel has the program; in a checkout, use ./dev exec")
    os.execv(program, ["adjoin", *sys.argv[1:]])


if __name__ == "__main__":
    main()
