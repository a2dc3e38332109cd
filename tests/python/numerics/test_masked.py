"""What is masked or never read contributes zero, through products and factorisations too."""

import numpy as np
import pytest

import adjoin as aj
from adjoin import linalg, nn
from support.checks import sample
from support.ways import (
    WAYS,
    assert_near,
    compiled,
    each_mode,
    each_pair_of_modes,
    each_way,
    with_dynamic_axes,
    with_no_runtime,
)

every_way = pytest.mark.parametrize("way", [*WAYS, with_dynamic_axes, with_no_runtime])


def sum_of_clean_rows(w, x):
    return aj.sum(aj.where(aj.all(aj.isfinite(x), axis=1, keepdims=True), x @ w, 0))


@every_way
@pytest.mark.parametrize(
    "rows, width, dtype, bad",
    [
        (10, 4, "f8", np.nan),
        (100, 16, "f8", np.nan),
        (100, 16, "f4", np.inf),
        (300, 80, "f4", np.nan),
    ],
)
def test_a_masked_row_of_a_product(way, rows, width, dtype, bad):
    x, w = np.ones((rows, width), dtype), np.ones((width, width), dtype)
    x[3, 2] = bad
    assert_near(way(aj.grad(sum_of_clean_rows), w, x), np.full_like(w, rows - 1))


@each_way
@each_mode
def test_a_masked_row_in_each_mode(way, d):
    x = np.ones((100, 16))
    x[3, 2] = np.nan
    assert_near(way(d(sum_of_clean_rows), np.ones((16, 16)), x), np.full((16, 16), 99))


@pytest.mark.parametrize("way", [*WAYS, with_no_runtime])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("side", [5, 40])
def test_what_is_not_masked_keeps_its_inf_or_nan(way, side, dtype):
    x, weights = sample(side, side).astype(dtype), np.abs(sample(side, side, seed=1)).astype(dtype)
    x[0, :3], x[1, 1:4], x[2, 2] = np.nan, np.inf, -np.inf
    weights[0], weights[1, 0], weights[2, :2] = 0, -1, 0

    def loss(w, x, weights):
        return aj.sum(aj.where(weights == 0, 0, (x @ w) * weights))

    with np.errstate(invalid="ignore"):
        expected = np.where(weights[:, None] == 0, 0, x[:, :, None] * weights[:, None]).sum(axis=0)
    actual = way(aj.grad(loss), np.ones_like(x), x, weights)
    assert np.isnan(expected).any() and np.isposinf(expected).any() and np.isneginf(expected).any()
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


@each_way
@pytest.mark.parametrize("side", [4, 48])
def test_a_tangent_of_zero_meets_nan(way, side):
    w = np.ones((side, side))
    w[0, 1] = np.nan
    tangent = np.ones((side, side))
    tangent[:, 0] = 0
    slope = way(
        lambda x, w, t: aj.jvp(lambda x: x @ w, (x,), (t,))[1], sample(side, side), w, tangent
    )
    assert_near(slope, np.full((side, side), side - 1))


@each_pair_of_modes
def test_second_derivatives_through_a_masked_product(second):
    x, w = sample(64, 32), sample(32, 32, seed=1)

    def loss(s, x, keep):
        return aj.sum(aj.where(keep, aj.tanh(s[0] * aj.tanh(x @ (s[1] * w)) @ w), 0))

    keep = np.arange(64)[:, None] != 5
    expected = aj.hessian(loss)(np.array([0.1, 0.2]), x, keep)
    x[5] = np.nan
    assert_near(compiled(second(loss), np.array([0.1, 0.2]), x, keep), expected, 1e-10)


@pytest.mark.parametrize("way", [*WAYS, with_no_runtime])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("convolve", [nn.conv, nn.conv_transpose])
def test_a_masked_image_or_filter(way, convolve, dtype):
    x, w = sample(3, 4, 9, 9).astype(dtype), sample(4, 4, 3, 3, seed=1).astype(dtype)
    in_weight = aj.grad(lambda w, x: aj.sum(convolve(x, w, padding=1)[1:] ** 2))
    in_image = aj.grad(lambda x, w: aj.sum(convolve(x, w, stride=2)[:, 1:] ** 2))
    expected = in_weight(w, x), in_image(x, w)
    spoiled_x, spoiled_w = x.copy(), w.copy()
    spoiled_x[0, 1, 4, 4], spoiled_w[0, 0, 1, 1] = np.nan, np.inf
    assert_near(way(in_weight, w, spoiled_x), expected[0], 1e-5)
    assert_near(way(in_image, x, spoiled_w), expected[1], 1e-5)


