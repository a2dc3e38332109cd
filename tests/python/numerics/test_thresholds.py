"""Each op means the same on both sides of every size at which it changes its method.

The meaning is NumPy's value, its slope in both modes, and no trace of a masked NaN.
"""

import numpy as np
import pytest
import scipy.linalg
import scipy.signal

import adjoin as aj
from adjoin import linalg, nn
from support.checks import sample
from support.ways import assert_near


def squares(*sides):
    return [(side, side) for side in sides]


def definite(x):
    return x @ x.T + x.shape[0] * np.eye(x.shape[0])


def in_both(f):
    """For what is written alike with either library."""
    return (lambda x: f(aj, x)), (lambda x: f(np, x))


def product(columns):
    return in_both(lambda _, x: x @ (x[:1].T * sample(x.shape[1], columns).astype(x.dtype)))


def scattered(size):
    def places(x):
        return np.arange(x.shape[0]) ** 2 % min(size, 50)

    return (
        lambda x: aj.zeros(size, dtype=x.dtype).at[places(x)].add(x)[:50],
        lambda x: np.bincount(places(x), x, size)[:50],
    )


def standardised(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)


def convolved(x):
    filters = x[:2, :, :3, :3]
    return np.array([[scipy.signal.correlate(a, b, "valid")[0] for b in filters] for a in x])


LU_SIDES = squares(1, 2, 3, 6, 7, 8, 9, 127, 128)
SPECTRAL_SHAPES = [(4, 3), (4, 4), (3, 5), (5, 5), (128, 5)]

#: Our function, NumPy's, the shapes, and whether f32 has thresholds of its own.
CASES = {
    "eager": (*in_both(lambda xp, x: xp.exp(x)), [(20_000,), (20_001,)], False),
    "thin product": (*product(40), [(3, 200), (4, 200), (200, 3), (200, 4)], False),
    "square product": (*product(24), [(23, 24), (24, 24), (53, 54), (54, 54)], True),
    "narrow product": (*product(16), [(100, 64), (100, 65)], True),
    "wider product": (*product(17), [(100, 16)], True),
    "wide product": (*product(1001), [(255, 8), (256, 8)], True),
    "packed product": (*product(512), [(256, 511), (256, 512), (256, 1025)], True),
    "sum": (*in_both(lambda xp, x: xp.sum(x)), [(4,), (5,), (2048,), (2049,), (200_000,)], True),
    "column sums": (
        *in_both(lambda xp, x: xp.sum(x, axis=0)),
        [(2047, 16), (2048, 16), (4096, 15), (9, 4096), (9, 4097)],
        True,
    ),
    "max": (*in_both(lambda xp, x: xp.max(x, axis=1)), [(20, 4), (20, 9), (20, 10)], False),
    "cumsum": (*in_both(lambda xp, x: xp.cumsum(x)), [(4096,), (4097,)], True),
    "scatter": (*scattered(60), [(64,), (4096,), (4097,)], True),
    "sparse scatter": (*scattered(70_000), [(4096,), (4097,), (4375,)], True),
    "stencil": (*in_both(lambda _, x: x[2:] * x[:-2]), [(64,), (65,), (255,), (2100,)], False),
    "polyval": (*in_both(lambda xp, x: xp.polyval(x, 0.9)), [(32,), (33,)], False),
    "norm": (*in_both(lambda xp, x: xp.linalg.norm(x, axis=1)), [(20, 8), (20, 9)], True),
    "std": (*in_both(lambda xp, x: xp.std(x, axis=0)), [(4095, 64), (4096, 64)], True),
    "batch of norms": (
        lambda x: nn.layer_norm(x, axis=0),
        lambda x: standardised(x, 0),
        [(4095, 64), (4096, 64)],
        True,
    ),
    "conv": (
        lambda x: nn.conv(x, x[:2, :, :3, :3]),
        convolved,
        [(2, 15, 6, 6), (2, 16, 6, 6)],
        True,
    ),
    "solve": (*in_both(lambda xp, x: xp.linalg.solve(definite(x), x)), LU_SIDES, False),
    "det": (*in_both(lambda xp, x: xp.linalg.det(definite(x) / x.shape[0])), LU_SIDES[:7], False),
    "slogdet": (*in_both(lambda xp, x: xp.linalg.slogdet(x)[1]), squares(8, 9), False),
    "cholesky": (*in_both(lambda xp, x: xp.linalg.cholesky(definite(x))), squares(8, 9), False),
    "triangular": (
        lambda x: linalg.solve_triangular(definite(x), x, lower=True),
        lambda x: scipy.linalg.solve_triangular(definite(x), x, lower=True),
        squares(6, 7, 8, 9),
        False,
    ),
    "qr": (*in_both(lambda xp, x: xp.linalg.qr(x)[0] ** 2), [(6, 6), (7, 6), (6, 7)], False),
    "eigh": (*in_both(lambda xp, x: xp.linalg.eigh(x + x.T)[1] ** 2), squares(4, 5), False),
    "eigvalsh": (*in_both(lambda xp, x: xp.linalg.eigvalsh(x + x.T)), squares(4, 5), False),
    "svd": (
        *in_both(lambda xp, x: xp.linalg.svd(x, full_matrices=False)[2] ** 2),
        SPECTRAL_SHAPES,
        False,
    ),
    "svdvals": (*in_both(lambda xp, x: xp.linalg.svdvals(x)), SPECTRAL_SHAPES, False),
    "pinv": (*in_both(lambda xp, x: xp.linalg.pinv(x)), SPECTRAL_SHAPES, False),
    "lstsq": (*in_both(lambda xp, x: xp.linalg.lstsq(x, x[:, 0] ** 2)[0]), SPECTRAL_SHAPES, False),
}


@pytest.mark.parametrize(
    "name, shape, dtype",
    [
        pytest.param(name, shape, dtype, id=f"{name}-{shape}-{dtype}")
        for name, (_, _, shapes, in_f32) in CASES.items()
        for shape in shapes
        for dtype in ["f8", "f4"][: 1 + in_f32]
    ],
)
def test_one_meaning(name, shape, dtype):
    ours, reference, _, _ = CASES[name]
    x, direction = sample(*shape), sample(*shape, seed=1)
    value = reference(x)
    tangent = (reference(x + 1e-6 * direction) - reference(x - 1e-6 * direction)) / 2e-6
    weights = (tangent / np.abs(tangent).max()).astype(dtype)

    def loss(pair, keep):
        each = aj.vmap(lambda x: aj.sum(ours(x) * weights))(pair)
        return aj.sum(aj.where(keep, each, 0))

    def meaning(pair, direction, keep):
        return *aj.jvp(ours, (pair[0],), (direction,)), aj.grad(loss)(pair, keep)

    arguments = np.stack([x, np.nan * x]).astype(dtype), direction.astype(dtype), np.arange(2) == 0
    tolerance = 1e-6 if dtype == "f8" else 2e-4
    for form in (meaning, aj.jit(meaning)):
        actual, forward, gradient = form(*arguments)
        assert_near(actual, value, tolerance**2 if dtype == "f8" else tolerance)
        assert_near(forward, tangent, tolerance)
        assert_near(np.vdot(gradient[0], direction), np.vdot(tangent, weights), tolerance)
        assert not np.any(gradient[1])
