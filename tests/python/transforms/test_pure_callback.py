import numpy as np
import pytest
import scipy.linalg
import scipy.special

import adjoin as aj
from support.checks import Counted, complex_sample, fails, sample
from support.ways import assert_agrees, each_pair_of_modes, each_way, with_dynamic_axes


@aj.custom_jvp
def airy(x):
    """Ai and its slope, from SciPy."""
    return aj.pure_callback(lambda x: scipy.special.airy(x)[:2], (x, x), x)


@airy.defjvp
def _(primals, tangents):
    (x,), (dx,) = primals, tangents
    value, slope = airy(x)
    return (value, slope), (slope * dx, x * value * dx)


@each_way
@each_pair_of_modes
def test_a_scipy_routine_gets_derivatives_from_a_rule(way, second):
    assert_agrees(way(second(lambda x: airy(x)[0]), 0.5), 0.5 * scipy.special.airy(0.5)[0])


@each_way
def test_callbacks_stand_in_both_halves_of_a_reverse_rule(way):
    @aj.custom_vjp
    def exponential(a):
        return aj.pure_callback(scipy.linalg.expm, a, a)

    def backward(a, ct):
        return (aj.pure_callback(lambda a, e: scipy.linalg.expm_frechet(a.T, e)[1], a, a, ct),)

    exponential.defvjp(lambda a: (exponential(a), a), backward)
    a = sample(3, 3)
    assert_agrees(way(aj.grad(lambda a: aj.trace(exponential(a))), a), scipy.linalg.expm(a).T)


@each_way
@pytest.mark.parametrize("d", [aj.jacfwd, aj.jacrev])
def test_a_callback_solves_for_the_tangent_of_a_root(way, d):
    a = sample(3, 3)

    def tangent_solve(g, y):
        return aj.pure_callback(np.linalg.solve, y, aj.jacfwd(g)(y), y)

    def root(b):
        return aj.custom_root(
            lambda x: a @ x - b, b, lambda f, x: aj.linalg.solve(a, b), tangent_solve
        )

    assert_agrees(way(d(root), sample(3)), np.linalg.inv(a))


def test_complex_arguments_keywords_and_sizes_that_come_at_run_time():
    def spectrum(z):
        return aj.pure_callback(lambda z, by: np.fft.fft(z) * by, z, z, by=2.0)

    z = complex_sample(5)
    assert_agrees(with_dynamic_axes(spectrum, z), 2 * np.fft.fft(z))
    with pytest.raises(aj.TypeError, match="types and shapes that it declared"):
        with_dynamic_axes(lambda z: aj.pure_callback(lambda z: z[1:], z, z), z)


def test_an_unused_call_is_dropped_and_a_batch_is_called_by_instance():
    sort = Counted(np.sort)
    aj.jit(lambda x: (aj.pure_callback(sort, x, x), x)[1])(sample(4))
    assert sort.calls == 0
    x = sample(3, 4)
    rows = aj.vmap(lambda x: aj.pure_callback(sort, x, x, vmap_method="sequential"))
    assert_agrees(aj.jit(rows)(x), np.sort(x))
    assert sort.calls == 3


def test_errors():
    with pytest.raises(aj.TraceError, match="give it a rule with custom_jvp"):
        aj.grad(lambda x: aj.pure_callback(np.sin, x, x))(1.0)
    with fails(aj.ShapeError, "the callback returned"):
        aj.pure_callback(lambda x: np.ones(3), aj.ones(2), 1.0)
    with pytest.raises(ZeroDivisionError):
        aj.jit(lambda x: aj.pure_callback(lambda x: 1 // 0, x, x))(1.0)
