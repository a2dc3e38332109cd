"""Checks that each folder includes only what docs/architecture.md allows it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

#: Each folder of src/ may use those before it.
LAYERS = (
    "support",
    "runtime",
    "ir",
    "ops",
    "interpreter",
    "transforms",
    "passes",
    "loops",
    "backend",
    "trace",
    "library",
    "files",
    "standalone",
    "data",
    "distributed",
    "onnx",
)
#: These see only the public headers.
OUTSIDERS = ("bench", "examples", "include")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def objection(file: PurePosixPath, header: str, is_quoted: bool) -> str | None:
    """Why `file`, named from the project's root, may not include `header`."""
    top, used = file.parts[0], header.split("/")[0]
    own = file.parts[1] if top == "src" else None
    if own is not None and own not in LAYERS:
        return f"src/{own} is not among the layers"
    if ".." in header.split("/") and top != "python":
        return "a header is named from the top of its tree"
    if used in ("llvm", "llvm-c") and own != "backend":
        return "only src/backend sees LLVM"
    # ONNX's own headers are in a folder of that name too.
    if used not in LAYERS or (used == "onnx" and not is_quoted):
        return None
    if top in OUTSIDERS:
        return f"{top}/ uses only the public headers"
    if own is not None and LAYERS.index(used) > LAYERS.index(own):
        return f"src/{own} lies below src/{used}"
    return None


def objections(root: Path, files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        name = PurePosixPath(file.relative_to(root))
        for number, line in enumerate(file.read_text().splitlines(), 1):
            found = INCLUDE.match(line)
            if found and (reason := objection(name, found[2], found[1] == '"')):
                yield f"{name}:{number}: cannot include {found[2]}: {reason}"
