import numpy as np

from support.jax_cases import (
    FLOATS,
    accurate,
    close,
    edges,
    exact,
    mixed,
    pairs,
    same_gradients,
    same_values,
    whole,
)

MATHS = (
    "acos acosh asin asinh atan atanh cos cosh exp exp2 expm1 log log1p logistic rsqrt sin sinh "
    "sqrt tan tanh"
)
REAL_MATHS = "bessel_i0e bessel_i1e cbrt erf erf_inv erfc"
NEWER_MATHS = "acospi asinpi atanpi cospi exp2m1 log2 log2p1 one_minus_square sinpi tanpi"


def named(jax, *names):
    """Those that this release has."""
    return [getattr(jax.lax, name) for name in " ".join(names).split() if hasattr(jax.lax, name)]


@same_values("float32 without x64", "float64", "float16")
def test_maths(jax, dtype):
    lax, x = jax.lax, edges(dtype)
    for function in named(jax, MATHS, REAL_MATHS, NEWER_MATHS):
        yield accurate(function, x)
    for function in named(jax, "atan2 atan2pi div pow"):
        yield accurate(function, *pairs(x))
    for power in (0, 1, 2, 3, 6, -1, -2, -5):
        yield accurate(lax.integer_pow, x[~(abs(x) == 50) & (abs(x) != x[1])], y=power)
    yield accurate(lax.pow, x, whole("int32", x.size))
    for function in named(jax, "fmuladd", "fma" * (x.itemsize > 2)):
        yield close(function, *pairs(x), mixed(dtype, x.size**2))


@same_values("float64")
def test_special_functions(jax, dtype):
    lax, x = jax.lax, edges(dtype)
    yield close(lax.lgamma, x)
    # JAX's releases disagree at these.
    inner = x[(x != 0) & ~np.isinf(x)]
    yield close(lax.digamma, inner, slack=5)
    sizes = np.array([0.3, 1, 2.5, 7, 30], dtype)
    orders, at = np.repeat(np.arange(4), inner.size).astype(dtype), np.tile(inner, 4)
    # XLA has only eight digits below zero.
    yield close(lax.polygamma, orders, at, slack=1e4)
    yield close(lax.zeta, *pairs(x[~(abs(x) >= 50)]), slack=1e4)
    for function in (lax.igamma, lax.igammac, lax.random_gamma_grad):
        yield close(function, *pairs(sizes), slack=10)
    yield close(lax.betainc, *pairs(sizes), np.linspace(0, 1, 25, dtype=dtype), slack=10)


@same_values("float32 without x64", "float64", "bfloat16")
def test_exact_operations_on_floats(jax, dtype):
    lax, x = jax.lax, edges(dtype)
    for function in named(jax, "abs ceil floor is_finite neg sign square stop_gradient"):
        yield exact(function, x)
    for method in lax.RoundingMethod:
        yield exact(lax.round, x, rounding_method=method)
    for function in named(jax, "add eq ge gt le lt max min mul ne rem sub"):
        yield exact(function, *pairs(x))
    yield exact(
        lambda x: [
            f(*xs)
            for f in (lax.max, lax.min)
            for c in np.array([0, -0.0, 1], dtype)
            for xs in ((x, c), (c, x))
        ],
        x,
    )
    yield exact(lax.nextafter, *pairs(x[x != 0]))
    yield exact(lax.clamp, mixed(dtype, x.size**2), *pairs(x))
    yield exact(lax.clamp, x[2], x, x[6])
    yield exact(lax.add, x[:, None], x[None])
    for name in ("eq_to_p", "le_to_p", "lt_to_p"):
        yield exact(getattr(jax._src.lax.lax, name).bind, *pairs(x))
    wide = np.concatenate([x, np.array([6e4, 240, 248, 256, 2**-6, 0.0155, 2**-7]).astype(dtype)])
    for bits in ((5, 10), (8, 7), (4, 3), (2, 1), (3, 0), (1, 4), (11, 52), (5, 30)):
        yield exact(lax.reduce_precision, wide, exponent_bits=bits[0], mantissa_bits=bits[1])


@same_values("complex64")
def test_complex_numbers(jax, dtype):
    lax, z = jax.lax, edges(dtype)
    for function in named(jax, MATHS, "abs sign square log2 one_minus_square"):
        yield close(function, z[1:])
    for function in named(jax, "conj imag neg real"):
        yield exact(function, z)
    for function in named(jax, "add div mul pow sub"):
        yield close(function, *pairs(z))
    for function in named(jax, "eq max min ne"):
        yield exact(function, *pairs(z))
    yield close(lax.atan2, z[3:], z[:2:-1] + 0.25)
    yield close(lax.integer_pow, z, y=-3)
    yield close(lax.pow, np.zeros(2, dtype), np.array([0, 2], dtype))
    yield exact(lambda z: lax.sign(z).real, np.array([0, np.inf, complex(1, np.inf)], dtype))
    yield exact(
        lambda *parts: (lax.complex(*parts).real, lax.complex(*parts).imag),
        *pairs(edges(z.real.dtype)),
    )
    yield exact(lax.conj, z.real)


