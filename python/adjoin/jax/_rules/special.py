"""Special functions, with XLA's values at their poles."""

import adjoin as aj
from adjoin import Array, special
from adjoin.jax._rules.derivatives import with_jax_derivative
from adjoin.jax._translate import Equation, direct, rule


def _is_pole(x: Array) -> Array:
    return (x <= 0) & (x == aj.floor(x))


def _zeta(x: Array, q: Array) -> Array:
    at_pole = aj.where(aj.fmod(x, 2) == 0, aj.inf, aj.nan)
    return aj.where(x == 1, aj.inf, aj.where(_is_pole(q), at_pole, special.zeta(x, q)))


def _polygamma(order: Array, x: Array) -> Array:
    has_two_limits = _is_pole(x) & (order > 0) & (aj.fmod(order, 2) == 0)
    return aj.where(has_two_limits, aj.nan, special.polygamma(order, x))


direct(
    bessel_i0e=special.i0e,
    bessel_i1e=special.i1e,
    digamma=aj.digamma,
    erf=aj.erf,
    erf_inv=special.erfinv,
    erfc=aj.erfc,
    lgamma=aj.lgamma,
    polygamma=_polygamma,
    zeta=_zeta,
)


@rule("igamma", "igammac", "regularized_incomplete_beta")
@with_jax_derivative
def _series(equation: Equation, *operands: Array) -> Array:
    """Its loop stops when the value has converged, which may be before the derivative has."""
    return equation.decompose(operands)[0]
