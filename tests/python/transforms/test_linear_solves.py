"""`custom_linear_solve`, and the Krylov solvers that are built on it."""

import numpy as np
import pytest
import scipy.sparse.linalg

import adjoin as aj
from adjoin.linalg import bicgstab, cg, gmres
from support.ways import assert_agrees, assert_near, each_mode, each_of_all_ways, each_pair_of_modes

each_solver = pytest.mark.parametrize("solver", [cg, bicgstab, gmres])
each_type = pytest.mark.parametrize("dtype", [np.float64, np.complex128])


def system(solver, size=12, dtype=np.float64):
    """Hermitian for cg."""
    parts = np.random.default_rng(0).normal(size=(2, size + 1, size))
    values = parts[0] + 1j * parts[1] if dtype == np.complex128 else parts[0]
    a, b = values[1:] / np.sqrt(size), values[0]
    return (a @ a.conj().T + np.eye(size) if solver is cg else a + 3 * np.eye(size)), b


@each_solver
@each_type
@pytest.mark.parametrize("size", [1, 5, 60])
def test_solutions(run, solver, dtype, size):
    a, b = system(solver, size, dtype)
    x, info = run(lambda a, b: solver(a, b, rtol=1e-12), a, b)
    assert info == 0
    assert_agrees(x, np.linalg.solve(a, b), 1e-10)


@each_solver
@each_type
def test_they_converge_as_fast_as_scipys(solver, dtype):
    a, b = system(solver, 60, dtype)
    options = {"maxiter": 3, "rtol": 0} | ({"restart": 2} if solver is gmres else {})
    x, info = solver(a, b, throw=False, **options)
    expected, expected_info = getattr(scipy.sparse.linalg, solver.__name__)(a, b, **options)
    assert info == expected_info == 3
    assert_agrees(x, expected, 1e-10)


@each_solver
@each_type
@each_pair_of_modes
def test_second_derivatives(solver, dtype, second):
    a, b = system(solver, 6, dtype)

    def loss(solve):
        return lambda p: aj.sum(
            aj.real(solve(p[0] * a + p[1] ** 2 * np.eye(6), b * p[2] + p[0]) ** 2)
        )

    p, inverse = np.array([1.1, 0.5, 2.0]), np.linalg.inv(a)
    ours = loss(lambda a, b: solver(a, b, rtol=1e-13, M=inverse)[0])
    assert_near(aj.jit(second(ours))(p), aj.hessian(loss(aj.linalg.solve))(p), 1e-10)


def test_cg_has_true_slopes_for_a_matrix_that_is_only_nearly_symmetric():
    a, b = system(cg)
    a += 0.01 * np.triu(a, 1)
    slope = aj.grad(lambda b: cg(a, b, rtol=1e-12)[0][0])(b)
    assert_near(slope, np.linalg.inv(a)[0], 1e-10)


@each_solver
@each_of_all_ways
def test_functions_of_trees_in_every_way(solver, way):
    def loss(stiffness, load):
        def matvec(x):
            bending = -aj.diff(stiffness * aj.diff(aj.pad(x["rod"], 1)))
            return {
                "rod": bending + 0.1 * x["weight"],
                "weight": 0.1 * aj.sum(x["rod"]) + 9 * x["weight"],
            }

        x = solver(matvec, {"rod": load, "weight": 1.0}, rtol=1e-12)[0]
        return aj.sum(x["rod"] ** 2) + x["weight"]

    def dense(stiffness, load):
        d = np.diff(np.eye(32)[:, 1:-1], axis=0)
        a = aj.pad(d.T * stiffness @ d, (0, 1), constant_values=0.1).at[-1, -1].set(9)
        x = aj.linalg.solve(a, aj.append(load, 1))
        return aj.sum(x[:-1] ** 2) + x[-1]

    args = np.linspace(10, 20, 31), np.sin(np.arange(30))
    assert_agrees(way(aj.grad(loss, (0, 1)), *args), aj.grad(dense, (0, 1))(*args), 1e-8)


@each_solver
def test_a_gradient_saves_no_iterations(solver):
    a, b = system(solver)
    slope = aj.jit(aj.grad(lambda a: solver(a, b)[0].sum()))
    assert slope.compile(a).is_workspace_bounded()


@each_solver
@each_mode
def test_an_exact_preconditioner_takes_one_iteration_also_in_derivatives(solver, d):
    a, b = system(solver, 30)
    options = {"M": lambda x: np.linalg.inv(a) @ x, "maxiter": 1, "rtol": 1e-10}
    options |= {"restart": 1} if solver is gmres else {}
    assert_near(aj.jit(d(lambda b: solver(a, b, **options)[0]))(b), np.linalg.inv(a), 1e-10)


