"""The parts of complex numbers. All of these take real arrays too."""

import math

from adjoin._base.typing import ArrayLike
from adjoin._core import Array, library

__all__ = ["angle", "complex", "conj", "conjugate", "imag", "real"]


def complex(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x + 1j * y`. Unlike that sum, it keeps infinities and the signs of zeros."""
    return library.make_complex(x, y)


def real(x: ArrayLike, /) -> Array:
    """The real part."""
    return library.real(x)


def imag(x: ArrayLike, /) -> Array:
    """The imaginary part."""
    return library.imag(x)


def conj(x: ArrayLike, /) -> Array:
    """The complex conjugate."""
    return library.conj(x)


conjugate = conj


def angle(z: ArrayLike, /, deg: bool = False) -> Array:
    """The phase, from -pi to pi, or with `deg` from -180 to 180."""
    return library.angle(z) * (180 / math.pi) if deg else library.angle(z)
