"""Checks that each folder of src/ uses only the folders that docs/architecture.md lists above it.

`./dev lint` checks the includes. A public header can hide a use from that check, so a test also
runs this file on a build folder, to check the symbols that the object files need.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

#: Each folder of src/ may use those before it.
LAYERS = (
    "support",
    "runtime",
    "kernels",
    "cuda",
    "mpi",
    "ir",
    "interpreter",
    "autodiff",
    "sparsity",
    "passes",
    "loops",
    "backend",
    "driver",
    "array",
    "trace",
    "api",
    "library",
    "files",
    "profile",
    "standalone",
    "data",
    "distributed",
    "onnx",
)
#: The functions that may be called from an earlier folder. The architecture page says why.
DECLARED_EARLY = {
    ("driver", "adjoin::standalone::expand_routines"),
}
#: These see only the public headers.
OUTSIDERS = ("bench", "examples", "include")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
#: A line of `nm`: an address if the symbol is defined, its kind, and its name.
SYMBOL = re.compile(r"^[0-9a-f ]{16} (\w) (.+)$", re.MULTILINE)


def include_objection(file: PurePosixPath, header: str, is_quoted: bool) -> str | None:
    """Why `file`, named from the project's root, may not include `header`."""
    top, used = file.parts[0], header.split("/")[0]
    own = file.parts[1] if top == "src" else None
    if own is not None and own not in LAYERS:
        return f"src/{own} is not among the layers"
    if ".." in header.split("/") and top != "python":
        return "a header is named from the top of its tree"
    if used in ("llvm", "llvm-c") and own != "backend":
        return "only src/backend sees LLVM"
    # <array> and ONNX's own headers share their names with folders of ours.
    if used not in LAYERS or "/" not in header or (used == "onnx" and not is_quoted):
        return None
    if top in OUTSIDERS:
        return f"{top}/ uses only the public headers"
    if own is not None and LAYERS.index(used) > LAYERS.index(own):
        return f"src/{own} comes before src/{used}"
    return None


def include_objections(root: Path, files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        name = PurePosixPath(file.relative_to(root))
        for number, line in enumerate(file.read_text().splitlines(), 1):
            found = INCLUDE.match(line)
            if found and (reason := include_objection(name, found[2], found[1] == '"')):
                yield f"{name}:{number}: cannot include {found[2]}: {reason}"


def symbol_objections(objects: Mapping[str, list[Path]]) -> Iterator[str]:
    """Takes the object files of each folder."""
    first_definer: dict[str, str] = {}
    needs: set[tuple[str, str]] = set()
    for layer in sorted(objects, key=LAYERS.index):
        command = ["nm", "--demangle", "--extern-only", *map(str, objects[layer])]
        for kind, symbol in SYMBOL.findall(subprocess.check_output(command, text=True)):
            if kind == "U":
                needs.add((layer, symbol))
            elif "adjoin::" in symbol.partition("(")[0].partition("<")[0]:
                # Other people's templates are instantiated wherever they happen to be used.
                first_definer.setdefault(symbol, layer)
    for layer, symbol in sorted(needs):
        definer = first_definer.get(symbol, layer)
        is_allowed = (layer, symbol.partition("(")[0]) in DECLARED_EARLY
        if LAYERS.index(definer) > LAYERS.index(layer) and not is_allowed:
            yield f"src/{layer} cannot use {symbol}: it comes before src/{definer}"


def objects_by_layer(build: Path) -> dict[str, list[Path]]:
    objects: dict[str, list[Path]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if found := re.search(
            r"CMakeFiles/[^/]+\.dir/(?:units/)?src/(\w+)/.*\.cpp\.o$", entry["output"]
        ):
            objects.setdefault(found[1], []).append(build / entry["output"])
    return objects


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder in which the libraries have been built")
    objects = objects_by_layer(parser.parse_args().build)
    objections = [f"src/{layer} has no object files" for layer in LAYERS if layer not in objects]
    objections += symbol_objections(objects)
    for objection in objections:
        print(objection)
    return 1 if objections else 0


if __name__ == "__main__":
    sys.exit(main())
