"""Writes src/library/special/tables.h. Run `./dev format` afterwards."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import mpmath as mp

Number: TypeAlias = Any
Function: TypeAlias = Callable[..., Number]

mp.mp.dps = 60
NODES = 64
# Below a rounding error, so that the fits' second derivatives are good too.
TOLERANCE = mp.mpf("1e-18")


def numbers(values: Iterable[Number]) -> str:
    return "{" + ", ".join(repr(float(value)) for value in values) + "}"


def fit(f: Function, low: float, high: float) -> str:
    """A truncated Chebyshev series, as powers of the interval mapped onto [-1, 1]."""
    angles = [mp.pi * (j + 0.5) / NODES for j in range(NODES)]
    values = [f(low + (high - low) * (1 + mp.cos(angle)) / 2) for angle in angles]
    series = [2 * mp.fdot(values, [mp.cos(k * a) for a in angles]) / NODES for k in range(NODES)]
    series[0] /= 2
    while abs(series[-1]) < TOLERANCE * abs(series[0]):
        series.pop()
    powers = [mp.mpf(0)] * len(series)
    before, chebyshev = [0, 1], [1]
    for weight in series:
        for k, c in enumerate(chebyshev[: len(powers)]):
            powers[k] += weight * c
        after = [2 * a - b for a, b in zip([0, *chebyshev], [*before, 0, 0], strict=False)]
        before, chebyshev = chebyshev, after
    return f"{{{low!r}, {high!r}, {numbers(powers)}}}"


def pieces(name: str, comment: str, f: Function, *ends: float) -> str:
    fits = ", ".join(fit(f, low, high) for low, high in pairwise(ends))
    return f"/// {comment}\ninline const Pieces {name} = {{{fits}}};\n"


def listed(name: str, comment: str, values: Iterable[Number]) -> str:
    return f"/// {comment}\ninline const Coefficients {name} = {numbers(values)};\n"


def scaled_k(n: int, x: Number) -> Number:
    return mp.besselk(n, x) * mp.exp(x) * mp.sqrt(x)


def hankel(n: int, u: Number) -> Number:
    """P + i x Q."""
    x = 1 / mp.sqrt(u)
    z = mp.hankel1(n, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(mp.pi * (2 * n + 1) / 4 - x)
    return mp.mpc(z.real, z.imag * x)


def trigonometric(u: Number) -> Number:
    """x f + i x^2 g."""
    x = 1 / mp.sqrt(u)
    z = mp.e1(-1j * x) * mp.expj(-x)
    return mp.mpc(z.imag * x, z.real * x * x)


def fresnel(u: Number) -> Number:
    """pi x (f + i t g)."""
    t = 1 / mp.sqrt(u)
    x = mp.sqrt(2 * t / mp.pi)
    z = mp.mpc(0.5 - mp.fresnelc(x), 0.5 - mp.fresnels(x)) * mp.expj(-t) * mp.pi * x
    return mp.mpc(z.imag, z.real * t)


def dawson(u: Number) -> Number:
    return mp.hyp1f1(1, 1.5, -u)


def temme(count: int) -> list[Number]:
    """The series of eta / mu, where eta^2 / 2 = mu - log(1 + mu), from mu mu' = eta (1 + mu)."""
    mu = [mp.mpf(0), mp.mpf(1)]
    for n in range(2, count + 1):
        known = sum(k * mu[k] * mu[n + 1 - k] for k in range(2, n))
        mu.append((mu[n - 1] - known) / (n + 1))
    inverse = [mp.mpf(1)]
    for n in range(1, count):
        inverse.append(-sum(mu[k + 1] * inverse[n - k] for k in range(1, n + 1)))
    return inverse


def tables() -> Iterator[str]:
    for n in (0, 1):
        comment = f"sqrt(x) exp(x) K{n}(x), in 1 / x."
        yield pieces(f"k{n}_far", comment, lambda u, n=n: scaled_k(n, 1 / u), 0, 0.5)
        comment = f"Hankel's P of order {n}, in 1 / x^2."
        yield pieces(f"hankel_p{n}", comment, lambda u, n=n: hankel(n, u).real, 0, 1 / 16)
        comment = f"x times Hankel's Q of order {n}, in 1 / x^2."
        yield pieces(f"hankel_q{n}", comment, lambda u, n=n: hankel(n, u).imag, 0, 1 / 16)
    yield pieces("dawson_near", "Dawson's integral over x, in x^2.", dawson, 0, 4, 16, 49)
    comment = "x exp(x) E1(x), in 1 / x."
    yield pieces("exp1_far", comment, lambda u: mp.e1(1 / u) * mp.exp(1 / u) / u, 0, 0.25, 1)
    ends = (0, 1 / 64, 1 / 16)
    comment = "x f(x), for the auxiliary function f of the sine integral, in 1 / x^2."
    yield pieces("sici_f", comment, lambda u: trigonometric(u).real, *ends)
    yield pieces("sici_g", "x^2 g(x), likewise.", lambda u: trigonometric(u).imag, *ends)
    comment = "pi x f(x), for Fresnel's auxiliary function f, in 1 / t^2, where t = pi x^2 / 2."
    yield pieces("fresnel_f", comment, lambda u: fresnel(u).real, *ends)
    yield pieces("fresnel_g", "pi x t g(x), likewise.", lambda u: fresnel(u).imag, *ends)
    taylor = mp.taylor(mp.rgamma, 1, 29)
    yield listed("reciprocal_gamma", "Taylor's series of 1 / gamma(1 + x).", taylor)
    comment = "Taylor's series of eta / mu, where eta^2 / 2 = mu - log(1 + mu)."
    yield listed("temme_series", comment, temme(30))
    nodes, weights = mp.gauss_quadrature(48, "legendre")
    comment = "The positive half of the Gauss-Legendre rule of 48 points."
    yield listed("legendre_nodes", comment, list(nodes)[24:])
    yield listed("legendre_weights", "Their weights.", list(weights)[24:])


HEAD = """// Written by scripts/special_tables.py.
#pragma once

#include "library/special/series.h"

namespace adjoin::special::tables {

"""

if __name__ == "__main__":
    path = Path(__file__).parent.parent / "src/library/special/tables.h"
    path.write_text(HEAD + "\n".join(tables()) + "\n}  // namespace adjoin::special::tables\n")
