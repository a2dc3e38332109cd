"""Discrete Fourier transforms of any length, in O(n log n) time.

`n`, or `s` for several axes, is the length of the signal: the operand is cut or padded with zeros
to fit it. `norm` says which direction is divided by that length: "backward", "forward", or with
"ortho" both by its root.
"""

from collections.abc import Sequence
from typing import TypeAlias

from adjoin._base.devices import placed
from adjoin._base.dtypes import float64
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, Axes, DTypeLike, Size
from adjoin._core import Array
from adjoin._core import fft as _native

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_Lengths: TypeAlias = Sequence[Size] | None
_Axes: TypeAlias = Sequence[int] | None


def _norm(norm: str | None) -> int:
    return choose(
        "norm", "backward" if norm is None else norm, {"backward": 0, "ortho": 1, "forward": 2}
    )


def fft(
    x: ArrayLike, /, n: Size | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    """The sum of `x[j] * exp(-2j * pi * j * k / n)` for each k."""
    return _native.fft(x, (n, axis, _norm(norm)))


def ifft(
    x: ArrayLike, /, n: Size | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    """The inverse of `fft`."""
    return _native.ifft(x, (n, axis, _norm(norm)))


def rfft(
    x: ArrayLike, /, n: Size | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    """The `n // 2 + 1` terms of a real signal's `fft` from which the others follow."""
    return _native.rfft(x, (n, axis, _norm(norm)))


def irfft(
    x: ArrayLike, /, n: Size | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    """The real signal of length `n` with these terms. By default `n` is even."""
    return _native.irfft(x, (n, axis, _norm(norm)))


def hfft(
    x: ArrayLike, /, n: Size | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    """The real `fft` of a signal that equals its reversed conjugate, given its first half."""
    return _native.hfft(x, (n, axis, _norm(norm)))


def ihfft(
    x: ArrayLike, /, n: Size | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    """The inverse of `hfft`."""
    return _native.ihfft(x, (n, axis, _norm(norm)))


def fftn(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = None, norm: str | None = "backward"
) -> Array:
    """`fft` along several axes, by default all."""
    return _native.fftn(x, (s, axes, _norm(norm)))


def fft2(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = (-2, -1), norm: str | None = "backward"
) -> Array:
    """`fftn`, by default along the last two axes."""
    return fftn(x, s, axes, norm)


def ifftn(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = None, norm: str | None = "backward"
) -> Array:
    """The inverse of `fftn`."""
    return _native.ifftn(x, (s, axes, _norm(norm)))


def ifft2(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = (-2, -1), norm: str | None = "backward"
) -> Array:
    """`ifftn`, by default along the last two axes."""
    return ifftn(x, s, axes, norm)


def rfftn(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = None, norm: str | None = "backward"
) -> Array:
    """`rfft` along the last of the axes, and `fft` along the others."""
    return _native.rfftn(x, (s, axes, _norm(norm)))


def rfft2(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = (-2, -1), norm: str | None = "backward"
) -> Array:
    """`rfftn`, by default along the last two axes."""
    return rfftn(x, s, axes, norm)


def irfftn(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = None, norm: str | None = "backward"
) -> Array:
    """The inverse of `rfftn`."""
    return _native.irfftn(x, (s, axes, _norm(norm)))


def irfft2(
    x: ArrayLike, /, s: _Lengths = None, axes: _Axes = (-2, -1), norm: str | None = "backward"
) -> Array:
    """`irfftn`, by default along the last two axes."""
    return irfftn(x, s, axes, norm)


def fftfreq(
    n: Size, /, d: ArrayLike = 1.0, *, dtype: DTypeLike = None, device: object = None
) -> Array:
    """The frequency of each term of `fft`, for samples that are `d` apart."""
    return placed(_native.fftfreq(n, d, float64 if dtype is None else dtype), device)


def rfftfreq(
    n: Size, /, d: ArrayLike = 1.0, *, dtype: DTypeLike = None, device: object = None
) -> Array:
    """The frequency of each term of `rfft`, for samples that are `d` apart."""
    return placed(_native.rfftfreq(n, d, float64 if dtype is None else dtype), device)


def fftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """Moves the term of frequency zero to the middle of these axes, by default of all."""
    return _native.fftshift(x, axes)


def ifftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return _native.ifftshift(x, axes)
