"""Compares calls of JAX's functions under our compiler and under XLA, many in one program."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytest

import adjoin as aj

FLOATS = ("float32", "float64", "float16", "bfloat16")
_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "float64": 1e-11}

#: Each generator of cases, with the first element type that it is given.
SOURCES = []


@dataclass
class Case:
    """Its arrays are arguments of the compiled program, so neither compiler can fold them."""

    name: str
    function: Callable
    arrays: tuple
    #: In units of its type's tolerance. With 0, even the signs of zeros are compared.
    slack: float = 0
    #: Whether an error counts against the element itself, and not against 1 as well.
    is_relative: bool = False


def exact(function, *arrays, **options):
    types = ", ".join(f"{x.dtype}{list(x.shape)}" for x in arrays)
    name = f"{getattr(function, '__name__', function)}({types}) {options or ''}"
    return Case(name, functools.partial(function, **options), arrays)


def close(function, *arrays, slack=1, **options):
    return replace(exact(function, *arrays, **options), slack=slack)


def accurate(function, *arrays, slack=1, **options):
    return replace(close(function, *arrays, slack=slack, **options), is_relative=True)


def edges(dtype):
    """None is subnormal, which XLA takes for zero."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([False, True])
    if kind in "iu":
        info = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, info.max - 1, info.max]
        return np.array(small + [-1, -2, -7, info.min + 1, info.min] * (kind == "i"), dtype)
    if kind == "c":
        return np.array([1, -1.5, 2j, 1 + 2j, 1 - 2j, -0.3 + 0.4j, -3 - 0.5j, 1e-3 + 2e-3j], dtype)
    sizes = [0, 1e-3, 0.3, 0.5, 1, 1.5, 2, 2.5, 3, 7.25, 50, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan]).astype(dtype)


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def whole(dtype, *shape, seed=0):
    """Small whole numbers, which have many ties and whose sums are exact in any order."""
    rng, kind = np.random.default_rng([seed, *shape]), np.dtype(dtype).kind
    low, high = {"b": (0, 2), "u": (0, 5)}.get(kind, (-3, 4))
    real, imaginary = rng.integers(low, high, (2, *shape))
    return np.asarray(real + 1j * imaginary if kind == "c" else real).astype(dtype)


def normal(dtype, *shape, seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).normal(size=(2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def mixed(dtype, *shape, seed=0):
    """Edge values in a random order."""
    return np.asarray(np.random.default_rng([seed, *shape]).choice(edges(dtype), shape))


def _difference(case, got, wanted):
    got, wanted = np.asarray(got), np.asarray(wanted)
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"{got.dtype}{got.shape} for {wanted.dtype}{wanted.shape}"
    is_same = got == wanted
    if got.dtype.kind not in "biu":
        tolerance = case.slack * _TOLERANCES[got.real.dtype.name]
        got, wanted = (x.astype(complex if x.dtype.kind == "c" else float) for x in (got, wanted))
        floor = 1e-37 if case.is_relative else tolerance
        is_same = np.isclose(got, wanted, tolerance, floor, equal_nan=True)
        if got.dtype.kind == "f" and (case.is_relative or not case.slack):
            is_same &= (wanted != 0) | (np.signbit(got) == np.signbit(wanted))
    if np.all(is_same):
        return None
    wrong = ~np.asarray(is_same)
    inputs = [x[wrong][:6].tolist() for x in case.arrays if x.shape == wrong.shape]
    return f"{got[wrong][:6].tolist()} for {wanted[wrong][:6].tolist()} at {inputs}"


def program(cases):
    """It takes the arrays of each case."""
    return lambda arrays: [case.function(*xs) for case, xs in zip(cases, arrays, strict=True)]


def _by_xla(jax, function, arrays):
    """Unoptimised, since compiling is nearly all that these tests take."""
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})(arrays)


def _values(jax, cases):
    import adjoin.jax

    arrays = [case.arrays for case in cases]
    return adjoin.jax.jit(program(cases))(arrays), _by_xla(jax, program(cases), arrays)


def _gradients(jax, cases):
    import adjoin.jax

    varied = [[x for x in case.arrays if x.dtype.kind == "f"] for case in cases]

    def loss(varied):
        arrays = [
            [next(given) if x.dtype.kind == "f" else x for x in case.arrays]
            for case, given in zip(cases, map(iter, varied), strict=True)
        ]
        results = [y for y in jax.tree.leaves(program(cases)(arrays)) if y.dtype.kind in "fc"]
        weights = [np.cos(1 + np.arange(math.prod(y.shape))).reshape(y.shape) for y in results]
        return sum(
            (y.real * w + y.imag * w**2).sum() for y, w in zip(results, weights, strict=True)
        )

    ours = aj.jit(aj.grad(adjoin.jax.convert(loss)))(aj.tree.map(aj.asarray, varied))
    theirs = _by_xla(jax, jax.grad(loss), varied)
    # At a pole, or outside a function's domain, the two may fail in different ways.
    return jax.tree.map(lambda x, y: np.where(np.isfinite(y), x, y), ours, theirs), theirs


def _faults(jax, both, cases):
    try:
        ours, theirs = both(jax, cases)
    except Exception as error:
        if len(cases) == 1:
            return [f"{cases[0].name}: {error!r:.400}"]
        half = len(cases) // 2
        return _faults(jax, both, cases[:half]) + _faults(jax, both, cases[half:]) or [repr(error)]
    return [
        f"{case.name}: {difference}"
        for case, *results in zip(cases, ours, theirs, strict=True)
        for got, wanted in zip(*map(jax.tree.leaves, results), strict=True)
        if (difference := _difference(case, got, wanted))
    ]


def _as_test(both, dtypes):
    def decorate(source):
        @pytest.mark.parametrize("dtype", dtypes)
        def test(oracle, dtype):
            jax = oracle("jax")
            oracle("jax.extend")
            with jax.enable_x64(not dtype.endswith(" without x64")):
                cases = list(source(jax, dtype.split()[0]))
                assert cases
                faults = _faults(jax, both, cases)
            assert not faults, "\n".join(faults)

        SOURCES.append((source, dtypes[0].split()[0]))
        return test

    return decorate


def same_values(*dtypes):
    """Makes a test of a generator of cases, which takes `jax` and each of these types.

    A type may be followed by " without x64".
    """
    return _as_test(_values, dtypes)


def same_gradients(*dtypes):
    """The same for `aj.grad(convert(f))` and `jax.grad(f)`, by all the floats."""
    return _as_test(_gradients, dtypes)
