"""Complex matrices, matrix functions, and the factorisations and solves that SciPy names."""

import functools

import numpy as np
import pytest
import scipy.linalg

import adjoin as aj
from support.checks import assert_close, complex_sample, fails, run_compiled, sample
from support.ways import assert_agrees, batched, each_mode, eagerly, standalone, with_dynamic_axes

la = aj.linalg


def adjoint(a):
    return a.conj().T


def definite(a):
    return a @ adjoint(a) + np.eye(5)


def sorted_eigenvalues(a):
    values = np.linalg.eigvals(a)
    return values[np.lexsort((values.imag, values.real.round(9)))]


def rebuilt(u, s, vh):
    return (u * s) @ vh


def from_eig(values, vectors):
    return rebuilt(vectors, values, la.inv(vectors))


def dense_bands(a):
    return sum(np.diag(a[k, max(1 - k, 0) : 5 + min(1 - k, 0)], 1 - k) for k in range(4))


# Ours and the reference, as functions of a 5 by 5 matrix and a 5 by 3 one.
CASES = {
    "solve": (la.solve, np.linalg.solve),
    "inv": (lambda a, b: la.inv(a), lambda a, b: np.linalg.inv(a)),
    "det": (
        lambda a, b: (la.det(a), la.det(a[:2, :2]), la.slogdet(a)),
        lambda a, b: (np.linalg.det(a), np.linalg.det(a[:2, :2]), tuple(np.linalg.slogdet(a))),
    ),
    "triangular": (
        lambda a, b: (la.solve_triangular(a, b, "C"), la.solve_triangular(a, b, 0, True, True)),
        lambda a, b: tuple(
            scipy.linalg.solve_triangular(a, b, *o) for o in (("C",), (0, True, True))
        ),
    ),
    "cholesky": (
        lambda a, b: (la.cholesky(definite(a)), la.cho_solve(la.cho_factor(definite(a)), b)),
        lambda a, b: (np.linalg.cholesky(definite(a)), np.linalg.solve(definite(a), b)),
    ),
    "qr": (lambda a, b: (la.qr(b), la.qr(b.T)), lambda a, b: (np.linalg.qr(b), np.linalg.qr(b.T))),
    "eigh": (
        lambda a, b: (la.eigvalsh(definite(a)), abs(la.eigh(definite(a))[1]) ** 2),
        lambda a, b: (np.linalg.eigvalsh(definite(a)), abs(np.linalg.eigh(definite(a))[1]) ** 2),
    ),
    "svd": (
        lambda a, b: (la.svdvals(a), rebuilt(*la.svd(b, False)), rebuilt(*la.svd(b.T, False))),
        lambda a, b: (np.linalg.svdvals(a), b, b.T),
    ),
    "least_squares": (
        lambda a, b: (la.pinv(b), la.lstsq(b, a)[:2]),
        lambda a, b: (np.linalg.pinv(b), np.linalg.lstsq(b, a)[:2]),
    ),
    "norms": (
        lambda a, b: (la.norm(a, "nuc"), la.norm(b[0], 3), la.cond(a), la.cond(a, 1)),
        lambda a, b: (
            np.linalg.norm(a, "nuc"),
            np.linalg.norm(b[0], 3),
            np.linalg.cond(a),
            np.linalg.cond(a, 1).real,
        ),
    ),
    "lu": (
        lambda a, b: (la.lu(a), la.lu(b), la.lu(b.T, True)),
        lambda a, b: (scipy.linalg.lu(a), scipy.linalg.lu(b), scipy.linalg.lu(b.T, True)),
    ),
    "lu_solve": (
        lambda a, b: (la.lu_solve(la.lu_factor(a), b), la.lu_solve(la.lu_factor(a), b[:, 0], 2)),
        lambda a, b: (np.linalg.solve(a, b), np.linalg.solve(adjoint(a), b[:, 0])),
    ),
    "eig": (
        lambda a, b: (la.eigvals(a), from_eig(*la.eig(a))),
        lambda a, b: (sorted_eigenvalues(a), a + 0j),
    ),
    "expm": (lambda a, b: la.expm(3 * a), lambda a, b: scipy.linalg.expm(3 * a)),
    "sqrtm": (
        lambda a, b: la.sqrtm(a + 4 * np.eye(5)),
        lambda a, b: scipy.linalg.sqrtm(a + 4 * np.eye(5)) + 0j,
    ),
    "polar": (
        lambda a, b: (la.polar(a), la.polar(b, "left"), la.polar(b.T)),
        lambda a, b: (
            scipy.linalg.polar(a),
            scipy.linalg.polar(b, "left"),
            scipy.linalg.polar(b.T),
        ),
    ),
    "sylvester": (
        lambda a, b: la.solve_sylvester(a, b[:3], b),
        lambda a, b: scipy.linalg.solve_sylvester(a, b[:3], b),
    ),
    "banded": (
        lambda a, b: (
            la.solve_banded((2, 1), a[:4], b),
            la.solve_banded((1, 1), a[:3], b[:, 0]),
            la.solve_banded((0, 1), a[:2], b),
        ),
        lambda a, b: (
            np.linalg.solve(dense_bands(a), b),
            scipy.linalg.solve_banded((1, 1), a[:3], b[:, 0]),
            scipy.linalg.solve_banded((0, 1), a[:2], b),
        ),
    ),
    "tridiagonal": (
        lambda a, b: la.tridiagonal_solve(a[0], a[1], a[2], b),
        lambda a, b: np.linalg.solve(
            np.diag(a[0, 1:], -1) + np.diag(a[1]) + np.diag(a[2, :-1], 1), b
        ),
    ),
    "tensors": (
        lambda a, b: (
            la.multi_dot([a[0], a, b]),
            la.tensorinv(a[:4, :4].reshape(2, 2, 4)),
            la.tensorsolve(a[:4, :4].reshape(4, 2, 2), b[:4, 0]),
        ),
        lambda a, b: (
            a[0] @ a @ b,
            np.linalg.tensorinv(a[:4, :4].reshape(2, 2, 4)),
            np.linalg.tensorsolve(a[:4, :4].reshape(4, 2, 2), b[:4, 0]),
        ),
    ),
}
SPECIAL = {
    "block_diag": lambda a, b: (a, b[0], b),
    "toeplitz": lambda a, b: (a[0], b[0]),
    "hankel": lambda a, b: (a[0], b[0]),
    "circulant": lambda a, b: (a[0],),
    "companion": lambda a, b: (a[0],),
    "fiedler": lambda a, b: (a[0],),
}
CASES["special"] = tuple(
    lambda a, b, m=m: [getattr(m, name)(*operands(a, b)) for name, operands in SPECIAL.items()]
    for m in (la, scipy.linalg)
)
# The others have their real forms tested with the rest of the library.
NEW = list(CASES)[list(CASES).index("norms") :]
each_case = pytest.mark.parametrize(
    ("case", "draw"), [(case, complex_sample) for case in CASES] + [(case, sample) for case in NEW]
)


