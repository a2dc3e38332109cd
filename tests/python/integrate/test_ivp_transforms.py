"""Derivatives, batches and exports of solves."""

import re

import numpy as np
import pytest
import scipy.integrate

import adjoin as aj
from adjoin.integrate import solve_ivp
from support import c_programs, odes
from support.odes import RATES, TIGHT, each_family, each_method, each_stiff_method
from support.ways import assert_agrees, assert_near, each_mode, each_of_all_ways, each_pair_of_modes

TIMES = np.linspace(0, 4, 6)


def populations(method, **options):
    def solve(p):
        return solve_ivp(odes.lotka_volterra, (0, 4), [1, 1], method, TIMES, args=(p,), **options).y

    return solve


def scipys_slopes(fun, y0, times, p, method):
    """By central differences, in the logarithms of the parameters."""

    def solve(p):
        tolerances = {"rtol": 1e-12, "atol": 1e-15}
        span = (0, times[-1])
        return scipy.integrate.solve_ivp(fun, span, y0, method, times, args=(p,), **tolerances).y

    def slope(change):
        near, far = (solve(p + k * change) - solve(p - k * change) for k in (1, 2))
        return (8 * near - far) / 12e-4

    return np.stack([slope(change) for change in 1e-4 * np.diag(p)], -1)


@each_method
@each_mode
def test_sensitivities_match_differences_of_scipys(method, d):
    expected = scipys_slopes(odes.lotka_volterra, [1, 1], TIMES, RATES, "DOP853")
    assert_near(aj.jit(d(populations(method, **TIGHT)))(RATES) * RATES, expected, 1e-6)


@each_stiff_method
@pytest.mark.parametrize(
    ("fun", "y0", "end", "p"),
    [
        (odes.robertson, [1, 0, 0], 1e4, odes.ROBERTSON_RATES),
        (odes.hires, odes.HIRES_START, 300, odes.HIRES_RATES),
        (odes.brusselator, odes.brusselator_start(40), 5, odes.BRUSSELATOR_RATES),
    ],
    ids=["robertson", "hires", "brusselator"],
)
def test_stiff_sensitivities_match_differences_of_scipys(method, fun, y0, end, p):
    times = np.linspace(0, end, 4)
    expected = scipys_slopes(fun, y0, times, p, "LSODA")
    weights = np.random.default_rng(0).normal(size=expected.shape[:2])

    def loss(p):
        return aj.sum(solve_ivp(fun, (0, end), y0, method, times, args=(p,), **TIGHT).y * weights)

    for d in (aj.jacfwd, aj.grad):
        assert_near(aj.jit(d(loss))(p) * p, np.tensordot(weights, expected), 1e-5)


def logistic(x):
    rate, start, t0, t1 = x
    return 1 / (1 + (1 / start - 1) * aj.exp(-rate * (t1 - t0)))


#: The unknowns that each is coupled to, which decide how a stiff method factors its matrix.
PARTNERS = {"one": np.array([0]), "band": np.roll(np.arange(17), 1), "star": np.zeros(17, int)}
each_pattern = pytest.mark.parametrize("partners", PARTNERS.values(), ids=PARTNERS)


@each_family
@each_pair_of_modes
@each_pattern
def test_second_derivatives_in_parameters_states_and_times(method, second, partners):
    def solved(x):
        rate, start, t0, t1 = x
        problem = (
            lambda t, y: rate * y * (1 - y[partners]),
            (t0, t1 + 1),
            aj.full(len(partners), start),
        )
        return aj.mean(solve_ivp(*problem, method, aj.stack([t1]), rtol=1e-11, atol=1e-13).y)

    x = np.array([1.3, 0.2, 0.5, 2.0])
    assert_near(aj.jit(second(solved))(x), aj.hessian(logistic)(x), 1e-5)


@each_family
@each_mode
@pytest.mark.parametrize("t1", [2.0, 0.5, -1.0])
@pytest.mark.parametrize("is_sampled", [False, True])
def test_slopes_in_the_ends_of_any_span(method, d, t1, is_sampled):
    def solved(x):
        rate, start, t0, t1 = x
        times = aj.stack([t1]) if is_sampled else None
        return solve_ivp(
            lambda t, y: rate * y * (1 - y), (t0, t1), start, method, times, **TIGHT
        ).y[-1]

    x = np.array([1.3, 0.2, 0.5, t1])
    assert_near(aj.jit(d(solved))(x), aj.grad(logistic)(x), 1e-7)


