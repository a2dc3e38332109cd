"""Quantiles, weighted means, covariances and histograms."""

from collections.abc import Sequence
from typing import Any

from adjoin._arrays.conversion import as_operand
from adjoin._arrays.positions import as_positions
from adjoin._base import errors
from adjoin._base.errors import choose, located
from adjoin._base.typing import ArrayLike, Axes, DTypeLike, Size
from adjoin._core import Array, library

__all__ = [
    "average", "bincount", "corrcoef", "cov", "digitize", "histogram", "histogram2d",
    "histogram_bin_edges", "histogramdd", "minmax", "nanpercentile", "nanquantile", "percentile",
    "ptp", "quantile",
]  # fmt: skip

_DEFAULT_BINS = 10


def _method(name: str) -> int:
    return choose(
        "method", name, {"linear": 0, "lower": 1, "higher": 2, "nearest": 3, "midpoint": 4}
    )


def quantile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """The value below which the share `q` of the elements lies. The axes of `q` come first.

    Between two elements, `method` is "linear", "lower", "higher", "nearest" or "midpoint".
    """
    return library.quantile(a, q, axis, keepdims, _method(method))


def percentile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """`quantile` for a `q` from 0 to 100."""
    return library.percentile(a, q, axis, keepdims, _method(method))


def nanquantile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """`quantile` of the elements that are not NaN."""
    return library.nanquantile(a, q, axis, keepdims, _method(method))


def nanpercentile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """`percentile` of the elements that are not NaN."""
    return library.nanpercentile(a, q, axis, keepdims, _method(method))


def minmax(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> tuple[Array, Array]:
    """The smallest and the largest."""
    least, most = library.minmax(a, axis, keepdims)
    return least, most


def ptp(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest minus the smallest."""
    return library.ptp(a, axis, keepdims)


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and with `returned` also the sum of the weights.

    `weights` has the shape of `a`, or that of the axes in `axis`.
    """
    mean = library.average(a, axis, weights, keepdims)
    return (mean, library.total_weight(a, axis, weights, keepdims)) if returned else mean


def _in_dtype(x: ArrayLike | None, dtype: DTypeLike) -> ArrayLike | None:
    return x if x is None or dtype is None else library.astype(x, dtype)


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: float | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """The covariances of the variables in the rows of `m` and `y`, or else in their columns.

    `fweights` says how often each observation was made, and `aweights` how much it counts.
    """
    options = (not rowvar, int(not bias) if ddof is None else ddof, fweights, aweights)
    return library.cov(_in_dtype(m, dtype), _in_dtype(y, dtype), options)


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> Array:
    """Pearson's correlation coefficients, of the variables that `cov` takes."""
    return library.corrcoef(_in_dtype(x, dtype), _in_dtype(y, dtype), not rowvar)


def bincount(
    x: ArrayLike,
    /,
    weights: ArrayLike | None = None,
    minlength: Size = 0,
    *,
    length: Size | None = None,
) -> Array:
    """How often each of 0, 1, 2, ... is in a vector of integers, or the sum of its weights.

    With `length`, the result has that size whatever the data, and larger values are dropped.
    """
    return library.bincount(as_positions(x), (weights, minlength, length))


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The bin of each element, where 0 is before the first edge. The edges ascend or descend."""
    return library.digitize(x, bins, bool(right))


def _bins(bins: Any, ends: Any) -> tuple[Any, Any]:
    if isinstance(bins, str):
        message = f"bins cannot be a rule such as {bins!r}; give a number of bins, or their edges"
        raise located(errors.TypeError, message)
    return bins, ends


def histogram_bin_edges(
    a: ArrayLike,
    bins: ArrayLike = _DEFAULT_BINS,
    range: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Array:
    """The edges that `histogram` uses, on which the weights have no effect."""
    return library.histogram_bin_edges(a, _bins(bins, range))


def histogram(
    a: ArrayLike,
    bins: ArrayLike = _DEFAULT_BINS,
    range: ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count or the total weight in each bin, and the edges.

    `bins` is a number of equal bins over `range`, which by default is that of the data, or their
    edges. A bin includes its left edge, and the last also its right one.
    """
    counts, edges = library.histogram(a, _bins(bins, range), (weights, density))
    return counts, edges


def _for_each_coordinate(what: str, given: Any, count: int) -> list[Any]:
    if given is None or isinstance(given, str) or not _has_items(given):
        return [given] * count
    if len(given) != count:
        message = f"a histogram has {count} coordinates and {what} for {len(given)}"
        raise located(errors.ShapeError, message + "; give one entry for each")
    return list(given)


def _has_items(x: Any) -> bool:
    return isinstance(x, Sequence) or as_operand(x).ndim > 0


def histogramdd(
    sample: ArrayLike,
    bins: Any = _DEFAULT_BINS,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """`histogram` of the points in the rows of an array, or of a list of vectors of coordinates.

    `bins` and `range` have an entry for each coordinate. One number of bins may serve all.
    """
    if isinstance(sample, Sequence) and all(map(_has_items, sample)):
        coordinates = list(sample)
    else:
        points = as_operand(sample)
        coordinates = [points] if points.ndim < 2 else list(library.unstack(points, 1))
    each_bins = _for_each_coordinate("bins", bins, len(coordinates))
    each_range = _for_each_coordinate("ranges", range, len(coordinates))
    counts, *edges = library.histogramdd(
        coordinates, map(_bins, each_bins, each_range), (weights, density)
    )
    return counts, edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = _DEFAULT_BINS,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """`histogramdd` of two coordinates, and the edges along each. Both may share their edges."""
    is_shared = _has_items(bins) and len(bins) != 2
    counts, edges = histogramdd(
        (x, y), (bins, bins) if is_shared else bins, range, density, weights
    )
    return counts, edges[0], edges[1]
