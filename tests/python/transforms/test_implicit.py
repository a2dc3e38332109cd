"""`custom_root` and `fixed_point`."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, fails, sample

both_modes = pytest.mark.parametrize("run", [lambda f: f, aj.jit], ids=["eager", "jit"])


def bisect(f, _):
    """Its own derivative is zero, so any other comes from the rule."""

    def halve(_, ends):
        middle = (ends[0] + ends[1]) / 2
        is_above = f(middle) > 0
        return aj.where(is_above, ends[0], middle), aj.where(is_above, middle, ends[1])

    return aj.fori_loop(0, 60, halve, (0.0, 10.0))[0]


def cube_root(a, tangent_solve=None):
    return aj.custom_root(lambda x: x**3 - a, 1.0, bisect, tangent_solve)


def square_root(a):
    return aj.fixed_point(lambda x: (x + a / x) / 2, 1.0)


@both_modes
@pytest.mark.parametrize("outer", [aj.grad, aj.jacfwd])
@pytest.mark.parametrize("inner", [aj.grad, aj.jacfwd])
def test_every_order_in_every_mode(run, outer, inner):
    def orders(f, a):
        return f(a), inner(f)(a), outer(inner(f))(a), inner(outer(inner(f)))(a)

    assert_close(run(lambda a: orders(cube_root, a))(8.0), (2.0, 1 / 12, -1 / 144, 5 / 3456))
    assert_close(run(lambda a: orders(square_root, a))(4.0), (2.0, 1 / 4, -1 / 32, 3 / 256))


@both_modes
def test_under_vmap_and_in_loops(run):
    a = np.linspace(0.5, 30, 11)
    assert_close(run(aj.vmap(aj.grad(square_root)))(a), 0.5 / np.sqrt(a))
    assert_close(run(aj.grad(lambda a: aj.vmap(cube_root)(a).sum()))(a), np.cbrt(a) / (3 * a))
    twice = aj.grad(lambda a: aj.fori_loop(0, 2, lambda _, x: square_root(x), a))
    assert_close(run(twice)(16.0), 1 / 32)


def test_one_root_within_another():
    def f(a):
        return aj.custom_root(lambda x: square_root(x + 1) - a, 1.0, bisect)

    assert_close(aj.jit(aj.value_and_grad(f))(2.0), (3.0, 4.0), 1e-10)
    assert_close(aj.jit(aj.hessian(f))(2.0), 2.0, 1e-10)


def contraction(n):
    """A fixed point in a tree, and the same by a hundred plain steps."""
    mixing = sample(n, n) / (3 * np.sqrt(n))

    def step(p, x):
        return {"u": aj.tanh(mixing @ x["u"] + p["b"] * x["s"]), "s": p["c"] + 0.2 * x["u"].mean()}

    start = {"u": np.zeros(n), "s": 0.0}
    return (
        lambda p: aj.fixed_point(lambda x: step(p, x), start),
        lambda p: aj.fori_loop(0, 100, lambda _, x: step(p, x), start),
        {"b": sample(n, seed=1), "c": 0.3},
    )


@pytest.mark.parametrize("n", [3, 20, 140], ids=["generated", "lapack", "iterated"])
def test_trees_match_the_unrolled_iteration(n):
    implicit, unrolled, p = contraction(n)

    def derivatives(f):
        def loss(p):
            return aj.sum(f(p)["u"] ** 3) + f(p)["s"]

        return aj.jit(lambda p: (aj.jvp(f, (p,), (p,)), aj.jvp(aj.grad(loss), (p,), (p,))))(p)

    assert_close(derivatives(implicit), derivatives(unrolled), 1e-9)


def test_the_iterations_are_not_taped():
    implicit, _, p = contraction(3)
    assert "tape" not in aj.jit(aj.grad(lambda p: implicit(p)["s"])).optimised_ir(p)
    taped = aj.grad(lambda a: aj.while_loop(lambda x: x * x < a, lambda x: x * a, a / 2))
    assert "tape" in aj.jit(taped).optimised_ir(1.5)


def test_sizes_can_be_dynamic():
    def total(a):
        return aj.fixed_point(lambda x: a + 0.25 * aj.flip(x), aj.zeros_like(a)).sum()

    def total_of_root(a):
        return aj.custom_root(lambda x: x * x - a, a, lambda f, x: aj.sqrt(a)).sum()

    gradient = aj.jit(aj.grad(total), dynamic_axes={0: 0})
    of_root = aj.jit(aj.grad(total_of_root), dynamic_axes={0: 0})
    for n in (2, 5):
        assert_close(gradient(sample(n)), np.full(n, 4 / 3), 1e-10)
        assert_close(of_root(np.full(n, 4.0)), np.full(n, 0.25))


def richardson(g, y):
    """Stops on the size of the residual, and so is not linear as a program."""
    return aj.while_loop(lambda x: aj.norm(y - g(x)) > 1e-14, lambda x: x + y - g(x), 0 * y)


@both_modes
@pytest.mark.parametrize("jacobian", [aj.jacfwd, aj.jacrev])
@pytest.mark.parametrize("uses_map", [True, False])
def test_a_solver_of_ones_own(run, jacobian, uses_map):
    def solution(a):
        def direct(_, y):
            return aj.linalg.solve(a, y)

        solver = richardson if uses_map else direct
        return aj.custom_root(lambda x: a @ x - b, b, lambda f, _: direct(f, b), solver)

    b = sample(3)
    a = np.eye(3) + 0.2 * sample(3, 3, seed=1)
    expected = jacobian(jacobian(lambda a: aj.linalg.solve(a, b)))(a)
    assert_close(run(jacobian(jacobian(solution)))(a), expected, 1e-10)


def test_the_solver_can_be_host_code_and_give_aux():
    def f(a):
        def solve(_, guess):
            return aj.io_callback(np.cbrt, guess, a), 2 * a

        root, aux = aj.custom_root(lambda x: x**3 - a, 1.0, solve, lambda g, y: y / g(1.0), True)
        return root + aux

    for run in (lambda f: f, aj.jit):
        assert_close(run(aj.value_and_grad(f))(8.0), (18.0, 1 / 12))


def test_the_guess_has_no_derivative_and_f32_converges():
    assert_close(aj.grad(lambda x: aj.fixed_point(aj.cos, x))(1.0), 0.0)
    slope = aj.jit(aj.grad(square_root))(np.float32(2))
    assert slope.dtype == aj.float32
    assert_close(slope, 0.5 / np.sqrt(2), 1e-6)


def test_tolerance_says_when_to_stop():
    assert aj.fixed_point(lambda x: x / 2, 1.0, tolerance=0.2) == 0.125
    assert aj.fixed_point(lambda x: x / 2, 1.0, tolerance=0.2, max_steps=3) == 0.125


@both_modes
def test_not_converging_is_an_error(run):
    with fails(aj.ValueError, "did not converge in 50 steps"):
        run(lambda a: aj.fixed_point(lambda x: a - x, 0.0, max_steps=50))(1.0)
    with fails(aj.ValueError, "did not converge in 1000 steps"):
        run(aj.grad(lambda a: aj.fixed_point(lambda x: a - x, 0.0)))(1.0)
    with fails(aj.ValueError, "infinity or a NaN"):
        run(lambda a: aj.fixed_point(lambda x: x * x + a, 0.0))(1.0)
    # It starts on a fixed point that repels.
    with fails(aj.ValueError, "derivative of fixed_point"):
        run(aj.grad(lambda a: aj.fixed_point(lambda x: 1.1 * x + a, 0 * a).sum()))(np.zeros(200))


def test_bad_arguments():
    with fails(aj.TypeError, "must be floats"):
        aj.fixed_point(lambda x: x, 1)
    with fails(aj.ValueError, "at least one step"):
        aj.fixed_point(aj.cos, 1.0, max_steps=0)
    with fails(aj.ValueError, "tolerance of at least 0"):
        aj.fixed_point(aj.cos, 1.0, tolerance=aj.nan)
    with fails(aj.TypeError, "differ in structure"):
        aj.custom_root(lambda x: (x, x), 1.0, lambda f, x: x)
    with fails(aj.ShapeError, "one equation for each unknown"):
        aj.custom_root(aj.sum, np.ones(2), lambda f, x: x)
    root = aj.custom_root
    with fails(aj.ShapeError, "the result of tangent_solve"):
        aj.grad(lambda a: root(lambda x: x - a, a, lambda f, x: x, lambda g, y: y[None]))(1.0)
