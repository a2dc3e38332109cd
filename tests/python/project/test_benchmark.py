"""The benchmark's own logic. Nothing here needs JAX, or depends on how long anything takes."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from support import ROOT
from support.doc_code import code_blocks

sys.path.append(str(ROOT / "bench"))
import measure
from everyday import series, suite, summary, sweep
from everyday.inputs import f64
from everyday.kernel import Case, Kernel, digest, load_cases, select
from everyday.race import Outcome, Times, race
from odes import suite as odes
from suites import Settings, jax_tool

SETTINGS = Settings(manual=None, has_peers=False, threads=[1], passes=1, seconds=0)
CASE = Case(Kernel("copy", lambda xp, x: x, [f64(3)]), is_gradient=False)


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ({63: 1, 64: 5, 65: 1.25}, {64: 5}),
        ({8: 1, 9: 1, 12: 3, 15: 3}, {12: 3}),
        ({9: 1, 8: 4, 12: 1}, {8: 4}),
        ({8: 1, 9: 2, 12: 4, 15: 8}, {}),
        ({8: 1}, {}),
    ],
    ids=["a spike", "a cliff", "the least size", "a slope", "one size"],
)
def test_a_jump_is_a_cost_of_over_twice_a_neighbours(costs, expected):
    assert sweep.jumps(costs) == expected


def test_a_sweep_has_powers_of_two_with_their_neighbours():
    assert series.around_powers_of_two(8, 32) == [7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33]


def test_a_sweep_flags_by_the_time_for_each_unit_of_work(monkeypatch):
    cubic = series.Series("cubic", CASE.kernel.function, lambda n: [], lambda n: n**3, [1, 2, 4, 8])
    monkeypatch.setattr(series, "SERIES", [cubic])
    monkeypatch.setattr(sweep, "time_sizes", lambda *_: {1: 1, 2: 8, 4: 3 * 64, 8: 512})
    assert list(sweep.table(SETTINGS))[-1] == "Jumps of over 2x: cubic at 4, cubic/grad at 4"


def test_the_summary_has_the_losses_beside_the_mean():
    ratios = {"a": 0.25, "b": 0.8, "c": 2.5, "d": 32}
    outcomes = [Outcome(name, Times(1, 0.05), Times(r, 0.15)) for name, r in ratios.items()]
    assert summary.summary(outcomes, failures=2) == {
        "Cases timed": "4",
        "Cases that failed": "2",
        "Geometric mean, x JAX": "2.00",
        "Median, x JAX": "1.65",
        "Worst, x JAX": "0.250 (a)",
        "Cases under 0.8x": "1",
        "First call, geometric mean, x JAX": "3.00",
        "First call, our median in milliseconds": "50.0",
    }


class Scripted:
    """A worker whose result and times are given."""

    def __init__(self, name, result, first_call, times):
        self.tool = measure.Tool(name, 1, [])
        self.compile = lambda case: (first_call, digest([result]))
        self.time = lambda seconds: times.pop()


def test_the_faster_tuning_of_jax_counts_if_its_result_is_right():
    ours = Scripted("Adjoin", [1, 2], 10, [3, 2])
    peers = [
        Scripted("slow", [1, 2], 20, [8, 9]),
        Scripted("fast", [1, 2], 30, [5, 6]),
        Scripted("wrong", [2, 1], 1, [1, 1]),
    ]
    outcome = race(CASE, ours, peers, SETTINGS)
    assert (outcome.ours, outcome.jax) == (Times(2, 10), Times(5, 20))
    assert "wrong differs" in summary.row(outcome)


@pytest.mark.parametrize("result", [[1, 2.001], [2, 1], [1, -2], [1, np.nan]])
def test_a_result_that_differs_is_not_timed(result):
    with pytest.raises(measure.BenchmarkError, match="JAX differs"):
        race(CASE, Scripted("Adjoin", result, 1, []), [Scripted("JAX", [1, 2], 1, [])], SETTINGS)


def test_jax_has_its_tunings_and_adjoin_has_none():
    default, tuned = measure.tunings(jax_tool(1, []), 1)
    assert default == measure.TUNED_MALLOC | {"XLA_FLAGS": ""}
    assert tuned["XLA_FLAGS"].startswith("--xla")
    assert tuned.items() > measure.TUNED_MALLOC.items()
    assert {} in measure.tunings(jax_tool(1, []), 0)
    assert measure.tunings(measure.Tool("Adjoin", 1, []), 0) == [{}]


def test_no_tool_inherits_a_choice_of_openblas_kernels(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    script = """
import json, os
print(json.dumps([name for name in os.environ if name.startswith("OPENBLAS_")]))
"""
    assert measure.run(measure.Tool("Adjoin", 1, [sys.executable, "-c", script]), {})[0] == []


def test_patterns_choose_among_the_projects_kernels():
    cases = load_cases(suite.FILES)
    assert select(cases, ["kron", "argsort", "rope$"]) == [
        "rope",
        "kron",
        "kron/grad",
        "argsort_rows",
    ]
    with pytest.raises(measure.BenchmarkError, match="no case matches 'absent'"):
        select(cases, ["absent"])
    with pytest.raises(measure.BenchmarkError, match="two kernels are named"):
        load_cases(suite.FILES * 2)


FRESH_KERNELS = """
import os
from everyday.inputs import f32
from everyday.kernel import Kernel

KERNELS = [
    Kernel("throws", lambda xp, a: a @ a, [f32(2, 3)], has_gradient=False),
    Kernel("ends", lambda xp, a: os._exit(1), [f32(2)], has_gradient=False),
    Kernel("prints", lambda xp, a: print("tracing", flush=True) or xp.sin(a), [f32(8)]),
]
"""


def test_a_fresh_file_is_timed_and_its_failures_stop_no_other_case(tmp_path):
    file = tmp_path / "fresh.py"
    file.write_text(FRESH_KERNELS)
    lines = []
    with pytest.raises(measure.BenchmarkError, match="2 of the everyday cases"):
        lines.extend(suite.table(replace(SETTINGS, kernels=[file])))
    rows = {cells[0]: cells[1:] for cells in (line.strip("| ").split(" | ") for line in lines)}
    assert rows["throws"][0].startswith("FAILED: Adjoin: ShapeError")
    assert rows["ends"] == ["FAILED: Adjoin ended"]
    assert float(rows["prints/grad"][1]) > 0
    assert rows["Cases timed"] == ["2"]


def test_the_file_of_kernels_in_the_docs_runs(tmp_path):
    file = tmp_path / "fresh.py"
    file.write_text("".join(code_blocks(ROOT / "docs/performance.md", "py")))
    assert "| Cases timed | 3 |" in list(suite.table(replace(SETTINGS, kernels=[file])))


def test_the_time_at_an_error_comes_from_the_best_points():
    points = [odes.Point(1, 1e-2), odes.Point(3, 1e-1), odes.Point(4, 1e-6)]
    times = [odes.time_at(points, error) for error in (1, 1e-4, 1e-7)]
    assert times == [1, pytest.approx(2), None]
