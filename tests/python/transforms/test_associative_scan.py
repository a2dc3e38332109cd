import itertools

import numpy as np
import pytest

import adjoin as aj
from support.checks import fails, sample
from support.ways import assert_near, batched, compiled, eagerly, with_dynamic_axes, with_no_runtime


def compose(first, second):
    return first[0] * second[0], second[0] * first[1] + second[1]


def recurrence(a, b, reverse=False):
    return aj.associative_scan(compose, (a, b), reverse)[1]


def in_order(a, b):
    return np.array([y for _, y in itertools.accumulate(zip(a, b, strict=True), compose)]).reshape(
        b.shape
    )


@pytest.mark.parametrize("way", [eagerly, compiled, batched, with_dynamic_axes, with_no_runtime])
@pytest.mark.parametrize("shape", [(1,), (7,), (1023,), (1200,), (1031,), (1031, 2), (1100, 20)])
def test_a_combiner_that_does_not_commute(way, shape):
    a, b = np.tanh(sample(*shape)), sample(*shape, seed=1)
    assert_near(way(recurrence, a, b), in_order(a, b))
    assert_near(way(lambda a, b: recurrence(a, b, True), a, b), in_order(a[::-1], b[::-1])[::-1])


@pytest.mark.parametrize("way", [eagerly, compiled, with_dynamic_axes])
def test_an_empty_axis(way):
    assert way(recurrence, np.zeros(0), np.zeros(0)).shape == (0,)


@pytest.mark.parametrize("length", [9, 1031])
def test_derivatives_are_those_of_a_scan(length):
    def by_scan(a, b):
        return aj.scan(lambda y, x: (x[0] * y + x[1],) * 2, 0.0, (a, b))[1]

    def curvature(f):
        slope = aj.grad(lambda a: aj.sum(f(a, b) ** 2))
        return compiled(lambda a: aj.stack(aj.jvp(slope, (a,), (b,))), a)

    a, b = np.tanh(sample(length)), sample(length, seed=1)
    assert_near(curvature(recurrence), curvature(by_scan))


def test_the_function_sees_the_axis():
    matrices = np.eye(2) + sample(1300, 2, 2) / 30
    expected = list(itertools.accumulate(matrices, np.matmul))
    assert_near(aj.associative_scan(aj.vmap(aj.matmul), matrices), expected, 1e-10)
    x = np.int32(100 * sample(3, 2000))
    assert_near(aj.associative_scan(aj.maximum, x, axis=-1), np.maximum.accumulate(x, axis=1))


def test_a_long_axis_runs_in_lanes_and_threads():
    plan = aj.jit(lambda x: aj.associative_scan(aj.logaddexp, x)).optimised_ir(np.zeros(120_000))
    assert plan.count("lanes=") >= 2
    assert plan.count("threaded") >= 2


def test_bad_input():
    x = np.ones(5)
    with fails(aj.ShapeError, "the elements of associative_scan"):
        aj.associative_scan(compose, (x, x[1:]))
    with fails(aj.ShapeError, "must keep their type and shape"):
        aj.associative_scan(lambda a, b: aj.sum(a + b), x)
    with fails(aj.TypeError, "must keep their type and shape"):
        aj.associative_scan(aj.less, x)
    with fails(aj.Error, "axis"):
        aj.associative_scan(aj.add, 1.0)
