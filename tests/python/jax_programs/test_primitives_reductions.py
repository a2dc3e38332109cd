import numpy as np

from support.jax_cases import (
    close,
    edges,
    exact,
    mixed,
    normal,
    pairs,
    same_gradients,
    same_values,
    whole,
)

TYPES = ("float32 without x64", "bfloat16", "int8", "uint64", "bool", "complex64")


@same_values("int8", "float32 without x64", "bfloat16", "uint64", "bool", "complex64")
def test_reductions(jax, dtype):
    lax, x, odd = jax.lax, whole(dtype, 2, 3, 2), mixed(dtype, 20, 3)
    kind = x.dtype.kind
    functions = [lax.reduce_max, lax.reduce_min]
    functions += [lax.reduce_sum, lax.reduce_prod] * (kind != "b")
    functions += [lax.reduce_and, lax.reduce_or, lax.reduce_xor] * (kind in "biu")
    for function in functions:
        yield close(function, x, axes=(2, 0))
        yield close(function, odd, axes=(1,))
        yield exact(function, odd, axes=())
        if function not in functions[:2]:
            yield exact(function, x[:, :0], axes=(1,))
    for function in functions[:2]:
        # Which of two zeros a reduction keeps is left open.
        yield close(function, np.stack(pairs(edges(dtype))), axes=(0,))
    if kind != "c":
        for function in (lax.argmax, lax.argmin):
            yield exact(function, odd, axis=1, index_dtype="int32")
            yield exact(function, x, axis=0, index_dtype="uint8")

    def combine(old, new):
        return lax.max(old[0], new[0]), old[1] + new[1]

    yield exact(
        lambda x, k: lax.reduce((x, k), (x[0, 0, 0], np.int32(0)), combine, (0, 2)),
        x,
        whole("int32", 2, 3, 2),
    )


@same_values("float32 without x64", "int8", "complex64")
def test_running_totals(jax, dtype):
    lax, x = jax.lax, mixed(dtype, 9, 5)
    functions = [lax.cumsum, lax.cumprod, lax.cummax, lax.cummin]
    for function in functions + [lax.cumlogsumexp] * (x.dtype.kind == "f"):
        yield close(function, x, axis=1)
        yield close(function, whole(dtype, 7, 2), axis=0, reverse=True)
        yield close(function, x[:0], axis=0)


@same_values(*TYPES)
def test_sorting(jax, dtype):
    lax, x, ties = jax.lax, mixed(dtype, 3, 40), whole(dtype, 3, 40)
    places = np.arange(120, dtype="int32").reshape(3, 40)
    yield exact(lax.sort, x)
    yield exact(lax.sort, x[:0], dimension=0)
    yield exact(lax.sort_key_val, x, places, dimension=0)
    yield exact(lambda *xs: lax.sort(xs, num_keys=2), ties, x, places)
    if x.dtype.kind != "c":
        for k in (0, 1, 7, 40):
            yield exact(lax.top_k, x, k=k)
        yield exact(lax.top_k, ties, k=2, axis=0)
    if dtype.startswith("float"):
        yield exact(lax.top_k, -x, k=40)
        for function in (lax.approx_max_k, lax.approx_min_k):
            yield exact(function, normal(dtype, 3, 40), k=4)
            yield exact(function, normal(dtype, 40, 3), k=4, reduction_dimension=0)


def dots(jax, dtype, count):
    rng = np.random.default_rng([4, count])
    for _ in range(count):
        batch, summed, *frees = (
            rng.choice([0, 1, 2, 3], rng.integers(3), p=[0.04, 0.2, 0.4, 0.36]).tolist()
            for _ in range(4)
        )
        operands, places = [], []
        for free in frees:
            order = rng.permutation(len(batch + summed + free))
            operands.append(whole(dtype, *batch, *summed, *free, seed=len(places)).transpose(order))
            places.append(np.argsort(order).tolist())
        ends = len(batch), len(batch + summed)
        numbers = [axes[ends[0] : ends[1]] for axes in places], [axes[: ends[0]] for axes in places]
        yield close(jax.lax.dot_general, *operands, dimension_numbers=numbers, slack=1e-3)


