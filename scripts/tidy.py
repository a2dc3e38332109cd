"""Runs clang-tidy with a build's compile commands, and with Clang's own precompiled headers."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

#: Runs a command, and says whether it passed.
Run = Callable[[Sequence[str | Path]], bool]
#: Precompiling takes about as long as it saves on so many files.
FEWEST_SHARERS = 4
#: Named, since the build folder and its units may lie outside the project.
CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"


@dataclass(frozen=True)
class Flags:
    options: tuple[str, ...]
    #: The header that the build precompiles for this file, if any.
    header: Path | None


def flags_of(command: str) -> Flags:
    compiler, *words = shlex.split(command)
    toolchain = Path(compiler).parent.parent
    target = Path(compiler).name.rsplit("-", 1)[0]
    options = ["--no-default-config", f"--target={target}", f"--gcc-toolchain={toolchain}"]
    options.append(f"--sysroot={toolchain / target / 'sysroot'}")
    header = None
    rest = iter(words)
    for word in rest:
        if word in ("-o", "-c"):
            next(rest)
        elif word == "-include":
            header = Path(next(rest))
        else:
            options.append(word)
    return Flags(tuple(options), header)


def members_of(source: Path, build: Path) -> list[Path]:
    """The files that a source stands for. See cmake/units.cmake."""
    if not source.is_relative_to(build.resolve() / "units"):
        return [source]
    return [Path(name).resolve() for name in re.findall(r'"(.+)"', source.read_text())]


def check(program: Path, build: Path, files: Sequence[Path], run: Run) -> bool:
    """Headers are checked as part of the files that include them, and whole units at once."""
    strays = set(files)
    sources: list[Path] = []
    flags: list[Flags] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        members = members_of(source, build)
        wanted = [file for file in members if file in strays]
        strays.difference_update(wanted)
        for each_source in [source] if wanted == members else wanted:
            sources.append(each_source)
            flags.append(flags_of(entry["command"]))
    if strays:
        print(f"lint: no target builds {', '.join(map(str, sorted(strays)))}", flush=True)
        return False
    shared = {each for each in flags if each.header and flags.count(each) >= FEWEST_SHARERS}

    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        precompiled = {each: f"{folder}/{number}.pch" for number, each in enumerate(shared)}

        def precompile(each: Flags) -> None:
            source = ["-w", "-fpch-instantiate-templates", "-x", "c++-header", str(each.header)]
            compiler = program.with_name("clang++-22")
            subprocess.run([compiler, *each.options, *source, "-o", precompiled[each]], check=True)

        def tidy(file: Path, each: Flags) -> bool:
            more = ["-include-pch", precompiled[each]] if each in precompiled else []
            return run(
                [program, "--quiet", f"--config-file={CONFIG}", file, "--", *each.options, *more]
            )

        list(pool.map(precompile, shared))
        return all(list(pool.map(tidy, sources, flags)))
