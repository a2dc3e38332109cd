"""Keys and random bits. JAX's own generators are traced, so the bits are always the same."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax

import adjoin as aj
from adjoin import Array
from adjoin.jax._private import core, prng, samplers
from adjoin.jax._rules.derivatives import with_jax_derivative
from adjoin.jax._translate import Equation, direct, jaxpr_of, rule
from adjoin.jax._values import from_stored, key_words, packed_keys, to_stored

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA


def _threefry(first_key: Array, second_key: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Threefry-2x32 with 20 rounds (Salmon and others, 2011)."""
    keys = (first_key, second_key, first_key ^ second_key ^ _PARITY)
    x, y = x + keys[0], y + keys[1]
    for group in range(1, 6):
        for places in _ROTATIONS[(group - 1) % 2]:
            x += y
            y = ((y << places) | (y >> (32 - places))) ^ x
        x, y = x + keys[group % 3], y + (keys[(group + 1) % 3] + group)
    return x, y


direct(threefry2x32=_threefry, random_unwrap=key_words)


@rule("random_wrap")
def _wrap(_: Equation, words: Array, *, impl: Any) -> Array:
    return packed_keys(words)


@rule("iota_2x32_shape")
def _counters(_: Equation, *, shape: tuple[int, ...]) -> tuple[Array, Array]:
    counts = aj.arange(math.prod(shape)).reshape(shape)
    return counts >> 32, counts


@functools.lru_cache(maxsize=256)
def _traced(function: Callable[..., Any], avals: Any, _settings: Any, **params: Any) -> Any:
    return jaxpr_of(
        functools.partial(function, avals, **params), list(map(core.physical_aval, avals))
    )


def _on_words(function: Callable[..., Any]) -> Callable[..., Any]:
    """A rule from a JAX function that takes the operands' types first, and has keys as words."""

    def translated(
        equation: Equation, *operands: Array, out_sharding: Any = None, **params: Any
    ) -> Any:
        settings = jax.config.jax_threefry_partitionable, jax.config.jax_enable_x64
        jaxpr = _traced(function, tuple(equation.inputs), settings, **params)
        results = equation.run(jaxpr, *map(to_stored, operands, equation.inputs))
        return list(map(from_stored, results, equation.outputs))

    return translated


def _seed(_: Any, seeds: Any, *, impl: Any) -> Any:
    return prng.random_seed_impl_base(seeds, impl=impl)


def _split(avals: Any, words: Any, **params: Any) -> Any:
    return prng.random_split_impl_base(avals[0].dtype._impl, words, avals[0].ndim, **params)


def _fold_in(avals: Any, words: Any, data: Any) -> Any:
    return prng.random_fold_in_impl_base(avals[0].dtype._impl, words, data, avals[0].shape)


def _bits(avals: Any, words: Any, **params: Any) -> Any:
    return prng.random_bits_impl_base(avals[0].dtype._impl, words, avals[0].ndim, **params)


def _raw_bits(avals: Any, words: Any, *, shape: Any) -> Any:
    draw = functools.partial(prng._call_impl_raw_bits, avals[0].dtype._impl, shape=shape)
    return prng.iterated_vmap_unary(avals[0].ndim, draw)(words)


rule("random_seed")(_on_words(_seed))
rule("random_split")(_on_words(_split))
rule("random_fold_in")(_on_words(_fold_in))
rule("random_bits")(_on_words(_bits))
rule("raw_bits")(_on_words(_raw_bits))


@rule("random_poisson")
def _poisson(equation: Equation, keys: Array, rates: Array, *, dtype: Any) -> Any:
    if rates.size == 0:
        return rates
    return equation.expand(
        functools.partial(samplers._poisson_impl_local, dtype=dtype), keys, rates
    )


def _gamma(equation: Equation, keys: Array, shapes: Array, *, log_space: bool) -> Array:
    draw = getattr(samplers, "_gamma_impl_local", None) or samplers._gamma_impl
    return equation.expand(functools.partial(draw, log_space=log_space), keys, shapes)[0]


rule("random_gamma")(with_jax_derivative(_gamma))


@rule("random_gamma_grad")
def _gamma_slope(equation: Equation, shapes: Array, draws: Array, *, use_map: bool = False) -> Any:
    return equation.expand(jax.lax.random_gamma_grad, shapes, draws)
