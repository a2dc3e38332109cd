"""Gradients of the pricers in problems.h, eagerly and under `jit`, beside XAD's tape."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import report
from measure import BenchmarkError, Tool, measure
from suites import BENCH, Row, Settings

FLAGS = ["-std=c++20", "-O3", "-march=native", "-fno-math-errno", "-DNDEBUG", f"-I{BENCH}"]
PRICERS = ["european", "american"]
# These call XAD's LIBOR sample. `jit` cannot take the first one's draws, which must be doubles.
LIBOR = ["libor_path", "libor_sum", "libor_draws"]


def over(slower: str, faster: str) -> report.Column:
    def cell(row: Row) -> str:
        first, second = (report.find(row.derivative, tool) for tool in (slower, faster))
        return report.digits(first.seconds / second.seconds if first and second else None, 2)

    return f"{slower} / {faster}", cell


COLUMNS: list[report.Column] = [
    ("Code that branches", lambda row: row.name),
    *((tool, report.figure(tool, 1, "seconds", 1e3)) for tool in ("XAD", "Eager", "Jit")),
    over("Eager", "XAD"),
    over("XAD", "Jit"),
    ("First call, jit", report.figure("Jit", 1, "first_call_seconds", 1e3)),
    *(
        (f"MB, {tool}", report.figure(tool, 1, "peak_bytes", 1e-6))
        for tool in ("XAD", "Eager", "Jit")
    ),
]


def build(name: str, folder: str, options: list[str]) -> str:
    compiler = Path(os.environ["CONDA_PREFIX"], "bin/x86_64-conda-linux-gnu-g++")
    program = f"{folder}/{name}"
    command = [str(compiler), *FLAGS, f"{BENCH}/branching/{name}.cpp", "-o", program, *options]
    if subprocess.run(command, check=False).returncode != 0:
        raise BenchmarkError(f"branching/{name}.cpp could not be built")
    return program


def table(settings: Settings) -> Iterator[str]:
    xad = settings.xad
    libraries = Path(shutil.which("adjoin-gradbench") or "").parent.parent / "lib"
    linking = [f"-L{libraries}", "-ladjoin", f"-Wl,-rpath,{libraries},--allow-shlib-undefined"]
    sample = [f"-I{xad}/samples/LiborSwaptionPricer"] if xad else []
    with tempfile.TemporaryDirectory() as folder:
        ours = build("ours", folder, [f"-I{BENCH.parent}/include", *sample, *linking])
        ways = {"Eager": [ours, "eager"], "Jit": [ours, "jit"]}
        if xad:
            options = [f"-I{xad}/src", f"-I{xad}/build/src", *sample, f"{xad}/build/lib/libxad.a"]
            ways = {"XAD": [build("xad", folder, options), "tape"]} | ways
        yield from ("", report.heading(COLUMNS))
        for name in PRICERS + (LIBOR if xad else []):
            tools = [
                Tool(tool, 1, [program, name, way, str(settings.seconds)])
                for tool, (program, way) in ways.items()
                if (name, way) != ("libor_path", "jit")
            ]
            yield report.table_row(COLUMNS, Row(name, "", measure(tools, settings.passes), {}))