@each_family
def test_derivatives_are_those_of_the_steps_taken(method):
    # Every step is as long as it may be, so differences see the same steps, and their error too.
    solve = aj.jit(populations(method, first_step=0.125, max_step=0.125, atol=10))
    changes = 1e-6 * np.eye(4)
    differences = [(solve(RATES + change) - solve(RATES - change)) / 2e-6 for change in changes]
    assert_near(aj.jit(aj.jacfwd(solve))(RATES), aj.stack(differences, axis=-1), 1e-8)


@each_family
@each_mode
@each_pattern
def test_nan_in_a_rejected_step_reaches_no_derivative(method, d, partners):
    def level(rate):
        problem = (
            lambda t, y: -rate * aj.sqrt(y * y * y[partners]),
            (0, 100),
            aj.ones(len(partners)),
        )
        return solve_ivp(*problem, method, [50, 100], first_step=100, **TIGHT).y[0, 1]

    assert_near(aj.jit(d(level))(1.0), -100 / 51**3, 1e-6)


@each_stiff_method
@pytest.mark.parametrize("density", [0, 0.02, 0.06, 1])
def test_slopes_in_each_entry_of_a_linear_system(method, density):
    rng = np.random.default_rng(0)
    is_entry = (rng.random((30, 30)) < density) | np.eye(30, dtype=bool)
    a = rng.normal(size=(30, 30)) - np.diag(np.logspace(0, 3, 30))
    start, weights = rng.normal(size=(2, 30))

    def solved(a):
        return (
            weights
            @ solve_ivp(lambda t, y: (a * is_entry) @ y, (0, 1), start, method, **TIGHT).y[:, -1]
        )

    expected = aj.grad(lambda a: weights @ aj.linalg.expm(a * is_entry) @ start)(a)
    batch = aj.jit(aj.vmap(aj.grad(solved)))(np.stack([2 * a, a]))
    assert_near(batch[1], expected, 1e-7)


@each_stiff_method
@each_mode
def test_slopes_in_the_mass(method, d):
    def solved(mass):
        return solve_ivp(lambda t, y: -y, (0, 1), [1, 1], method, mass=mass, **TIGHT).y[:, -1]

    mass = np.array([1.0, 2.0])
    assert_near(aj.jit(d(solved))(mass), np.diag(np.exp(-1 / mass) / mass**2), 1e-8)


@each_family
def test_complex_gradients(method):
    def solved(rate):
        return solve_ivp(lambda t, y: rate * y, (0, 1), 1 + 0j, method, **TIGHT).y[-1]

    slope = aj.jit(aj.grad(solved, holomorphic=True))(0.3 + 2j)
    assert complex(slope) == pytest.approx(np.exp(0.3 + 2j), rel=1e-8)


@each_stiff_method
@pytest.mark.parametrize("size", [2, 20])
def test_a_model_with_rules_and_calls_of_its_own(method, size):
    @aj.function
    def drag(y):
        return aj.special.erfinv(aj.special.erf(y))

    def solved(rate):
        def fun(t, y):
            return -aj.grad(lambda x: rate * aj.sum(drag(x) ** 2) / 2)(y)

        return solve_ivp(fun, (0, 1), aj.ones(size), method, rtol=1e-8, atol=1e-10).y[0, -1]

    assert_near(solved(2.0), np.exp(-2), 1e-6)
    assert_near(aj.grad(solved)(2.0), -np.exp(-2), 1e-6)


@each_family
@each_of_all_ways
def test_every_way_gives_one_answer(method, way):
    def loss(p, y0, times):
        def fun(t, y):
            return p * aj.sin(aj.roll(y, 1) + t) - y

        return aj.sum(solve_ivp(fun, (0, 4), y0, method, times, rtol=1e-8, atol=1e-8).y ** 2)

    f, args = aj.value_and_grad(loss, (0, 1)), (np.array(0.7), np.array([1.0, 2.0, 3.0]), TIMES)
    assert_agrees(way(f, *args), aj.jit(f)(*args), 1e-9)


