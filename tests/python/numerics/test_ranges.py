"""A result that its type can hold does not overflow, underflow or lose its digits on the way."""

import numpy as np
import pytest

import adjoin as aj
from adjoin import linalg, nn, optim
from support.checks import sample
from support.ways import WAYS, assert_near, compiled, each_mode, each_way, with_dynamic_axes

f32 = np.float32
SCALES = {f32: [2.0**k for k in (-124, -83, -41, -39, 0, 39, 41, 68, 122)]}
SCALES[np.float64] = [2.0**k for k in (-1015, -660, -351, -349, 0, 349, 351, 660, 1015)]

#: Each function, with the power of the scale that it grows by.
HOMOGENEOUS = {
    "norm": (aj.norm, 1),
    "rows": (lambda x: aj.norm(aj.stack([x, 0 * x + 1]), axis=1)[0], 1),
    "columns": (lambda x: aj.norm(aj.stack([0 * x + 1, x], axis=1), axis=0)[1], 1),
    "20-norm": (lambda x: linalg.vector_norm(x, ord=20), 1),
    "-3-norm": (lambda x: linalg.vector_norm(x, ord=-3), 1),
    "global": (lambda x: optim.global_norm([x[:1], 0 * x, x[1:]]), 1),
    "std": (aj.std, 1),
    "angle": (lambda x: aj.atan2(x[0], x[1]), 0),
    "direction": (lambda x: (x / aj.norm(x))[0], 0),
    "layer": (lambda x: nn.layer_norm(aj.stack([x, x]), eps=0)[1, 0], 0),
    "rms": (lambda x: nn.rms_norm(x, eps=0)[0], 0),
    "channels": (lambda x: nn.instance_norm(aj.stack([x, x])[None], eps=0)[0, 1, 0], 0),
}


@pytest.mark.parametrize("dtype", SCALES)
@pytest.mark.parametrize("size", [3, 50])
@pytest.mark.parametrize("name", HOMOGENEOUS)
def test_every_scale_gives_the_same_digits(dtype, size, name):
    f, power = HOMOGENEOUS[name]
    x = 1 + np.abs(sample(size)).astype(dtype)

    def with_slopes(x):
        return f(x), aj.grad(f)(x), aj.jvp(f, (x,), (aj.flip(x),))[1]

    expected = [np.asarray(part, float) for part in with_slopes(x.astype(float))]
    scaled = np.array(SCALES[dtype], dtype)[:, None] * x
    batch = aj.jit(aj.vmap(with_slopes))(scaled)
    forms = with_slopes, aj.jit(with_slopes), aj.jit(with_slopes, dynamic_axes={0: 0})
    for k, scale in enumerate(SCALES[dtype]):
        for results in [*(form(scaled[k]) for form in forms), [part[k] for part in batch]]:
            for result, unscaled, extra in zip(results, expected, (0, -1, 0), strict=True):
                restored = np.asarray(result, float) / scale ** (power + extra)
                assert_near(restored, unscaled, 1e-4 if dtype is f32 else 1e-12)


@each_way
def test_norms_whose_squares_are_out_of_range(way):
    assert_near(way(aj.norm, f32([3e20, 4e20])), 5e20, 1e-6)
    assert_near(way(aj.norm, np.array([3e-200, 4e-200])), 5e-200)
    assert_near(way(aj.norm, f32([3, 4]) * f32(2.0**-149)), 5 * 2.0**-149, 0)
    assert_near(way(lambda x: linalg.vector_norm(x, ord=20), f32([100, 90])), 100.5753, 1e-6)
    assert_near(way(aj.std, f32([3e38, 3e38, -3e38, -3e38])), 3e38, 1e-6)
    assert_near(way(aj.var, f32([1e19, -1e19] * 10)), 1e38, 1e-6)
    assert_near(way(nn.layer_norm, f32([1e25, 3e25])), [-1, 1], 1e-6)
    assert_near(way(nn.layer_norm, f32([1e30] * 7)), np.zeros(7))
    assert way(aj.std, f32([1e30] * 7)) == 0


@each_way
@pytest.mark.parametrize("size", [2, 20])
def test_norms_of_what_is_not_finite(way, size):
    x = np.ones(size)
    for bad in (np.inf, np.nan):
        x[1] = bad
        np.testing.assert_equal(float(way(aj.norm, x)), bad)
        assert np.isnan(way(aj.std, x))


@each_way
@each_mode
def test_slopes_of_tiny_values(way, d):
    assert_near(way(d(aj.std), f32([1e-25, 3e-25])), [-0.5, 0.5], 1e-6)
    assert_near(way(d(lambda v: aj.atan2(*v)), f32([3e-25, 4e-25])), [1.6e24, -1.2e24], 1e-6)
    assert_near(way(d(lambda v: aj.norm(v) ** 2), f32([3e-25, 4e-25])), [6e-25, 8e-25], 1e-6)


@each_way
@each_mode
@pytest.mark.parametrize("dtype, scale", [(f32, 2.0**63), (np.float64, 2.0**511)])
def test_a_determinant_whose_products_overflow(way, d, dtype, scale):
    a = np.array([[2, 2], [2, 2.5]], dtype) * dtype(scale)
    assert way(linalg.det, a) == scale**2
    assert_near(way(d(linalg.det), a), scale * np.array([[2.5, -2], [-2, 2]]), 0)
    assert way(linalg.det, np.full((2, 2), np.finfo(dtype).max)) == 0


