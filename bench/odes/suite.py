"""Sweeps each solver's tolerance, and compares the times at equal error.

An error is the largest over the solution and its sensitivities, each of which is multiplied by its
parameter, relative to the largest of those for the same unknown.
"""

import json
import math
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from measure import BenchmarkError, Tool, environment_of, tunings
from odes import with_adjoin
from odes.problems import PROBLEMS, TOLERANCES, Problem
from report import digits, line, titled
from suites import BENCH, PEERS_PYTHON, Settings, jax_tool

HERE = Path(__file__).resolve().parent
COMPILER = ["x86_64-conda-linux-gnu-g++", "-std=c++20", "-O3", "-march=native", "-DNDEBUG"]
ERRORS = (1e-4, 1e-6, 1e-8)
PEERS = ("Odeint", "CVODES", "Diffrax")
REFERENCE_RTOL = 1e-14
#: The error against the reference that every solver in C must reach.
AGREEMENT = 1e-6


@dataclass(frozen=True, order=True)
class Point:
    seconds: float
    error: float


#: By tool and method.
Curves = dict[tuple[str, str], list[Point]]


def output_of(command: Sequence[str | Path], environment: dict[str, str] | None = None) -> str:
    try:
        return subprocess.check_output(command, text=True, env=environment)
    except subprocess.SubprocessError as error:
        raise BenchmarkError(str(error)) from None


def build(source: str, problem: str, program: Path, *rest: str | Path) -> list[str]:
    flags = [f"-DPROBLEM={problem}", f"-I{BENCH}", "-o", str(program)]
    output_of([*COMPILER, *flags, "-xc++", HERE / source, "-xnone", *rest])
    return [str(program)]


def tools_for(name: str, folder: Path, settings: Settings) -> list[Tool]:
    problem, tools = PROBLEMS[name], []
    for method in with_adjoin.methods_for(problem):
        solve = with_adjoin.with_sensitivities(problem, method)
        solve.export_to(folder, problem.parameters, 0.0, name="f")
        ours: list[str | Path] = [f'-DMETHOD="{method}"', f"-I{folder}", folder / "f.o"]
        tools.append(Tool("Adjoin", 1, build("exported.cpp.in", name, folder / method, *ours)))
    if not settings.has_peers:
        return tools
    prefix = output_of([*PEERS_PYTHON, "-c", "import sys; print(sys.prefix)"]).strip()
    flags = ["-isystem", f"{prefix}/include"]
    if problem.is_stiff:
        flags += [
            f"-L{prefix}/lib",
            f"-Wl,-rpath,{prefix}/lib",
            "-lsundials_cvodes",
            "-lsundials_core",
        ]
    peer = "CVODES" if problem.is_stiff else "Odeint"
    tools.append(Tool(peer, 1, build(f"{peer.lower()}.cpp.in", name, folder / peer, *flags)))
    return [*tools, jax_tool(1, [str(HERE / "with_diffrax.py"), name])]


def error_of(values: Sequence[float], reference: np.ndarray, problem: Problem) -> float:
    weights = np.r_[1, problem.parameters][:, None, None]
    sizes = np.abs(weights * reference).max(axis=(0, 2), keepdims=True)
    error = np.max(np.abs(weights * (np.reshape(values, reference.shape) - reference)) / sizes)
    return float(error) if np.isfinite(error) else math.inf


def sweep(name: str, settings: Settings) -> Curves:
    problem = PROBLEMS[name]
    accurate = with_adjoin.with_sensitivities(problem, with_adjoin.methods_for(problem)[1])
    reference = np.asarray(accurate(problem.parameters, REFERENCE_RTOL))
    arguments = list(map(str, [settings.seconds / 10, *TOLERANCES]))
    curves: Curves = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        tools = tools_for(name, Path(folder), settings)
        for number in range(settings.passes):
            # Peak memory is not measured, so JAX needs no run without its tuned malloc.
            for tool, tuning in ((t, tuning) for t in tools for tuning in tunings(t, number + 1)):
                output = output_of(tool.command + arguments, environment_of(tool) | tuning)
                for row in map(json.loads, output.splitlines()):
                    point = Point(row["seconds"], error_of(row["values"], reference, problem))
                    curves[tool.name.replace("JAX", "Diffrax"), row["method"]].append(point)
    # The reference is ours, so it is believed only if the peer in C converges to it.
    for peer in {tool.name for tool in tools} - {"JAX"}:
        if best_time(curves, peer, AGREEMENT) is None:
            raise BenchmarkError(f"{peer} does not converge to the reference of {name}")
    return curves


def frontier(points: list[Point]) -> list[Point]:
    """Those that nothing faster beats."""
    kept: list[Point] = []
    for point in sorted(points):
        if point.error < (kept[-1].error if kept else math.inf):
            kept.append(point)
    return kept


def time_at(points: list[Point], error: float) -> float | None:
    """Interpolated between the logarithms. Nothing if that error is never reached."""
    best = frontier(points)
    if best and best[0].error <= error:
        return best[0].seconds
    for loose, tight in pairwise(best):
        if tight.error <= error:
            share = math.log(loose.error / error) / math.log(loose.error / tight.error)
            return loose.seconds * math.pow(tight.seconds / loose.seconds, share)
    return None


def best_time(curves: Curves, tool: str, error: float) -> float | None:
    times = [time_at(points, error) for (own, _), points in curves.items() if own == tool]
    return min(filter(None, times), default=None)


def draw(all_curves: dict[str, Curves], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 8), layout="constrained")
    for axes, (name, curves) in zip(figure.subplots(2, 2).flat, all_curves.items(), strict=False):
        for (tool, method), points in curves.items():
            best = frontier(points)
            style = "o-" if tool == "Adjoin" else ".--"
            axes.loglog(
                [p.error for p in best], [p.seconds for p in best], style, label=f"{tool}: {method}"
            )
        axes.set(title=name, xlabel="error", ylabel="seconds")
        axes.legend(fontsize=7)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, metadata={"Date": None})


def ensembles(settings: Settings) -> Iterator[str]:
    titles = [f"{with_adjoin.ENSEMBLE:,} solves", "Threads", "In a batch", "One by one", "Ratio"]
    yield from ("", titled(titles))
    for name in ("LotkaVolterra", "Robertson"):
        for has_gradient, threads in ((g, n) for g in (False, True) for n in settings.threads):
            seconds = settings.seconds * settings.passes
            batch, loop = with_adjoin.time_ensemble(PROBLEMS[name], has_gradient, threads, seconds)
            title = name + (", with gradients" if has_gradient else "")
            yield line([title, str(threads), *map(digits, [1e3 * batch, 1e3 * loop, loop / batch])])


def table(settings: Settings) -> Iterator[str]:
    yield from ("", titled(["With sensitivities", "Error", "Ours", *(f"x {p}" for p in PEERS)]))
    all_curves = {}
    for name in PROBLEMS:
        curves = all_curves[name] = sweep(name, settings)
        for error in ERRORS:
            ours, *theirs = (best_time(curves, tool, error) for tool in ("Adjoin", *PEERS))
            assert ours is not None
            ratios = [seconds and seconds / ours for seconds in theirs]
            yield line([name, f"{error:g}", *map(digits, [1e3 * ours, *ratios])])
    if settings.output:
        draw(all_curves, settings.output / "odes.svg")
    yield from ensembles(settings)