@same_values("int32 without x64", "int8", "int64", "uint16", "uint64")
def test_integers(jax, dtype):
    lax, x = jax.lax, edges(dtype)
    for function in named(jax, "bitwise_not clz neg population_count sign square"):
        yield exact(function, x)
    for function in named(
        jax,
        "add bitwise_and bitwise_or bitwise_xor div eq ge gt le lt max min mul mulhi ne rem sub",
        "shift_left shift_right_arithmetic shift_right_logical",
    ):
        yield exact(function, *pairs(x))
    yield exact(jax.numpy.abs, x)
    yield exact(lax.clamp, mixed(dtype, x.size**2), *pairs(x))
    for power in (0, 1, 5):
        yield exact(lax.integer_pow, x, y=power)
    yield exact(lambda x: [x // 3, x % 3, x // 0, lax.div(x, x.dtype.type(4)), x << 70, x >> 70], x)
    yield exact(lax.select_n, x, *(whole("float32", x.size, seed=k) for k in range(5)))
    yield exact(lax.select_n, x[2], x, x + 1, x + 2)


@same_values("bool")
def test_bools(jax, dtype):
    x, y = pairs(edges(dtype))
    for function in named(jax, "bitwise_and bitwise_or bitwise_xor eq ge gt le lt max min ne"):
        yield exact(function, x, y)
    yield exact(jax.lax.bitwise_not, x)
    yield exact(jax.lax.select, x, y, ~y)
    yield exact(jax.lax.select_n, x, y)


@same_values("float32", "float64", "bfloat16", "bool", "int8", "int64", "uint32", "complex64")
def test_conversions(jax, dtype):
    lax, x = jax.lax, edges(dtype)
    if dtype in ("float32", "float64", "bfloat16"):
        x = np.concatenate(
            [x, np.array([300, -300, 2**31, 2**32, 2.0**63, 1e30, -1e30]).astype(dtype)]
        )
    others = ("bool", "int8", "int32", "int64", "uint8", "uint32", "uint64", "complex128", *FLOATS)
    for other in map(np.dtype, others):
        options = {"new_dtype": other, "weak_type": False, "sharding": None}
        yield exact(lax.convert_element_type_p.bind, x, **options)
        if not {x.dtype.kind, other.kind} & set("bc"):
            ratio = max(other.itemsize // x.itemsize, 1)
            bits = np.arange(60, 60 + 3 * ratio * x.itemsize, dtype="uint8").view(dtype)
            bits = bits.reshape(3, ratio) if ratio > 1 else bits
            yield exact(
                lambda x, to: [lax.bitcast_convert_type(y, to) for y in (x, x[0])], bits, to=other
            )


@same_gradients("float64")
def test_slopes_at_kinks_and_ties(jax, dtype):
    lax, jnp = jax.lax, jax.numpy
    x = np.array([-2, -1, -0.5, -0.0, 0, 0.5, 1, 2], dtype)
    for function in named(
        jax, MATHS, REAL_MATHS, NEWER_MATHS, "abs ceil floor neg round sign square stop_gradient"
    ):
        yield close(function, abs(x) if function is lax.acosh else x)
    for function in named(jax, "add atan2 complex div max min mul pow rem sub"):
        yield close(function, *pairs(x))
    for power in (0, 1, 2, 3, -2):
        yield close(lax.integer_pow, x, y=power)
    yield close(lax.pow, x, whole("int32", x.size))
    yield close(lax.clamp, *(whole(dtype, 99, seed=k) for k in range(3)))
    yield close(lax.select_n, whole("uint8", 8) % 3, x, x, x)
    yield close(lax.reduce_precision, x, exponent_bits=5, mantissa_bits=2)
    yield close(lax.convert_element_type, x, new_dtype="float32", slack=1e5)
    for function in (jax.nn.relu, jax.nn.softplus, jax.nn.leaky_relu, jnp.sinc, jnp.linalg.norm):
        yield close(function, x)
    for function in (jnp.hypot, jnp.logaddexp, jnp.copysign, jax.scipy.special.xlogy):
        yield close(function, *pairs(x))
    sizes = np.array([0.3, 1, 2.5], dtype)
    for function in (lax.lgamma, lax.digamma, lambda x: lax.polygamma(2.0, x)):
        yield close(function, sizes)
    yield close(lax.igamma, *pairs(sizes), slack=100)
    yield close(jax.scipy.special.zeta, sizes + 1, sizes)


@same_gradients("float64")
def test_slopes_through_complex_numbers(jax, dtype):
    z = edges("complex128")[3:]
    for function in named(jax, "abs asin conj exp log sqrt tanh"):
        yield close(lambda x, y, of: of(jax.lax.complex(x, y)), z.real, z.imag, of=function)
    yield close(lambda x, y: abs(jax.lax.complex(x, y)), *pairs(np.array([0, 1], dtype)))