@each_way
@pytest.mark.parametrize("side", [4, 9])
def test_a_determinant_whose_first_pivots_underflow(way, side):
    pivots = np.ones(side, f32)
    pivots[:4] = 1e-22, 1e-22, 1e30, 1e20
    assert_near(way(linalg.det, np.diag(pivots)), 1e6, 1e-6)


@each_way
@each_mode
def test_the_slopes_of_a_huge_pseudo_inverse(way, d):
    a = f32([[2, 1], [1, 1]]) * f32(2.0**-50)
    expected = 2.0**100 * np.array([[-2, 3], [3, -5]])
    assert_near(way(d(lambda a: aj.trace(linalg.pinv(a))), a), expected, 1e-4)


@pytest.mark.parametrize("way", [*WAYS, with_dynamic_axes])
def test_least_squares_is_stable(way):
    a = np.vander(np.linspace(0, 1, 60), 16)
    b = a @ np.ones(16)
    assert np.abs(a @ way(lambda a, b: linalg.lstsq(a, b)[0], a, b) - b).max() < 1e-12


@pytest.mark.parametrize("shape, rank", [((7, 3), 3), ((3, 7), 3), ((6, 5), 2), ((2, 3), 1)])
def test_least_squares_has_the_derivatives_of_the_pseudo_inverse(shape, rank):
    def both(left, right, b):
        a = left @ right
        return linalg.lstsq(a, b)[0], linalg.pinv(a) @ b

    args = sample(shape[0], rank), sample(rank, shape[1], seed=1), sample(shape[0], 2, seed=2)
    aj.debug.check_grads(both, args, order=2)
    in_matrix = aj.jacrev(lambda a: (linalg.lstsq(a, args[2])[0], linalg.pinv(a) @ args[2]))
    assert_near(*compiled(in_matrix, args[0] @ args[1]), 1e-10)


@pytest.mark.parametrize("shape", [(3000, 5), (5, 3000)])
@pytest.mark.parametrize("f", [linalg.pinv, lambda a: linalg.lstsq(a, a[:, 0] ** 2)[0]])
def test_their_gradients_make_no_square_of_the_long_side(f, shape):
    gradient = aj.jit(aj.grad(lambda a: aj.sum(f(a) ** 2))).compile(sample(*shape))
    assert gradient.workspace_bytes() < 40 * sample(*shape).nbytes


@each_way
@each_mode
@pytest.mark.parametrize("side", [4, 6, 7])
def test_cofactors_whose_minors_overflow(way, d, side):
    pivots = np.ones(side, f32)
    pivots[:4] = 1e20, 1e20, 1e-20, 1e-20
    assert_near(way(d(linalg.det), np.diag(pivots)) * pivots, np.eye(side), 1e-5)


@pytest.mark.parametrize("outer", [aj.jacfwd, aj.jacrev])
@pytest.mark.parametrize("inner", [aj.jacfwd, aj.jacrev])
def test_a_loop_whose_norms_pass_in_and_out_of_the_usual_range(outer, inner):
    def slopes(p):
        return inner(lambda p: aj.norm(p) + aj.norm(p * aj.asarray([1.0, 2.0])))(p)

    def scaled(t):
        def step(state):
            size, p, total = state
            return size * 1e15, p + 0.1 * slopes(size * p), total + p[0]

        return aj.while_loop(lambda s: s[0] < 2e150, step, (1e-150, aj.stack([t, 4.0]), 0.0))[2]

    # The slope of a norm is the same at each of the 21 sizes.
    def unscaled(t):
        p, total = aj.stack([t, 4.0]), 0.0
        for _ in range(21):
            p, total = p + 0.1 * slopes(p), total + p[0]
        return total

    np.testing.assert_allclose(aj.jit(outer(scaled))(3.0), outer(unscaled)(3.0), rtol=1e-12)


@pytest.mark.parametrize("length", [2047, 2048, 5003])
def test_a_long_product_is_right_whatever_the_order_of_its_factors(length):
    near_one = 1 + np.random.default_rng(0).normal(size=length) / 100
    # Every 64th factor is huge, which one running product could not hold.
    uneven = near_one * np.resize([1e200, 1e-200, *[1] * 62], length)
    for x in (near_one, uneven, np.where(np.arange(length) == 70, 0, near_one)):
        others = [np.prod(np.delete(x, k)) for k in (2, 70)]
        value, slopes = aj.jit(aj.value_and_grad(aj.prod))(x)
        np.testing.assert_allclose(
            [value, slopes[2], slopes[70]], [np.prod(x), *others], rtol=1e-11
        )
    odd = np.arange(1, 2 * length, 2).reshape(1, -1)
    np.testing.assert_array_equal(
        aj.prod(odd, axis=1, keepdims=True), np.prod(odd, 1, keepdims=True)
    )


@pytest.mark.parametrize("side", [3, 12, 100])
@pytest.mark.parametrize(
    ("dtype", "scale"), [(f32, 2.0**-131), (np.float64, 2.0**-1030), (np.complex128, 2.0**-1030)]
)
def test_a_subnormal_pivot_divides_its_column(side, dtype, scale):
    a = np.random.default_rng(side).normal(size=(side, side)).astype(dtype)
    tiny = a.copy()
    tiny[:, 0] *= scale
    for factor in (linalg.lu_factor, aj.jit(linalg.lu_factor)):
        np.testing.assert_allclose(factor(tiny)[0][1:], linalg.lu_factor(a)[0][1:], 0, 0.02)
    np.testing.assert_allclose(
        linalg.slogdet(tiny)[1], np.linalg.slogdet(a)[1] + np.log(scale), atol=0.01
    )