@same_values(*TYPES)
def test_products(jax, dtype):
    yield from dots(jax, dtype, 20 if dtype == "float32" else 3)


@same_values("float32")
def test_products_of_other_types(jax, dtype):
    lax = jax.lax
    for left, right, result in [
        ("int8", "int8", "int32"), ("int8", "int8", "float32"), ("uint8", "int8", "int32"),
        ("bfloat16", "bfloat16", dtype), ("float16", dtype, dtype), (dtype, dtype, "float64"),
        ("int32", dtype, dtype), (dtype, dtype, "bfloat16"), ("bool", "bool", "int32"),
    ]:  # fmt: skip
        x, y = (
            (normal(dtype, 4, 4, seed=k) * 40).astype("int8").astype(t)
            for k, t in enumerate((left, right))
        )
        yield close(lax.dot, x, y, preferred_element_type=result)
    # Before 0.12, XLA did not round the factors.
    presets = ["BF16_BF16_F32"] * (jax.__version_info__ >= (0, 12))
    for preset in (*presets, "F32_F32_F32", "F64_F64_F64", "DEFAULT"):
        yield close(
            lax.dot,
            normal(dtype, 3, 4),
            normal(dtype, 4, 2),
            precision=lax.DotAlgorithmPreset[preset],
        )
    yield close(lax.dot, mixed(dtype, 9, 2), mixed(dtype, 2, 9))
    yield close(
        lax.ragged_dot, normal(dtype, 7, 3), normal(dtype, 3, 3, 2), np.array([2, 0, 4], "int32")
    )


def transforms(jax, x):
    lax, kinds = jax.lax, jax.lax.FftType
    for lengths in ((5,), (6, 5)):
        yield close(lax.fft, x, fft_type=kinds.RFFT, fft_lengths=lengths)
        for kind in (kinds.FFT, kinds.IFFT):
            yield close(
                lambda x, **how: lax.fft(x + 1j * x[::-1], **how),
                x,
                fft_type=kind,
                fft_lengths=lengths,
            )
        for last in (8, 9):
            yield close(
                lambda x, **how: lax.fft(x + 1j * x[::-1], **how),
                x,
                fft_type=kinds.IRFFT,
                fft_lengths=(*lengths[:-1], last),
            )


@same_values("float32 without x64")
def test_fourier_transforms(jax, dtype):
    yield from transforms(jax, normal(dtype, 2, 6, 5))
    yield close(jax.numpy.fft.fft, normal(dtype, 0, 4))


@same_gradients("float64")
def test_slopes_at_ties_and_zeros(jax, dtype):
    lax, x = jax.lax, whole(dtype, 6, 7)
    for function in (lax.reduce_sum, lax.reduce_prod, lax.reduce_max, lax.reduce_min):
        yield close(function, x, axes=(1,))
    for function in (lax.cumsum, lax.cumprod, lax.cummax, lax.cummin, lax.cumlogsumexp):
        yield close(function, x, axis=1, reverse=function is lax.cummin)
    yield close(lax.sort, x)
    yield close(lax.sort_key_val, x, x[::-1])
    yield close(lax.top_k, x, k=3)
    yield close(lax.approx_min_k, normal(dtype, 9), k=3)
    yield close(lambda x: lax.reduce(x, 0.0, lambda a, b: a + b + a * b, (1,)), x)
    yield close(lambda x: lax.reduce(x, -9.0, lambda a, b: lax.max(a, b * 1), (1,)), x)
    yield from dots(jax, dtype, 5)
    yield from list(transforms(jax, normal(dtype, 2, 6, 5)))[5:9]
