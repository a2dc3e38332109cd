"""Each method's order, and its answers on standard problems."""

import numpy as np
import pytest
import scipy.integrate
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose

import adjoin as aj
from adjoin.integrate import solve_ivp
from support import odes
from support.odes import RATES, TIGHT, each_family, each_method, each_stiff_method
from support.ways import assert_near


def compiled(fun, t_span, y0, *args, **options):
    return aj.jit(lambda: solve_ivp(fun, t_span, y0, *args, **options))()


def spiral(t, y):
    """Not linear, and not autonomous. From (1, 0) it gives `exact_spiral`."""
    growth, turn = aj.cos(t), y[0] ** 2 + y[1] ** 2 - aj.exp(2 * aj.sin(t)) + 1
    return [growth * y[0] - turn * y[1], growth * y[1] + turn * y[0]]


def exact_spiral(t):
    return np.exp(np.sin(t)) * np.array([np.cos(t), np.sin(t)])


@pytest.mark.parametrize(
    ("method", "order", "dense_order", "h"),
    [
        ("RK23", 3, 3, 1 / 64),
        ("RK45", 5, 4, 1 / 128),
        ("Tsit5", 5, 4, 1 / 128),
        ("DOP853", 8, 7, 1 / 18),
        ("Radau", 5, 3, 1 / 16),
        ("Rodas5P", 5, 4, 1 / 64),
    ],
)
def test_order(method, order, dense_order, h):
    @aj.jit
    def one_step(h):
        # Each step must be accepted, and Radau's iteration must converge well below its error.
        tolerances = {"rtol": 1e-10, "atol": h**4 / 4 if method == "Radau" else 1e3}
        times = 0.3 + aj.stack([0.3 * h, h])
        span, start = (0.3, times[1]), exact_spiral(0.3)
        return solve_ivp(spiral, span, start, method, times, first_step=h, **tolerances)

    def errors(h):
        solution = one_step(h)
        return np.linalg.norm(solution.y - exact_spiral(np.asarray(solution.t)), axis=0)

    # A single step has one more power of h than the method's order.
    assert np.log2(errors(2 * h) / errors(h)) - 1 == pytest.approx([dense_order, order], abs=0.45)


@pytest.mark.parametrize("method", ["RK23", "RK45"])
@pytest.mark.parametrize("end", [10, -3])
def test_rk23_and_rk45_take_scipys_steps(method, end):
    given = {"method": method, "t_eval": np.linspace(0, end, 14), "args": (RATES,), "rtol": 1e-5}
    ours = solve_ivp(odes.lotka_volterra, (0, end), [1, 1], **given)
    theirs = scipy.integrate.solve_ivp(odes.lotka_volterra, (0, end), [1, 1], **given)
    assert (ours.nfev, ours.status, ours.success) == (theirs.nfev, 0, True)
    assert ours.t_events is ours.y_events is None
    assert_near(ours.t, theirs.t)
    assert_near(ours.y, theirs.y, 1e-8)


# The next three have the values of the University of Bari's test set for IVP solvers.
@each_stiff_method
def test_robertson(method):
    options = {"args": (odes.ROBERTSON_RATES,), "rtol": 1e-10, "atol": 1e-22}
    y = compiled(odes.robertson, (0, 1e11), [1, 0, 0], method, **options).y
    assert_allclose(
        y[:, -1], [2.083340149701255e-8, 8.333360770334713e-14, 0.999999979166505], 1e-8
    )


@each_stiff_method
def test_hires(method):
    options = {"args": (odes.HIRES_RATES,), "rtol": 1e-10, "atol": 1e-14}
    y = compiled(odes.hires, (0, 321.8122), odes.HIRES_START, method, **options).y
    published = [7.371312573325668e-4, 1.442485726316185e-4, 5.888729740967575e-5]
    published += [1.175651343283149e-3, 2.386356198831331e-3, 6.238968252742796e-3]
    assert_allclose(y[:, -1], [*published, 2.849998395185769e-3, 2.850001604814231e-3], 1e-8)


@each_stiff_method
def test_van_der_pol(method):
    def oscillator(t, y):
        return [y[1], 1000 * (1 - y[0] ** 2) * y[1] - y[0]]

    y = compiled(oscillator, (0, 2000), [2, 0], method, **TIGHT).y
    assert_allclose(y[:, -1], [1.706167732170469, -8.928097010248125e-4], 1e-8)