@each_family
def test_each_instance_keeps_its_own_steps(method):
    def solve(p):
        def loss(p):
            solution = solve_ivp(odes.lotka_volterra, (0, 4), [1, 1], method, TIMES, args=(p,))
            return aj.sum(solution.y), solution.nfev

        return aj.value_and_grad(loss, has_aux=True)(p)

    rates = RATES * np.random.default_rng(0).uniform(0.3, 3, (67, 4))
    ensemble, one = aj.jit(aj.vmap(solve)), aj.jit(solve)
    results = ensemble(rates)
    assert_agrees(results, aj.tree.map(lambda *x: aj.stack(x), *map(one, rates)), 1e-9)
    assert len(set(results[0][1].tolist())) > 5
    plan = ensemble.optimised_ir(rates)
    assert re.search(r"lanes=", plan[: plan.index("while")])
    assert not re.search(r"\bcall|callback", plan)


@each_family
def test_checkpoints_change_no_derivative(method):
    def hessian(checkpoint):
        solve = populations(method, checkpoint=checkpoint, rtol=1e-8)
        return aj.jit(aj.hessian(lambda p: aj.sum(solve(p) ** 2)))(RATES)

    assert_near(hessian(True), hessian(False), 1e-9)


def test_checkpoints_keep_few_states():
    def slope(checkpoint):
        def loss(w):
            options = {"max_step": 1e-4, "checkpoint": checkpoint}
            return solve_ivp(lambda t, y: [y[1], -w * w * y[0]], (0, 10), [1, 0], **options).y[
                0, -1
            ]

        compiled, out = aj.jit(aj.grad(loss)).compile(1.0), np.empty(())
        compiled.run([1.0], [out], bytearray(300_000))
        return out

    assert_near(slope(True), -10 * np.sin(10), 1e-9)
    with pytest.raises(MemoryError, match="workspace"):
        slope(False)


@each_stiff_method
def test_an_exported_object_solves_and_reports_failure(method, tmp_path):
    def slope(rate):
        def fun(t, y):
            return rate * y * y + aj.roll(y, 1) - y

        return solve_ivp(fun, (0, 1), aj.ones(20), method, rtol=1e-8).y[0, -1]

    aj.jit(aj.grad(slope)).export_to(tmp_path, 0.0, name="f")
    program = """
        #include "f.h"
        #include <stdio.h>
        #include <string.h>
        static char workspace[1 << 24];
        int main(void) {
          double slope, t;
          adjoin_call call = {0};
          if (f(0.5, &slope, workspace, sizeof workspace, &call) != ADJOIN_OK) return 1;
          printf("%.4f ", slope);
          if (f(4.0, &slope, workspace, sizeof workspace, &call) != ADJOIN_BAD_VALUE) return 2;
          memcpy(&t, &call.details[0], sizeof t);
          printf("%.3f", t);
          return 0;
        }
    """
    assert c_programs.run_c(tmp_path, program, tmp_path / "f.o") == b"4.0000 0.250"


@pytest.mark.parametrize("method", ["Tsit5", "Rodas5P"])
def test_a_few_columns_of_a_long_state_share_one_solve(method):
    def solved(rates, start):
        def fun(t, y):
            return rates[0, 0] * (aj.roll(y, 1) - y) - rates[0, 1] * y * y

        y = solve_ivp(fun, (0, 1), start * np.linspace(1, 2, 40), method, first_step=0.1).y
        return y, aj.sum(y)

    args = np.array([[2.0, 0.5]]), 1.5
    forward = aj.jit(aj.jacfwd(solved, (0, 1)))
    assert_agrees(forward(*args), aj.jit(aj.jacrev(solved, (0, 1)))(*args), 1e-10)
    if method == "Tsit5":
        assert re.findall(r"^( *)%.* = while", forward.optimised_ir(*args), re.MULTILINE) == ["  "]


@pytest.mark.parametrize("method", ["Tsit5", "Rodas5P"])
def test_reverse_mode_does_not_estimate_errors_again(method):
    def loss(p):
        def fun(t, y):
            return p * aj.roll(y, 1) - y * y

        return aj.sum(solve_ivp(fun, (0, 1), np.arange(10.0), method, atol=1.25e-7).y)

    plan = aj.jit(aj.grad(loss)).optimised_ir(1.0)
    assert "1.25e-07" in plan
    assert "1.25e-07" not in plan[plan.index("solve_ivp failed") :]
