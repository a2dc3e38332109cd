import functools

import numpy as np

from support.jax_cases import close, mixed, normal, same_gradients, same_values, whole


def draws(rng, rank):
    return lambda low, high: tuple(rng.integers(low, high + 1, rank).tolist())


def convolutions(jax, dtype, count):
    rng = np.random.default_rng([5, count])
    while count:
        rank = int(rng.choice([0, 1, 1, 1, 2, 2, 2, 3]))
        draw = draws(rng, rank)
        groups, batches = [(1, 1), (1, 1), (2, 1), (1, 2), (3, 1)][rng.integers(5)]
        images, inputs, outputs = rng.integers(1, 3, 3).tolist()
        shapes = (
            (images * batches, inputs * groups, *draw(1, 6)),
            (outputs * groups * batches, inputs, *draw(1, 3)),
        )
        orders = [tuple(rng.permutation(rank + 2).tolist()) for _ in range(3)]
        case = close(
            jax.lax.conv_general_dilated,
            *(
                whole(dtype, *shape).transpose(np.argsort(order))
                for shape, order in zip(shapes, orders, strict=False)
            ),
            window_strides=draw(1, rng.choice([1, 3])),
            padding=list(zip(draw(-1, 3), draw(-2, 3), strict=True)),
            lhs_dilation=draw(1, rng.choice([1, 3])),
            rhs_dilation=draw(1, 2),
            dimension_numbers=jax.lax.ConvDimensionNumbers(*orders),
            feature_group_count=groups,
            batch_group_count=batches,
        )
        ends = zip(shapes[0][2:], case.function.keywords["padding"], strict=True)
        if all(size + min(low, 0) + min(high, 0) > 0 for size, (low, high) in ends):
            count -= 1
            yield case


@same_values("float32 without x64", "float64", "int32", "complex64")
def test_convolutions(jax, dtype):
    yield from convolutions(jax, dtype, 30 if dtype == "float32" else 4)


@same_values("float32")
def test_convolutions_of_other_types(jax, dtype):
    x, weight = whole("int8", 2, 2, 6) * 40, whole("int8", 3, 2, 3) * 40
    for given, result in (("int8", "int32"), ("int8", None), ("bfloat16", dtype), ("bool", None)):
        yield close(
            jax.lax.conv,
            x.astype(given),
            weight.astype(given),
            window_strides=(1,),
            padding="SAME",
            preferred_element_type=result,
        )


def geometries(seed, count, *, is_dilated=True):
    rng = np.random.default_rng([seed, count])
    for _ in range(count):
        draw = draws(rng, rng.integers(1, 4))
        geometry = {
            "window_dimensions": draw(1, 4),
            "window_strides": draw(1, 3),
            "padding": tuple(zip(draw(0, 2), draw(0, 2), strict=True)),
        }
        if is_dilated:
            geometry |= {"base_dilation": draw(1, 2), "window_dilation": draw(1, 2)}
        yield draw(3, 7), geometry


def pooled(jax, x, *, kind, **geometry):
    return getattr(jax.lax, f"reduce_window_{kind}_p").bind(
        x, **dict.fromkeys(("base_dilation", "window_dilation"), (1,) * x.ndim) | geometry
    )


def pools(jax, dtype, count, values=whole, **options):
    for k, (shape, geometry) in enumerate(geometries(6, count, **options)):
        kind = ("max", "min", "sum")[k % 3]
        yield close(
            lambda x, **how: pooled(jax, x, **how), values(dtype, *shape), kind=kind, **geometry
        )


@same_values("float32 without x64", "float64", "int8", "complex64")
def test_windows(jax, dtype):
    lax = jax.lax
    yield from pools(
        jax, dtype, 12 if dtype == "float32" else 3, mixed if dtype == "float64" else whole
    )

    def combine(old, new):
        return lax.max(old[0], new[0]), old[1] + new[1]

    def general(x, k, **geometry):
        return lax.reduce_window((x, k), (np.zeros((), dtype), np.int32(0)), combine, **geometry)

    for shape, geometry in geometries(7, 2):
        yield close(general, whole(dtype, *shape), whole("int32", *shape), **geometry)


@same_values("float32 without x64")
def test_jaxs_derivatives(jax, dtype):
    def tangent(*arrays, of):
        return jax.jvp(of, arrays, tuple(x[::-1] + 1 for x in arrays))[1]

    def cotangent(*arrays, of):
        y, pullback = jax.vjp(of, *arrays)
        return pullback((jax.numpy.arange(y.size) % 5).reshape(y.shape).astype(dtype))

    masked = np.array([-np.inf] * 4 + [1, np.nan, 0, 2, np.nan], dtype)
    for size in (3, 10):
        pool = functools.partial(
            pooled,
            jax,
            kind="max",
            window_dimensions=(size,),
            window_strides=(1,),
            padding=((2, 2),),
        )
        yield close(
            lambda x, of: jax.jvp(of, (x,), (np.arange(1, 10, dtype=dtype),)), masked, of=pool
        )
        yield close(cotangent, masked, of=pool)
    # Which of tied elements gives the tangent depends on how XLA has arranged its loop.
    for case in pools(jax, dtype, 5, normal):
        yield close(tangent, *case.arrays, of=case.function)
    for case in (*pools(jax, dtype, 8, is_dilated=False), *convolutions(jax, dtype, 5)):
        yield close(cotangent, *case.arrays, of=case.function)


@same_gradients("float64")
def test_slopes_at_ties(jax, dtype):
    yield from pools(jax, dtype, 4, is_dilated=False)
    yield from convolutions(jax, dtype, 5)