def check_two_orders(f, *args):
    """Along one line, so that each derivative is traced once, which is what takes the time.

    Reverse mode transposes forward mode, so taking it twice uses each rule in both ways.
    """

    def like(arrays, seed):
        return [
            (complex_sample if aj.iscomplexobj(x) else sample)(*x.shape, seed=seed + k)
            for k, x in enumerate(arrays)
        ]

    def along(t):
        moved = [x + aj.asarray(t) * dx for x, dx in zip(args, like(args, 10), strict=True)]
        results = aj.tree.leaves(f(*moved))
        return aj.stack(
            [(y * w).real.sum() for y, w in zip(results, like(results, 20), strict=True)]
        )

    step = 1e-4
    far_back, back, here, ahead, far_ahead = (np.asarray(along(k * step)) for k in range(-2, 3))
    slopes = (8 * (ahead - back) - (far_ahead - far_back)) / (12 * step)
    curvatures = (16 * (ahead + back) - (far_ahead + far_back) - 30 * here) / (12 * step**2)
    assert_close(aj.jvp(along, (0.0,), (1.0,))[1], slopes, 1e-7)
    slope, curvature = aj.value_and_grad(aj.grad(lambda t: along(t).sum()))(0.0)
    assert_close(slope, slopes.sum(), 1e-7)
    assert_close(curvature, curvatures.sum(), 1e-5)


# The last three all compile, so plain `jit` would add nothing.
@pytest.mark.parametrize("way", [eagerly, batched, with_dynamic_axes, standalone])
@each_case
def test_values(case, draw, way):
    ours, theirs = CASES[case]
    a, b = draw(5, 5), draw(5, 3, seed=1)
    assert_agrees(way(ours, aj.asarray(a), aj.asarray(b)), theirs(a, b), 1e-11)