@each_way
@each_mode
@pytest.mark.parametrize("side", [3, 8, 9])
def test_a_singular_matrix_that_is_never_read(way, d, side):
    batch = np.stack([np.eye(side), np.zeros((side, side))])
    assert_near(way(d(lambda s, m: aj.sum(linalg.inv(s * m)[0])), 1.0, batch), -side)


@each_way
@each_mode
@pytest.mark.parametrize("side", [4, 9])
def test_a_failed_cholesky_factor_that_is_not_chosen(way, d, side):
    def log_determinant(s):
        k = s * aj.ones((side, side)) - 0.001 * aj.eye(side)
        first = linalg.cholesky(k)
        factor = aj.where(aj.any(aj.isnan(first)), linalg.cholesky(k + 1.001 * aj.eye(side)), first)
        return aj.sum(aj.log(aj.diag(factor)))

    assert_near(way(d(log_determinant), 1.0), 0.5 * side / (side + 1))


FACTORISATIONS = {
    "solve": lambda a: linalg.solve(a, a[..., :2] ** 2),
    "triangular": lambda a: linalg.solve_triangular(a, a**2, lower=True),
    "cholesky": linalg.cholesky,
    "det": linalg.det,
    "slogdet": lambda a: linalg.slogdet(a)[1],
    "qr": lambda a: linalg.qr(a)[0] ** 2,
    "eigh": lambda a: linalg.eigh(a)[1] ** 2 * linalg.eigh(a)[0][..., None, :],
    "eigvalsh": linalg.eigvalsh,
    "svd": lambda a: (lambda u, s, vh: u @ vh)(*linalg.svd(a[..., 1:], full_matrices=False)),
    "svdvals": linalg.svdvals,
    "pinv": linalg.pinv,
    "lstsq": lambda a: linalg.lstsq(a[..., 1:], a[..., :1])[0],
}


@pytest.mark.parametrize("side", [3, 10])
@pytest.mark.parametrize("name", FACTORISATIONS)
def test_bad_matrices_in_a_batch_that_a_where_drops(name, side):
    good = sample(side, side) @ sample(side, side).T + np.eye(side)
    batch = np.stack([good, 0 * good, np.nan * good, np.eye(side)])

    def loss(batch, keep):
        each = aj.vmap(lambda x: aj.sum(aj.sin(x)))(FACTORISATIONS[name](batch))
        return aj.sum(aj.where(keep, each, 0))

    alone = aj.grad(loss)(batch[:1], np.array([True]))
    expected = np.concatenate([alone, np.zeros_like(batch[1:])])
    for way in WAYS[:2]:
        assert_near(way(aj.grad(loss), batch, np.arange(4) == 0), expected, 1e-9)


@pytest.mark.parametrize("way", [*WAYS, with_no_runtime])
@pytest.mark.parametrize("side", [4, 12])
def test_the_unknowns_before_a_zero_pivot(way, side):
    a = np.tril(sample(side, side)) + 3 * np.eye(side)
    gradient = aj.grad(lambda a: linalg.solve_triangular(a, aj.ones(side), lower=True)[1])
    expected = gradient(a)
    a[2, 2] = 0
    assert_near(way(gradient, a), expected)


def coupled(t, side):
    """Its last eigenvalue is simple, and the others are equal."""
    corner = aj.zeros((side, side)).at[0, -1].set(t)
    return aj.diag(aj.ones(side).at[-1].set(3)) + corner + corner.T


