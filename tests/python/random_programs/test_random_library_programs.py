"""ADJOIN_TEST_SEEDS=first,count runs other programs. `./dev oracles` has JAX."""

import os

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close
from support.library_programs import Program, with_jax

FIRST, COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,12").split(","))
each_seed = pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))


@each_seed
def test_compiled_reverse_mode_equals_eager_forward_mode(seed):
    program = Program(seed)
    value, gradient = aj.jit(aj.value_and_grad(program.value(), (0, 1)))(*program.point)
    slope = sum(map(np.vdot, gradient, program.direction))
    expected = aj.jvp(program.value(), program.point, program.direction)
    assert np.isfinite(slope)
    assert_close((value, aj.asarray(slope)), expected, 1e-8)


@each_seed
def test_values_and_derivatives_match_jax(seed, oracle):
    oracle("jax")
    program = Program(seed)

    def results(xp):
        first = xp.value_and_grad(program.value(xp), (0, 1))
        second = lambda *point: xp.jvp(first, point, program.direction)  # noqa: E731
        return xp.jit(second if seed % 5 == 0 else first)(*program.point)

    assert_close(results(aj), results(with_jax()), 1e-8)
