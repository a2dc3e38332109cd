import numpy as np
import pytest

from support.jax_cases import close, edges, exact, same_gradients, same_values

WORDS = np.array([2026, 2**32 - 5], "uint32")


def keyed(jax, sampler):
    def draw(words, *arrays, **options):
        return sampler(jax.random.wrap_key_data(words), *arrays, **options)

    draw.__name__ = sampler.__name__
    return draw


@same_values("int32 without x64", "int64")
def test_keys(jax, dtype):
    random, seeds = jax.random, edges(dtype)

    def derived(seed, *, impl):
        key = random.key(seed, impl=impl)
        keys = random.split(random.fold_in(random.clone(key), seed), (2, 2))
        moved = keys[::-1].T.at[0, 0].set(key).at[seed % 3].get(mode="fill")
        return random.key_data(moved), keys == keys[0, 1], random.bits(keys[1, 0], (3,))

    yield exact(jax.vmap(lambda seed: derived(seed, impl="threefry2x32")), seeds)
    yield exact(derived, seeds[-1], impl="philox4x32")
    if raw_bits := getattr(jax._src.random.prng, "raw_bits", None):
        yield exact(keyed(jax, raw_bits), WORDS, shape=(3,))
    yield exact(lambda seed: random.split(random.PRNGKey(seed)), seeds[-1])
    yield exact(jax.extend.random.threefry_2x32, WORDS, np.arange(5, dtype="uint32"))
    yield exact(jax.extend.random.threefry2x32_p.bind, *edges("uint32")[:8].reshape(4, 2))
    yield exact(lambda: jax._src.random.prng.iota_2x32_shape((2, 3)))
    for width in (8, 16, 32, 8 * seeds.itemsize):
        yield exact(keyed(jax, random.bits), WORDS, shape=(3, 3), dtype=f"uint{width}")


@same_values("float32 without x64")
def test_samplers(jax, dtype):
    random, sizes = jax.random, np.array([0.2, 1, 3.5, 40], dtype)
    yield exact(keyed(jax, random.uniform), WORDS, shape=(9,), dtype=dtype)
    yield exact(keyed(jax, random.uniform), WORDS, shape=(9,), dtype="bfloat16")
    yield exact(keyed(jax, random.randint), WORDS, shape=(9,), minval=-5, maxval=1000)
    yield exact(keyed(jax, random.permutation), WORDS, x=20)
    yield exact(keyed(jax, random.categorical), WORDS, sizes / 20, shape=(9,))
    yield exact(keyed(jax, random.poisson), WORDS, sizes)
    yield close(keyed(jax, random.normal), WORDS, shape=(9,), dtype=dtype)
    if slope := getattr(jax._src.random.core, "_gamma_grad_p", None):
        yield close(slope.bind, sizes, sizes[::-1], slack=10)
    yield close(keyed(jax, random.loggamma), WORDS, sizes, dtype=dtype)


def test_the_older_order_of_bits(oracle):
    jax = oracle("jax")
    import adjoin.jax

    def draw(key):
        return jax.random.bits(jax.random.split(key, 3)[1], (5,), "uint16")

    drawn = []
    for is_partitionable in (False, True):
        with jax.threefry_partitionable(is_partitionable):
            drawn.append(adjoin.jax.jit(draw)(WORDS).tolist())
            assert drawn[-1] == draw(WORDS).tolist()
    assert drawn[0] != drawn[1]


@pytest.mark.parametrize("impl", ["rbg", "unsafe_rbg"])
def test_xlas_own_generators_are_refused(oracle, impl):
    jax = oracle("jax")
    import adjoin.jax

    with pytest.raises(adjoin.jax.UnsupportedError, match="rbg"):
        adjoin.jax.jit(jax.random.normal)(jax.random.key(0, impl=impl))


@same_gradients("float64")
def test_slopes(jax, dtype):
    yield close(keyed(jax, jax.random.gamma), WORDS, np.array([0.2, 1, 3.5], dtype), slack=100)
