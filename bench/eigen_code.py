"""Existing templated C++ under Adjoin, beside Eigen's, Ceres's and CasADi's derivatives."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import report
from measure import BenchmarkError, Tool, measure
from suites import BENCH, PEERS_PYTHON, Row, Settings

PEERS = ["AutoDiffScalar", "CasADi", "Jets"]
C_FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-shared", "-fPIC"]

COLUMNS: list[report.Column] = [
    ("Existing C++, ns for each", lambda row: row.name),
    *((tool, report.figure(tool, 1, "seconds", 1e9)) for tool in PEERS),
    ("Ours", report.figure("Adjoin", 1, "seconds", 1e9)),
    *((f"x {tool}", report.ratio(tool, 1)) for tool in PEERS),
    ("First call in ms, CasADi", report.figure("CasADi", 1, "first_call_seconds", 1e3)),
    ("Ours", report.figure("Adjoin", 1, "first_call_seconds", 1e3)),
    ("MB, ours", report.figure("Adjoin", 1, "peak_bytes", 1e-6)),
]


def build_with_casadi(mode: str, library: Path) -> float:
    """Gives the seconds that it took."""
    source = library.with_suffix(".c")
    compiler = Path(os.environ["CONDA_PREFIX"], "bin/x86_64-conda-linux-gnu-gcc")
    start = time.perf_counter()
    try:
        subprocess.run([*PEERS_PYTHON, BENCH / "peers/casadi_arm.py", mode, source], check=True)
        subprocess.run([compiler, *C_FLAGS, source, "-o", library, "-lm"], check=True)
    except subprocess.CalledProcessError as error:
        raise BenchmarkError(f"CasADi's code could not be built: {error}") from error
    return time.perf_counter() - start


def run_arm(settings: Settings) -> Row:
    """CasADi is given the better of its two modes."""

    def tool(title: str, argument: str) -> Tool:
        return Tool(title, 1, ["adjoin-bench-arm", argument, str(settings.seconds)])

    with tempfile.TemporaryDirectory() as folder:
        modes = ("forward", "reverse") if settings.has_peers else ()
        libraries = {mode: Path(folder, f"{mode}.so") for mode in modes}
        build_times = [build_with_casadi(mode, library) for mode, library in libraries.items()]
        casadi = [tool("CasADi", str(library)) for library in libraries.values()]
        tools = [tool("AutoDiffScalar", "eigen"), *casadi, tool("Adjoin", "adjoin")]
        results = measure(tools, settings.passes)
    if build_times:
        results["CasADi", 1] = replace(results["CasADi", 1], first_call_seconds=min(build_times))
    return Row("Arm's Jacobian", "", results, {})


def run_residuals(way: str, settings: Settings) -> Row:
    tools = [
        Tool(title, 1, ["adjoin-bench-bundle_adjustment", argument, str(settings.seconds)])
        for title, argument in (("Jets", "jets"), ("Adjoin", way))
    ]
    return Row(f"Residual's Jacobians, {way}", "", measure(tools, settings.passes), {})


def table(settings: Settings) -> Iterator[str]:
    yield from ("", report.heading(COLUMNS))
    yield report.table_row(COLUMNS, run_arm(settings))
    for way in ("single", "batched"):
        yield report.table_row(COLUMNS, run_residuals(way, settings))