@each_way
@each_mode
@pytest.mark.parametrize("side", [3, 6])
@pytest.mark.parametrize("wrap", [lambda f: f, aj.checkpoint], ids=["plain", "checkpoint"])
def test_the_vector_of_a_simple_eigenvalue_beside_a_tie(way, d, side, wrap):
    def product(t):
        v = wrap(lambda t: linalg.eigh(coupled(t, side))[1])(t)
        return v[0, -1] * v[-1, -1]

    assert_near(way(d(product), 0.0), 0.5)


@pytest.mark.parametrize("side", [3, 6])
def test_the_curvature_of_a_simple_eigenvalue_beside_a_tie(side):
    assert_near(aj.hessian(lambda t: linalg.eigvalsh(coupled(t, side))[-1])(0.0), 1.0)


@each_mode
@pytest.mark.parametrize("side", [3, 6])
@pytest.mark.parametrize("wrap", [lambda f: f, aj.checkpoint], ids=["plain", "checkpoint"])
def test_a_cotangent_that_happens_to_be_zero_is_no_mask(d, side, wrap):
    def logarithm(a):
        w, v = wrap(linalg.eigh)(a)
        return ((v * aj.log(w)) @ v.T)[0, 1]

    assert np.isnan(d(logarithm)(np.eye(side))[0, 1])
    assert np.isnan(compiled(d(logarithm), np.eye(side))[0, 1])


@each_pair_of_modes
@pytest.mark.parametrize("side", [2, 5])
def test_nor_is_it_at_second_order(second, side):
    hessian = second(lambda a: aj.sum((linalg.eigvalsh(a) - 1) ** 2))(np.eye(side))
    assert np.isnan(hessian[0, 1, 0, 1])


@each_way
@each_mode
@pytest.mark.parametrize("shape", [(3, 4), (5, 40), (40, 5)])
def test_the_leading_components_of_data_with_low_rank(way, d, shape):
    def leading(x):
        _, s, vh = linalg.svd(x, full_matrices=False)
        return s[0] * aj.sum((x @ vh.T)[:, :1] ** 2 * aj.arange(shape[0])[:, None])

    x, change = sample(shape[0], 2) @ sample(2, shape[1], seed=1), sample(*shape, seed=2)
    difference = (leading(x + 1e-6 * change) - leading(x - 1e-6 * change)) / 2e-6
    assert_near(way(d(lambda t: leading(x + t * change)), 0.0), difference, 1e-7)


@each_mode
@pytest.mark.parametrize("side", [4, 9])
def test_the_columns_of_q_before_a_dependent_one(d, side):
    a = sample(side, side)
    first = d(lambda a: aj.sum(aj.sin(linalg.qr(a)[0][:, :2])))
    expected = first(a)
    a[:, 2] = 0
    assert_near(compiled(first, a), expected)
    assert np.isnan(d(lambda a: linalg.qr(a)[0][0, 2])(a)).any()


@each_way
@pytest.mark.parametrize("rows, width", [(10, 4), (100, 16)])
def test_a_reverse_rule_of_the_user_is_guarded_too(way, rows, width):
    @aj.custom_vjp
    def root_of_product(w, x):
        return aj.sqrt(x @ w)

    root_of_product.defvjp(
        lambda w, x: (root_of_product(w, x), (w, x)),
        lambda saved, g: (saved[1].T @ (g / (2 * root_of_product(*saved))), 0 * saved[1]),
    )

    def loss(w, x):
        return aj.sum(aj.where(aj.isnan(x[:, :1]), 0, root_of_product(w, x)))

    x = np.ones((rows, width))
    x[3, 0] = np.nan
    expected = np.full((width, width), (rows - 1) / (2 * width**0.5))
    assert_near(way(aj.grad(loss), np.ones((width, width)), x), expected)


@each_way
@pytest.mark.parametrize("length", [5, 40])
def test_the_masked_values_of_attention(way, length):
    def loss(q, k, v):
        return aj.sum(nn.attention(q, k, v, aj.arange(length) < length - 1) ** 2)

    q, k, v = sample(3, 2, length, 32)
    both = aj.value_and_grad(loss, argnums=(0, 1, 2))
    expected = both(q, k, v)
    k[:, -1] = v[:, -1] = np.nan
    aj.tree.map(assert_near, way(both, q, k, v), expected)
