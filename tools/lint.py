"""Checks the sources with clang-format, clang-tidy, ruff and mypy, or reformats them."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = ("bench", "examples", "include", "python", "src", "tests", "tools")
PYTHON_SUFFIXES = (".py", ".pyi")
SUFFIXES = (".c", ".cpp", ".h", *PYTHON_SUFFIXES)


def sources_in(paths: Sequence[Path]) -> list[Path]:
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sorted({file.resolve() for file in files if file.suffix in SUFFIXES and file.exists()})


def run(command: Sequence[str], files: Sequence[Path]) -> bool:
    """Prints what the tool says only if it fails."""
    if not files:
        return True
    result = subprocess.run(
        [*command, *files],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(f"{result.stdout}lint: {command[0]} failed", flush=True)
    return result.returncode == 0


def tidy(program: str, build: Path, files: Sequence[Path]) -> bool:
    """Headers are checked as part of the files that include them."""
    command = [program, "--quiet", f"-p={build}"]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda file: run(command, [file]), files))
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--build", type=Path, help="check, with this folder's compile commands")
    mode.add_argument("--fix", action="store_true", help="reformat")
    parser.add_argument("--tidy", default="clang-tidy", help="the clang-tidy to run")
    parser.add_argument("files", nargs="*", type=Path, help="files or folders (default: all)")
    args = parser.parse_args()
    for path in args.files:
        if not path.exists():
            parser.error(f"there is no {path}")

    sources = sources_in(args.files or [ROOT / folder for folder in SOURCE_FOLDERS])
    python = [file for file in sources if file.suffix in PYTHON_SUFFIXES]
    cpp = [file for file in sources if file.suffix not in PYTHON_SUFFIXES]
    if args.fix:
        outcomes = [
            run(["clang-format", "-i"], cpp),
            run(["ruff", "check", "--fix-only"], python),
            run(["ruff", "format"], python),
        ]
    else:
        outcomes = [
            run(["clang-format", "--dry-run", "--Werror"], cpp),
            run(["ruff", "check"], python),
            run(["ruff", "format", "--diff"], python),
            run(["mypy"], [file for file in python if not file.is_relative_to(ROOT / "tests")]),
            tidy(args.tidy, args.build.resolve(), [file for file in cpp if file.suffix != ".h"]),
        ]
    print(f"lint: {len(sources)} files, {'ok' if all(outcomes) else 'FAILED'}")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
