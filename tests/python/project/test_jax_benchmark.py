"""The logic of the benchmark of JAX programs. Nothing here needs JAX."""

import sys

import numpy as np
import pytest

from support import ROOT

sys.path.append(str(ROOT / "bench"))
from jax_programs import agreement, suite
from measure import BenchmarkError, Measurement
from suites import Row, Settings


def chain(seed):
    """Those of any two seeds part after ten draws."""
    draws = np.random.default_rng(seed).normal(5, 0.1, (700, 4))
    draws[:10] = 1
    return draws


def test_chains_may_part_but_not_start_or_end_elsewhere():
    expected, other = agreement.of_chain(chain(0)), chain(1)
    agreement.compare("Adjoin", expected, agreement.of_chain(other))
    started, shifted, widened = other.copy(), other.copy(), other.copy()
    started[1, 2] += 1e-4
    shifted[10:, 2] += 0.1
    widened[10:, 2] = 2 * other[10:, 2] - 5
    for wrong in (started, shifted, widened):
        with pytest.raises(BenchmarkError, match="differs"):
            agreement.compare("Adjoin", expected, agreement.of_chain(wrong))


def test_each_array_is_compared_in_its_own_precision_and_scale():
    def parts(single, double):
        return agreement.of_arrays([np.float32([single]), np.float64([1e9]), np.float64([double])])

    agreement.compare("Adjoin", parts(1, 1), parts(1.0001, 1))
    for wrong in (parts(1.1, 1), parts(1, 1.0001), parts(np.nan, 1)):
        with pytest.raises(BenchmarkError, match="differs"):
            agreement.compare("Adjoin", parts(1, 1), wrong)


def test_a_program_that_fails_is_a_row_and_fails_the_run_at_its_end(monkeypatch):
    def run(name, settings):
        if name == "cart_pole":
            raise BenchmarkError("Adjoin ended with status 1")
        ours = Measurement(2 if name == "cart_pole_batch" else 0.125, 1, 1)
        return Row(name, "", {("JAX", 1): Measurement(1, 1, 1), ("Adjoin", 1): ours}, {})

    monkeypatch.setattr(suite, "run", run)
    lines = []
    with pytest.raises(BenchmarkError, match=r"^cart_pole$"):
        lines.extend(suite.table(Settings(None, True, [1], 1, 0, cases=["cart"])))
    assert "| cart_pole | FAILED: Adjoin ended with status 1 |" in lines
    assert "| Time | 2 | 2.00 | 4.25 | 0.500 (cart_pole_batch) |" in lines