# Derivatives are traced, and that takes as long as the function is. These have the same factors as
# their cases, but taken once, and complex vectors have a phase that makes them comparable.
FACTORS = {
    "eig": lambda a, b: la.eig(a),
    "eigh": lambda a, b: la.eigh(a),
    "svd": lambda a, b: (la.svd(b, False), la.svd(b.T, False)),
}


@each_case
def test_derivatives(case, draw):
    check_two_orders(FACTORS.get(case, CASES[case][0]), draw(5, 5), draw(5, 3, seed=1))


@each_case
def test_single_precision(case, draw):
    ours, theirs = CASES[case]
    a, b = draw(5, 5), draw(5, 3, seed=1)

    def single(x):
        return np.asarray(x).astype("c8" if np.iscomplexobj(x) else "f4")

    actual = aj.tree.map(single, ours(aj.asarray(single(a)), aj.asarray(single(b))))
    assert_agrees(actual, aj.tree.map(single, theirs(a, b)), 1e-4)


def test_complex_vectors_have_the_same_phase_without_lapack():
    def vectors(a):
        return la.eig(a)[1], la.eigh(a)[1], la.svd(a[:3], False)

    a = complex_sample(4, 4)
    assert_agrees(standalone(vectors, a), vectors(a), 1e-11)


@functools.cache
def compiled_eig(n):
    return aj.jit(la.eig).compile(np.eye(n))


@pytest.mark.parametrize(
    "eig", [la.eig, lambda a: run_compiled(compiled_eig(len(a)), a)], ids=["lapack", "loops"]
)
@pytest.mark.parametrize(
    "a",
    [
        np.eye(4),
        np.zeros((4, 4)),
        np.roll(np.eye(4), 1, 0),
        np.eye(4, k=1),
        np.ones((4, 4)),
        1e150 * sample(4, 4),
        sample(30, 30),
    ],
)
def test_eigenvalues_of_awkward_matrices(a, eig):
    values, vectors = map(np.asarray, eig(a))
    np.testing.assert_allclose(a @ vectors, vectors * values, atol=1e-13 * abs(a).max())
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), 1)
    assert sorted(values.imag) == sorted(-values.imag)


@each_mode
def test_derivatives_where_eigenvalues_repeat(d):
    e = sample(3, 3)

    def slope(f, at):
        return d(lambda t: f(at + t * e))(0.0)

    assert_agrees(slope(la.expm, np.zeros((3, 3))), e)
    assert_agrees(slope(la.sqrtm, 4 * np.eye(3)), e / 4 + 0j)
    assert_agrees(slope(la.polar, np.eye(3)), ((e - e.T) / 2, (e + e.T) / 2))
    assert_agrees(slope(lambda a: la.eigvals(a).sum(), np.eye(3)), np.trace(e) + 0j)
    jordan = np.eye(3) + np.eye(3, k=1)
    assert_agrees(slope(la.expm, jordan), scipy.linalg.expm_frechet(jordan, e)[1])
    assert_agrees(la.expm_frechet(jordan, e), scipy.linalg.expm_frechet(jordan, e))


@pytest.mark.parametrize("f", [la.expm, la.sqrtm, la.polar])
def test_second_derivatives_where_eigenvalues_repeat(f):
    aj.debug.check_grads(f, (np.eye(3),), order=2)


def test_the_determinant_of_a_singular_complex_matrix_has_a_gradient():
    a = np.diag([1j, 2, 3], 1)
    expected = np.zeros((4, 4), complex)
    expected[3, 0] = -6j
    assert_agrees(aj.grad(la.det, holomorphic=True)(a), expected)


def test_edges():
    assert_agrees(
        la.expm([[1, 1e8], [0, -1]]), np.array([[np.e, 1e8 * np.sinh(1)], [0, 1 / np.e]]), 1e-14
    )
    assert np.isnan(la.expm([[np.inf, 0], [0, 1]])).any()
    assert_agrees(la.sqrtm(np.diag([0.0, 0, -4])), np.diag([0, 0, 2j]))
    assert la.tridiagonal_solve([0, 1.0], [0, 0.0], [1.0, np.nan], [2.0, 3.0]).tolist() == [3, 2]
    assert la.cond(np.zeros((2, 2)), 1) == la.cond(np.zeros((2, 2))) == np.inf
    assert la.matrix_rank(np.outer(complex_sample(3), complex_sample(4))) == 1
    assert la.hadamard(4).tolist() == scipy.linalg.hadamard(4).tolist()
    assert_agrees(la.hilbert(3), scipy.linalg.hilbert(3))
    for f in (
        la.expm,
        la.sqrtm,
        la.inv,
        la.cholesky,
        lambda a: la.eig(a)[1],
        lambda a: la.lu(a)[2],
    ):
        assert f(np.zeros((0, 0), complex)).shape == (0, 0)