@each_method
def test_the_arenstorf_orbit_closes(method):
    def gravity(t, state, moon=0.012277471):
        x, y, u, v = state
        to_earth = (1 - moon) / ((x + moon) ** 2 + y**2) ** 1.5
        to_moon = moon / ((x - 1 + moon) ** 2 + y**2) ** 1.5
        pull = to_earth * (x + moon) + to_moon * (x - 1 + moon)
        return [u, v, x + 2 * v - pull, y - 2 * u - (to_earth + to_moon) * y]

    start, period = [0.994, 0, 0, -2.00158510637908252240537862224], 17.0652165601579625588917206249
    assert_near(
        compiled(gravity, (0, period), start, method, rtol=1e-13, atol=1e-13).y[:, -1], start, 1e-7
    )


@each_stiff_method
@pytest.mark.parametrize("unknowns", [16, 18, 200])
def test_the_brusselator_needs_no_dense_factors(method, unknowns):
    problem = odes.brusselator, (0, 10), odes.brusselator_start(unknowns)
    options = {"t_eval": np.linspace(0, 10, 6), "rtol": 1e-8, "atol": 1e-10}
    solve = aj.jit(lambda p: solve_ivp(*problem, method, args=(p,), **options).y)
    p = odes.BRUSSELATOR_RATES
    assert_near(
        solve(p), scipy.integrate.solve_ivp(*problem, "LSODA", args=(p,), **options).y, 1e-6
    )
    assert f"[{unknowns}, {unknowns}]" not in solve.ir(p)


@each_stiff_method
@pytest.mark.parametrize("size", [5, 40])
@pytest.mark.parametrize("density", [0.05, 1])
def test_linear_systems_of_any_pattern(method, size, density):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(size, size)) * (rng.random((size, size)) < density)
    a -= np.diag(np.logspace(0, 5, size))
    start = rng.normal(size=size)
    solution = compiled(lambda t, y: a @ y, (0, 1), start, method, rtol=1e-8, atol=1e-10)
    assert_near(solution.y[:, -1], scipy.linalg.expm(a) @ start, 1e-7)
    assert solution.njev < 1000


@each_stiff_method
@pytest.mark.parametrize("width", [0, 1, 3, 4, 5])
def test_shuffled_bands_of_any_width(method, width):
    rng = np.random.default_rng(0)
    a = np.triu(np.tril(30 * rng.random((60, 60)), width), -width)
    order, start = rng.permutation(60), rng.normal(size=60)
    a = (a - np.diag(a.sum(1) + 1))[np.ix_(order, order)]
    solve = aj.jit(
        lambda y0: solve_ivp(lambda t, y: a @ y, (0, 1), y0, method, rtol=1e-8, atol=1e-10)
    )
    assert_near(solve(start).y[:, -1], scipy.linalg.expm(a) @ start, 1e-7)
    assert solve(start).njev < 500
    assert "routine" not in solve.ir(start)


@each_stiff_method
def test_dense_output_is_accurate_where_only_the_ends_of_steps_would_be(method):
    times = np.linspace(0, 20, 201)
    y = compiled(
        lambda t, y: aj.cos(t) - 1e9 * (y - aj.sin(t)), (0, 20), 0.0, method, times, rtol=1e-6
    ).y
    assert_near(y, np.sin(times), 1e-5)


@each_stiff_method
def test_a_jacobian_that_is_infinite_at_the_start(method):
    problem = lambda t, y: 1 - y**0.5, (0, 3), [0]
    expected = scipy.integrate.solve_ivp(*problem, **TIGHT).y[:, -1]
    assert_near(compiled(*problem, method, rtol=1e-8, atol=1e-10).y[:, -1], expected, 1e-7)


@each_stiff_method
def test_a_pivot_of_zero_only_shortens_the_step(method):
    # The first pivot of M - s J is zero for this first step, though the matrix is not singular.
    h = {"Radau": 3.6378342527444957, "Rodas5P": 1 / 0.21193756319429014}[method]
    a = np.array([[1.0, -30.0], [30.0, -3.0]])
    y = compiled(lambda t, y: a @ y, (0, 5), [1, 1], method, first_step=h, **TIGHT).y
    assert_near(y[:, -1], scipy.linalg.expm(5 * a) @ [1, 1], 1e-7)


@each_stiff_method
@pytest.mark.parametrize("size", [3, 30])
@pytest.mark.parametrize("kind", ["diagonal", "definite", "permuted", "traced"])
def test_mass_matrices(method, size, kind):
    band = np.eye(size, k=1) + np.eye(size, k=-1)
    stiffness, mass = 50 * (band - 2 * np.eye(size)), (4 * np.eye(size) + band) / 6
    if kind == "diagonal":
        mass = np.diag(np.linspace(1, 2, size))
    if kind == "permuted":
        stiffness, mass = stiffness[::-1], mass[::-1]
    start = np.cos(np.arange(size))

    def solve(traced):
        given = {"diagonal": np.diag(mass), "traced": traced}.get(kind, mass)
        return solve_ivp(lambda t, y: stiffness @ y, (0, 0.1), start, method, mass=given, **TIGHT).y

    expected = scipy.linalg.expm(0.1 * np.linalg.solve(mass, stiffness)) @ start
    assert_near(aj.jit(solve)(mass)[:, -1], expected, 1e-8)


