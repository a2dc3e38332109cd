"""The programs under adjoin.jax.jit, beside JAX's best."""

import os
import statistics
from collections.abc import Iterator

import report
from everyday.kernel import select
from measure import BenchmarkError, Tool, take_turns
from suites import BENCH, JAX_PYTHON, Row, Settings, jax_tool

from . import PROGRAMS, agreement
from .robots import HUMANOID_STEPS, HUMANOIDS

BESIDE_MUJOCO = "humanoid_batch"
COLUMNS: list[report.Column] = [
    ("JAX program", lambda row: row.name),
    *report.TIMES[1:],
    ("x JAX", report.ratio("JAX", None)),
    *report.COSTS,
]
FIGURES = {"Time": "seconds", "First call": "first_call_seconds", "Peak memory": "peak_bytes"}


def run(name: str, settings: Settings) -> Row:
    script = ["-m", "jax_programs.run", name, str(settings.seconds)]
    path = os.pathsep.join(filter(None, [str(BENCH), os.environ.get("PYTHONPATH")]))
    environment = {"JAX_PLATFORMS": "cpu", "PYTHONPATH": path}
    tools = [jax_tool(max(settings.threads), [*script, "jax"])]
    if name == BESIDE_MUJOCO:
        in_c = [*JAX_PYTHON, "-m", "jax_programs.with_mujoco", str(settings.seconds)]
        tools += [Tool("MuJoCo's C", 1, in_c, environment)]
    ours = [*JAX_PYTHON, *script, "adjoin.jax"]
    tools += [Tool("Adjoin", n, ours, environment) for n in settings.threads]
    return Row(name, "", take_turns(tools, settings.passes, agreement.compare), {})


def humanoid_steps(row: Row) -> Iterator[str]:
    yield from ("", report.titled(["One step of one humanoid", "Threads", "Microseconds"]))
    for (tool, threads), measured in row.derivative.items():
        each = 1e6 * measured.seconds / (HUMANOIDS * HUMANOID_STEPS)
        yield report.line([tool, str(threads), report.digits(each)])


def summary(rows: list[Row]) -> Iterator[str]:
    titles = ["JAX's over ours", "Programs", "Geometric mean", "Median", "Worst"]
    yield from ("", report.titled(titles))
    for title, figure in FIGURES.items():
        ratios = {
            row.name: getattr(report.find(row.derivative, "JAX"), figure)
            / getattr(report.find(row.derivative, "Adjoin"), figure)
            for row in rows
        }
        worst = min(ratios, key=ratios.__getitem__)
        middles = statistics.geometric_mean(ratios.values()), statistics.median(ratios.values())
        cells = [*map(report.digits, middles), f"{report.digits(ratios[worst])} ({worst})"]
        yield report.line([title, str(len(rows)), *cells])


def table(settings: Settings) -> Iterator[str]:
    if not settings.has_peers:
        yield from ("", "The JAX programs are left out, since they need JAX.")
        return
    names = select(PROGRAMS, settings.cases)
    yield from ("", report.heading(COLUMNS))
    rows, failed = [], []
    for name in names:
        try:
            rows.append(run(name, settings))
            yield report.table_row(COLUMNS, rows[-1])
        except BenchmarkError as error:
            failed.append(name)
            yield report.line([name, f"FAILED: {error}"])
    for row in rows:
        if row.name == BESIDE_MUJOCO:
            yield from humanoid_steps(row)
    if rows:
        yield from summary(rows)
    if failed:
        raise BenchmarkError(", ".join(failed))