@pytest.mark.parametrize(("dtype", "fast"), [("f4", 1e7), ("f8", 1e20), ("c16", 1e20)])
def test_the_exponential_keeps_slow_rates_beside_fast_ones(dtype, fast):
    def chain(slow):
        return la.expm(aj.array([[-fast, 0], [fast, -slow]], dtype))

    tolerance = 30 * np.finfo(dtype).eps
    left = np.exp(-3) / (1 - 3 / fast)
    assert_agrees(chain(3.0), np.array([[0, 0], [left, np.exp(-3)]], dtype), tolerance)
    assert_close(aj.grad(lambda slow: chain(slow)[1, 1].real)(3.0), -np.exp(-3), tolerance)
    decayed = la.expm(np.diag([-fast, -60]).astype(dtype))[1, 1].item()
    assert decayed == pytest.approx(np.exp(-60), rel=30 * tolerance, abs=0)


def test_a_pure_state_is_its_own_square_root():
    states = (np.sign(sample(40, 16)) + 1j * np.sign(sample(40, 16, seed=1))) / np.sqrt(32)
    projectors = states[:, :, None] * states[:, None].conj()
    assert_close(la.sqrtm(projectors), projectors, 1e-6)
    graded = np.array([[1, 0, 0], [0, 1e-20, 1e-20], [0, 0, 1e-20]])
    assert la.sqrtm(graded)[1, 2].item() == pytest.approx(5e-11, rel=1e-12, abs=0)
    assert not np.isfinite(la.sqrtm(np.eye(2, k=1))).all()


@pytest.mark.parametrize("f", [la.sqrtm, lambda a: la.polar(a)[1]], ids=["sqrtm", "polar"])
def test_a_bad_matrix_that_is_not_read_has_no_gradient(f):
    batch = np.array([[[np.nan, 1], [1, 1]], [[2, 0.3], [0.1, 1]]])
    assert_close(aj.grad(lambda a: f(a)[1].real.sum())(batch)[0], np.zeros((2, 2)))


@each_mode
def test_eigenvalues_that_lack_vectors_have_no_slope(d):
    a = np.array([[1.0, 1, 0], [0, 1, 0], [0, 0, 3]])
    assert np.isnan(d(lambda a: (la.eigvals(a) ** 2).real.sum())(a)[1, 0])
    assert_close(d(lambda a: la.eigvals(a)[2].real)(a), np.diag([0, 0, 1]))
    ones = np.ones((4, 4))
    assert_close(d(lambda a: (la.eigvals(a) ** 2).real.sum())(ones), 2 * ones)


def test_errors():
    with fails(aj.ShapeError, "expm takes square"):
        la.expm(aj.ones((2, 3)))
    with fails(aj.ShapeError, "bands of solve_banded"):
        la.solve_banded((1, 1), aj.ones((2, 4)), aj.ones(4))
    with fails(aj.ShapeError, "tridiagonal_solve"):
        la.tridiagonal_solve(aj.ones(2), aj.ones(3), aj.ones(2), aj.ones(3))
    with fails(aj.ValueError, "power of two"):
        la.hadamard(6)


def test_roots_of_polynomials(run):
    assert_close(run(aj.roots, np.array([0.0, 2.0, -2.0, -12.0, 0.0])), np.array([-2, 0, 3 + 0j]))
    assert_close(run(aj.roots, np.array([1, 0, 4])), np.array([-2j, 2j]))
    assert [run(aj.roots, np.array(p)).size for p in ([], [0.0], [0.0, 3.0])] == [0, 0, 0]
    largest = aj.grad(lambda c: aj.roots(aj.stack([1.0, 0.0, -c]), strip_zeros=False)[1].real)
    assert_close(run(aj.vmap(largest), np.array([4.0, 16.0])), np.array([0.25, 0.125]))