@each_stiff_method
def test_an_algebraic_equation(method):
    def conserved(t, y, p):
        return [*odes.robertson(t, y, p)[:2], aj.sum(y) - 1]

    def solve(fun, p, **options):
        times = np.logspace(-2, 4, 7)
        return solve_ivp(fun, (0, 1e4), [1, 0, 0], method, times, args=(p,), **TIGHT, **options).y

    def with_slopes(fun, **options):
        return aj.jit(lambda p: aj.jvp(lambda p: solve(fun, p, **options), (p,), (p,)))

    p = odes.ROBERTSON_RATES
    ours, plain = with_slopes(conserved, mass=[1, 1, 0])(p), with_slopes(odes.robertson)(p)
    assert_near(aj.stack(ours), aj.stack(plain), 1e-8)


@each_family
@pytest.mark.parametrize("size", [1, 20])
def test_trees_and_complex_numbers(method, size):
    def fun(t, y):
        return {"wave": -1j * y["wave"], "pair": (-y["pair"][0], aj.sum(abs(y["wave"]) ** 2))}

    start = {"wave": np.full(size, 1 + 1j), "pair": (np.ones((2, 3)), 0)}
    times = np.linspace(0, 2, 4)
    atol = {"wave": 1e-12, "pair": (np.full(3, 1e-11), 1e-9)}
    y = compiled(fun, (0, 2), start, method, times, rtol=1e-10, atol=atol).y
    assert_allclose(y["wave"], np.outer(start["wave"], np.exp(-1j * times)), 1e-8)
    assert_near(y["pair"][0], np.broadcast_to(np.exp(-times), (2, 3, 4)), 1e-8)
    assert_near(y["pair"][1], 2 * size * times, 1e-8)


@each_stiff_method
@pytest.mark.parametrize("convert", [lambda a: a, aj.sparse.from_scipy], ids=["scipy", "ours"])
def test_a_sparse_mass(method, convert):
    mass = convert(scipy.sparse.diags_array([1.0, 2, 4]))
    y = solve_ivp(lambda t, y: -y, (0, 1), np.ones(3), method, mass=mass, **TIGHT).y
    assert_near(y[:, -1], np.exp([-1, -0.5, -0.25]), 1e-8)


@each_stiff_method
def test_a_complex_mass(method):
    h = np.array([[1, 2j], [-2j, 3]])
    y = compiled(lambda t, y: h @ y, (0, 1), [1 + 0j, 0], method, mass=[1j, 1j], **TIGHT).y
    assert_allclose(y[:, -1], scipy.linalg.expm(-1j * h)[:, 0], 1e-8)


@each_family
def test_single_precision_stays_single(method):
    start = np.ones(2, np.float32)
    solution = compiled(lambda t, y: -y * np.array([1.0, 2.0]), (0, 1), start, method, rtol=1e-12)
    assert solution.t.dtype == solution.y.dtype == aj.float32
    assert_near(solution.y[:, -1], np.exp([-1, -2]), 2e-5)


@each_family
def test_each_element_has_its_own_tolerance(method):
    def error(atol):
        y = compiled(lambda t, y: [1, -y[1]], (0, 5), [1, 1e-12], method, rtol=1e-8, atol=atol).y
        return abs(y[1, -1] / (1e-12 * np.exp(-5)) - 1)

    assert error([1, 1e-24]) < 1e-6 < error([1e-24, 1])
    assert error(0) < 1e-6


@each_family
def test_max_step_finds_a_short_pulse(method):
    def pulse(t, y):
        return aj.exp(-(((t - 7.3) / 0.01) ** 2))

    y = compiled(pulse, (0, 10), 0.0, method, max_step=0.01, **TIGHT).y
    assert_near(y[-1], 0.01 * np.sqrt(np.pi), 1e-8)


@each_family
def test_empty_spans_and_lists_of_times(method):
    assert solve_ivp(lambda t, y: -y, (1, 1), [2, 3], method).y.tolist() == [[2, 2], [3, 3]]
    assert solve_ivp(lambda t, y: -y, (1, 1), 2, method, [1, 1]).y.tolist() == [2, 2]
    assert solve_ivp(lambda t, y: -y, (0, 1), [2, 3], method, np.zeros(0)).y.shape == (2, 0)
