"""Runs clang-tidy with a build's compile commands, and with Clang's own precompiled headers."""

import json
import os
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


def check(program: Path, build: Path, files: Sequence[Path], run: Run) -> bool:
    """Headers are checked as part of the files that include them."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    if strays := [str(file) for file in files if file not in commands]:
        print(f"lint: no target builds {', '.join(strays)}", flush=True)
        return False
    flags = [flags_of(commands[file]) for file in files]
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
            return run([program, "--quiet", file, "--", *each.options, *more])

        list(pool.map(precompile, shared))
        return all(list(pool.map(tidy, files, flags)))
