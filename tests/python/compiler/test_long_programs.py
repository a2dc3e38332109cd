"""Long programs keep their lanes, and compile each kind of loop once."""

import re

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near

pytestmark = pytest.mark.filterwarnings("ignore:.*has been traced")
TABLES = sample(3, 250) / 10


def unrolled(xp, u, steps):
    for k in range(steps):
        u = xp.sin(u * (1 + k / 1000) + TABLES[k % 3]) + 0.1 * xp.roll(u, 1)
        u = u / xp.sqrt(1 + xp.mean(u**2))
    return u


@pytest.mark.parametrize("steps", [110, 400])
@pytest.mark.parametrize("threads", [1, 2])
def test_equal_nests_are_compiled_once_in_lanes(steps, threads):
    u = sample(250)
    f = aj.jit(lambda u: unrolled(aj, u, steps), threads=threads)
    assert_near(f(u), unrolled(np, u, steps), 1e-10)
    plan = f.optimised_ir(u)
    assert plan.count("= sin ") < 12
    assert all("lanes=" in loop for loop in re.findall(r"for 250 .*", plan))


def test_the_gradient_of_a_long_program():
    u, direction = sample(250), 1e-6 * sample(250, seed=1)
    gradient = aj.jit(aj.grad(lambda u: aj.sum(unrolled(aj, u, 220))))(u)
    change = np.sum(unrolled(np, u + direction, 220) - unrolled(np, u - direction, 220)) / 2
    assert_near(aj.sum(gradient * direction), change, 1e-4)


def test_a_failure_in_a_shared_nest_names_its_own_line():
    def f(u, first, second):
        for _ in range(150):
            u = u[first] / aj.sum(u)
            u = u[second] / aj.sum(u)
        return u

    good = np.arange(200)[::-1]
    compiled = aj.jit(f)
    for line, positions in ((2, (good + 1, good)), (3, (good, good + 1))):
        with pytest.raises(aj.IndexError, match=f":{f.__code__.co_firstlineno + line}: "):
            compiled(np.ones(200), *positions)


def nest_of_loops(x, depth, traces):
    if depth == 0:
        traces.append(x)
        return x
    return aj.fori_loop(0, 2, lambda _, total: total + nest_of_loops(x, depth - 1, traces), 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
def test_state_that_starts_as_a_number_is_traced_once_more_for_each_loop(dtype):
    traces = []
    total = aj.jit(lambda x: nest_of_loops(x, 6, traces))(dtype(1))
    assert (total.dtype, float(total), len(traces)) == (aj.asarray(dtype(1)).dtype, 64, 7)


def test_an_inner_loop_follows_the_type_that_the_outer_one_settles_on():
    seen = []

    def outer(_, total):
        seen.append(aj.fori_loop(0, 2, lambda _, s: s + aj.ones((), total.dtype), 0.0).dtype)
        return total + np.float32(1)

    aj.fori_loop(0, 2, outer, 0.0)
    assert seen == [aj.float64, aj.float32]
