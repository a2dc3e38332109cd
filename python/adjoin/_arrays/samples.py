"""Functions of sampled signals and images, and the grids and windows that go with them."""

from collections.abc import Sequence
from typing import Any

from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, Axes, DTypeLike, Size
from adjoin._core import Array, library

__all__ = [
    "bartlett", "blackman", "convolve", "correlate", "ediff1d", "geomspace", "gradient", "hamming",
    "hanning", "kaiser", "logspace", "map_coordinates", "unwrap",
]  # fmt: skip

_OVERLAPS = {"full": 0, "same": 1, "valid": 2}
_EXTENSIONS = {
    "constant": 0,
    "grid-constant": 1,
    "nearest": 2,
    "reflect": 3,
    "grid-mirror": 3,
    "mirror": 4,
    "wrap": 5,
    "grid-wrap": 6,
}


def stacked(arrays: ArrayLike) -> ArrayLike:
    """A list of arrays that broadcast, as one array."""
    is_list = isinstance(arrays, Sequence)
    return library.stack(library.broadcast_arrays(arrays), 0) if is_list else arrays


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """The slope of samples by central differences: an array for one axis, or else a tuple.

    `varargs` has a scalar step or a vector of coordinates for each axis, or one step for all.
    """
    slopes = tuple(library.gradient(f, axis, (varargs, edge_order)))
    return slopes[0] if len(slopes) == 1 else slopes


def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> Array:
    """The differences of the flattened array, between the elements of `to_begin` and `to_end`."""
    return library.ediff1d(ary, to_end, to_begin)


def unwrap(
    p: ArrayLike,
    discont: ArrayLike | None = None,
    axis: int = -1,
    *,
    period: ArrayLike | None = None,
) -> Array:
    """Adds multiples of the period, by default 2 pi, so that no jump is over half of it.

    Jumps below `discont` are left alone.
    """
    return library.unwrap(p, axis, (discont, period))


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """The convolution of two vectors. `mode` is "full", "same" or "valid"."""
    return library.convolve(a, v, choose("mode", mode, _OVERLAPS))


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """The sums of `a[n + k] * conj(v[n])`, for the shifts k that `convolve`'s modes take."""
    return library.correlate(a, v, choose("mode", mode, _OVERLAPS))


def map_coordinates(
    input: ArrayLike,
    coordinates: ArrayLike,
    order: int,
    mode: str = "constant",
    cval: ArrayLike = 0.0,
) -> Array:
    """An array at fractional positions, which have an entry for each of its axes.

    Order 0 reads the nearest element, and order 1 interpolates linearly. The modes are those of
    `scipy.ndimage`. JAX's "constant" and "wrap" are its "grid-constant" and "grid-wrap".
    """
    options = (choose("mode", mode, _EXTENSIONS), cval)
    return library.map_coordinates(input, stacked(coordinates), order, options)


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: Size = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    """`base` to the power of `num` evenly spaced exponents."""
    return library.logspace(start, stop, num, base, (endpoint, dtype, axis))


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: Size = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, each a constant multiple of the one before it."""
    return library.geomspace(start, stop, num, (endpoint, dtype, axis))


def bartlett(M: Size) -> Array:
    """The triangular window of `M` points."""
    return library.bartlett(M)


def blackman(M: Size) -> Array:
    """Blackman's window of `M` points."""
    return library.blackman(M)


def hamming(M: Size) -> Array:
    """Hamming's window of `M` points."""
    return library.hamming(M)


def hanning(M: Size) -> Array:
    """Hann's window of `M` points."""
    return library.hanning(M)


def kaiser(M: Size, beta: ArrayLike) -> Array:
    """Kaiser's window of `M` points, which a larger `beta` makes narrower."""
    return library.kaiser(M, beta)