@each_solver
def test_a_preconditioner_may_be_a_callback(solver):
    a, b = system(solver)

    def jacobi(x):
        return aj.pure_callback(lambda x: x / np.diag(a), x, x)

    slope = aj.jit(aj.grad(lambda b: solver(a, b, rtol=1e-12, M=jacobi)[0][0]))(b)
    assert_near(slope, np.linalg.inv(a)[0], 1e-10)


@each_solver
def test_a_first_guess_is_used_and_has_no_slope(solver):
    a, b = system(solver, 30)
    exact = np.linalg.solve(a, b)
    assert solver(a, b, exact)[0].tolist() == pytest.approx(exact, rel=1e-14)
    assert not np.any(aj.grad(lambda x0: solver(a, b, x0)[0].sum())(exact + 1))


@each_solver
@pytest.mark.parametrize(
    ("of_a", "of_b"), [(1, 1e-300), (1, 1e300), (1e200, 1), (1e-200, 1), (1, 0)]
)
def test_any_scale(solver, of_a, of_b):
    a, b = system(solver)

    def solve(b):
        return solver(of_a * a, b, rtol=1e-12)[0]

    assert_near(solve(of_b * b), np.linalg.solve(a, b) * of_b / of_a, 1e-10)
    assert_near(
        aj.grad(lambda b: 1e-30 * solve(b)[0])(of_b * b), 1e-30 * np.linalg.inv(a)[0] / of_a, 1e-10
    )


@each_solver
def test_types_and_empty_systems(solver):
    assert solver(np.eye(2, dtype=np.float32), np.ones(2, np.float32))[0].dtype == aj.float32
    assert solver([[2, 0], [0, 2]], [2, 4])[0].tolist() == pytest.approx([1, 2])
    assert solver(np.eye(2) + 0j, [2.0, 4.0])[0].dtype == aj.complex128
    assert solver(np.eye(0), np.ones(0))[0].shape == (0,)


@each_solver
@each_mode
def test_slopes_within_the_range_of_a_singular_matrix(run, solver, d):
    a, load = np.array([[1.0, -1], [-1, 1]]), np.array([1.0, -1])
    assert_near(run(d(lambda s: solver(s * a, load)[0] @ load), 2.0), -0.25)


def test_bicgstab_goes_on_after_a_breakdown():
    a, b = np.array([[-1.0, -1, -1], [-1, -1, 0], [1, -1, -1]]), np.array([1.0, 0, 1])
    assert_near(bicgstab(a, b, rtol=1e-12)[0], np.linalg.solve(a, b), 1e-10)


@each_solver
def test_failures_say_why(run, solver):
    def solve(a, b):
        return solver(a, b)[0]

    where = rf"test_linear_solves\.py:\d+: {solver.__name__}"
    with pytest.raises(aj.ValueError, match=rf"{where} did not converge: after \d+ .* is 1;"):
        run(solve, np.diag([1.0, 0]), np.array([0.0, 1]))
    with pytest.raises(aj.ValueError, match=f"{where} reached a NaN"):
        run(solve, np.eye(2), np.array([np.nan, 1]))
    with pytest.raises(
        aj.ValueError, match=f"the derivative of {solver.__name__} did not converge"
    ):
        run(aj.grad(lambda b: solve(np.diag([1.0, 0]), b)[1]), np.array([1.0, 0]))


@each_solver
def test_a_residual_that_rounding_holds_up_is_not_taken_for_converged(solver):
    a, b = (x.astype(np.float32) for x in system(solver, 30))
    assert 0 < solver(a, b, rtol=1e-10, throw=False)[1] < 300


@each_solver
def test_one_bad_member_does_not_end_a_batch(solver):
    def solve(diagonal):
        return solver(lambda x: diagonal * x, np.ones(2), throw=False)

    diagonals = np.array([[1.0, 2], [1, 0], [np.nan, 1]])
    x, info = aj.jit(aj.vmap(solve))(diagonals)
    assert np.sign(info).tolist() == [0, 1, -1]
    assert_near(x[0], [1, 0.5])
    slopes = aj.jit(aj.vmap(aj.grad(lambda diagonal: solve(diagonal)[0].sum())))(diagonals)
    np.testing.assert_allclose(slopes, [[-1, -0.25], [np.nan] * 2, [np.nan] * 2])

    def masked(scale):
        x, info = aj.vmap(solve)(scale * diagonals)
        return aj.where(info == 0, x.sum(1), 0).sum()

    assert_near(aj.jit(aj.grad(masked))(1.0), -1.5)


