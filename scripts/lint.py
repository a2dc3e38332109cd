"""Checks the layers, and runs clang-format, clang-tidy, ruff and mypy; or reformats."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import layers
import tidy

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = ("bench", "cli", "examples", "include", "python", "scripts", "src", "tests")
PYTHON_SUFFIXES = (".py", ".pyi")
SUFFIXES = (".c", ".cpp", ".h", *PYTHON_SUFFIXES)
# Writing its header needs JAX, which the build lacks. Its test compiles it with warnings as errors.
UNBUILT = ROOT / "examples/diffrax_in_c/main.c"


def sources_in(paths: Sequence[Path]) -> list[Path]:
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sorted({file.resolve() for file in files if file.suffix in SUFFIXES and file.exists()})


def passes(command: Sequence[str | Path]) -> bool:
    """Prints what the tool says only if it fails."""
    result = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode != 0:
        print(f"{result.stdout}lint: {command[0]} failed", flush=True)
    return result.returncode == 0


def run(command: Sequence[str], files: Sequence[Path]) -> bool:
    return not files or passes([*command, *files])


def keeps_to_layers(files: Sequence[Path]) -> bool:
    objections = list(layers.include_objections(ROOT, files))
    for objection in objections:
        print(objection, flush=True)
    return not objections


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--build", type=Path, help="check, with this folder's compile commands")
    mode.add_argument("--fix", action="store_true", help="reformat")
    parser.add_argument(
        "--tidy", type=Path, help="the clang-tidy to run, which has Clang beside it"
    )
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
            keeps_to_layers(cpp),
            run(["clang-format", "--dry-run", "--Werror"], cpp),
            run(["ruff", "check"], python),
            run(["ruff", "format", "--diff"], python),
            run(["mypy"], [file for file in python if not file.is_relative_to(ROOT / "tests")]),
            tidy.check(
                args.tidy,
                args.build,
                [file for file in cpp if file.suffix != ".h" and file != UNBUILT],
                passes,
            ),
        ]
    print(f"lint: {len(sources)} files, {'ok' if all(outcomes) else 'FAILED'}")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
