"""Builds each tool's object file, compares their results, and then times them in turn."""

import ctypes
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from collocation import model
from measure import TOLERANCE, BenchmarkError, require_agreement
from report import digits, line
from suites import BENCH, PEERS_PYTHON, Settings

HERE = Path(__file__).resolve().parent
TOOLCHAIN = "x86_64-conda-linux-gnu-"
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-fPIC"]
SIZES = (100, 10_000)
# SX is one C function with hundreds of statements for each interval.
MOST_UNROLLED_INTERVALS = 1000
MOST_BUILD_SECONDS = 600
TITLES = ["Collocation", "Intervals", "Tool", "Microseconds", "x ours", "Build, s", "x ours"]
TITLES += ["Code, kB", "Data, kB"]


def run(command: list[str | Path], **environment: str) -> str:
    try:
        return subprocess.check_output(
            command, text=True, timeout=MOST_BUILD_SECONDS, env=os.environ | environment
        )
    except subprocess.SubprocessError as error:
        raise BenchmarkError(str(error)) from None


class Built:
    """One derivative from Adjoin, or from CasADi in some `form`."""

    def __init__(self, derivative: str, intervals: int, folder: Path, form: str | None) -> None:
        self.name = f"CasADi {form}" if form else "Adjoin"
        folder.mkdir()
        arguments: list[str | Path] = [derivative, str(intervals), folder]
        environment = {"PYTHONPATH": f"{BENCH}:{os.environ.get('PYTHONPATH', '')}"}
        environment |= {"ADJOIN_CACHE_DIR": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
        if form:
            command = [*PEERS_PYTHON, HERE / "with_casadi.py", *arguments, form]
        else:
            command = [sys.executable, HERE / "with_adjoin.py", *arguments]
        self.build_seconds: float = json.loads(run(command, **environment))
        if form:
            start = time.perf_counter()
            run([f"{TOOLCHAIN}gcc", *FLAGS, "-c", folder / "f.c", "-o", folder / "f.o"])
            self.build_seconds += time.perf_counter() - start
        sizes = run([f"{TOOLCHAIN}size", "-A", folder / "f.o"]).splitlines()
        self._sections = [row.split()[:2] for row in sizes if row.startswith(".")]
        self.pattern = np.load(folder / "pattern.npy")
        self.values = np.full(self.pattern.shape[1], np.nan)
        self.seconds = math.inf
        kind = f"-D{'CASADI' if form else derivative.upper()}"
        link: list[str | Path] = [f"{TOOLCHAIN}gcc", *FLAGS, "-shared", kind, f"-I{folder}"]
        link += ["-xc", HERE / "repeat.c.in", "-xnone", folder / "f.o", "-lm"]
        run([*link, "-o", folder / "f.so"])
        self._repeat = ctypes.CDLL(str(folder / "f.so")).repeat
        vector = np.ctypeslib.ndpointer(np.float64)
        self._repeat.argtypes = [ctypes.c_int, vector, ctypes.c_double, vector, vector]

    def kilobytes(self, *sections: str) -> float:
        return sum(int(size) for name, size in self._sections if name.startswith(sections)) / 1e3

    def time(self, inputs: tuple[object, ...], calls: int, least_seconds: float) -> None:
        spent = 0.0
        while spent <= least_seconds:
            start = time.perf_counter()
            if self._repeat(calls, *inputs, self.values) != 0:
                raise BenchmarkError(f"{self.name} reported a failure")
            seconds = time.perf_counter() - start
            self.seconds = min(self.seconds, seconds / calls)
            spent += seconds


def compare(derivative: str, intervals: int, settings: Settings) -> list[Built]:
    forms = ["SX"] * (intervals <= MOST_UNROLLED_INTERVALS) + ["MX", "blocks"]
    with tempfile.TemporaryDirectory() as folder:
        tools = [
            Built(derivative, intervals, Path(folder) / str(form), form)
            for form in [None, *(forms if settings.has_peers else [])]
        ]
    random = np.random.default_rng(0)
    unknowns = random.uniform(-1, 1, (intervals + 1, model.KNOT)) * [2, np.pi, 3, 8, 20]
    inputs = (unknowns, 0.7, random.normal(size=model.STATE * intervals))
    for tool in tools:
        tool.time(inputs, 1, 0)
        if not np.array_equal(tool.pattern, tools[0].pattern):
            raise BenchmarkError(f"{tool.name} has another pattern")
        require_agreement(tool.name, tools[0].values.tolist(), tool.values.tolist(), TOLERANCE, 0)
    for _ in range(settings.passes):
        for tool in tools:
            tool.time(inputs, max(1, max(SIZES) // intervals), settings.seconds)
    return tools


def table(settings: Settings) -> Iterator[str]:
    yield from ("", line(TITLES), line("---" for _ in TITLES))
    for intervals in SIZES:
        for derivative in model.DERIVATIVES:
            tools = compare(derivative, intervals, settings)
            ours = tools[0]
            for tool in tools:
                figures = [1e6 * tool.seconds, tool.seconds / ours.seconds]
                figures += [tool.build_seconds, tool.build_seconds / ours.build_seconds]
                figures += [tool.kilobytes(".text"), tool.kilobytes(".rodata", ".data")]
                yield line([derivative, f"{intervals:,}", tool.name, *map(digits, figures)])
    if settings.has_peers:
        yield from ("", f"CasADi SX is not built for over {MOST_UNROLLED_INTERVALS:,} intervals.")