@pytest.mark.parametrize(
    ("changes", "kind", "text"),
    [
        ({"A": lambda x: x[:1]}, aj.ShapeError, "give both one shape"),
        ({"A": lambda x: (x, x)}, TypeError, "differ in structure"),
        ({"A": lambda x: 1j * x}, TypeError, "make b complex"),
        ({"A": lambda x: x, "b": ()}, TypeError, "holds no array"),
        ({"x0": np.ones(3)}, aj.ShapeError, "x0"),
        ({"M": np.ones((3, 2))}, aj.ShapeError, "preconditioner"),
        ({"rtol": -1}, ValueError, "negative or NaN"),
        ({"maxiter": 0}, ValueError, "allow an iteration"),
        ({"restart": 0}, ValueError, "allow an iteration"),
    ],
)
def test_bad_arguments(changes, kind, text):
    with pytest.raises(kind, match=rf"test_linear_solves\.py:\d+: .*{text}"):
        gmres(**{"A": np.eye(2), "b": np.ones(2), **changes})


def on_the_host(a, transposed=False):
    def solve(_, y):
        return aj.pure_callback(lambda a, y: np.linalg.solve(a.T if transposed else a, y), y, a, y)

    return solve


@each_type
@each_pair_of_modes
@pytest.mark.parametrize("kind", ["built in", "from the map", "symmetric"])
def test_a_custom_solve_has_the_derivatives_of_an_exact_one(dtype, second, kind):
    a, b = system(gmres, 4, dtype)

    def from_the_map(matvec, y):
        return aj.linalg.solve(aj.vmap(matvec, out_axes=1)(aj.eye(4, dtype=dtype)), y)

    def custom(a, b):
        solvers = {"built in": on_the_host(a, True), "from the map": from_the_map}
        return aj.custom_linear_solve(
            lambda x: a @ x, b, on_the_host(a), solvers.get(kind), kind == "symmetric"
        )

    def loss(solve):
        matrix = a + a.T if kind == "symmetric" else a
        return lambda p: aj.sum(aj.real(solve(p[0] * matrix + p[1] * np.eye(4), b + p[2]) ** 2))

    p = np.array([1.1, 0.5, 2.0])
    assert_near(aj.jit(second(loss(custom)))(p), aj.hessian(loss(aj.linalg.solve))(p), 1e-10)


def test_only_reverse_mode_needs_the_transpose(run):
    def inverse(a):
        x, aux = aj.custom_linear_solve(
            lambda x: a * x, 1.0, lambda f, y: (y / f(1.0), a), has_aux=True
        )
        return x + aux

    assert run(inverse, 2.0) == 2.5
    assert run(aj.jacfwd(inverse), 2.0) == -0.25
    assert run(aj.jacfwd(aj.jacfwd(inverse)), 2.0) == 0.25
    with pytest.raises(ValueError, match=r"test_linear_solves\.py:\d+: .*a transpose_solve"):
        run(aj.grad(inverse), 2.0)


def test_a_custom_solve_refuses_what_does_not_fit():
    with pytest.raises(aj.ShapeError, match="the result of matvec"):
        aj.custom_linear_solve(aj.sum, np.ones(2), lambda f, y: y)
    with pytest.raises(aj.ShapeError, match="the result of solve"):
        aj.custom_linear_solve(lambda x: x, np.ones(2), lambda f, y: y[0])
    with pytest.raises(TypeError, match="convert it to floats"):
        aj.custom_linear_solve(lambda x: x, 1, lambda f, y: y)


@each_solver
@pytest.mark.parametrize("throw", [True, False])
def test_a_function_with_a_constant_term_is_refused(run, solver, throw):
    with pytest.raises(aj.ValueError, match=r"test_linear_solves\.py:\d+: .* is not linear"):
        run(lambda c: solver(lambda x: 2 * x + c, np.ones(2), throw=throw)[0], 0.1)


@pytest.mark.parametrize("name", ["A", "M"])
def test_scipys_linear_operator_is_refused(name):
    given = {"A": np.eye(2), name: scipy.sparse.linalg.aslinearoperator(np.eye(2))}
    with pytest.raises(TypeError, match=rf"test_linear_solves\.py:\d+: {name} is a SciPy Linear"):
        cg(b=np.ones(2), **given)
