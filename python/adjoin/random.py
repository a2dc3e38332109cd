"""Random numbers. A key is a uint32 array of shape (2,).

The same key gives the same numbers in every release. The generator is Threefry-2x32, laid out as
in JAX. Use a key once: `split` and `fold_in` give new ones.

A distribution's parameters broadcast to `shape`, which by default is theirs. Draws of floats can be
differentiated in them, and are NaN if one is out of range.
"""

from typing import Literal, TypeAlias

from adjoin import _core
from adjoin._arrays.conversion import as_operand
from adjoin._base.dtypes import float64, int64, uint64
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, DTypeLike, ShapeLike, Size
from adjoin._core import Array
from adjoin._core import random as _native

__all__ = [
    "Generator", "PRNGKey", "ball", "bernoulli", "beta", "binomial", "bits", "categorical",
    "cauchy", "chisquare", "choice", "clone", "dirichlet", "double_sided_maxwell", "exponential",
    "f", "fold_in", "gamma", "generalized_normal", "geometric", "gumbel", "key", "key_data",
    "laplace", "loggamma", "logistic", "lognormal", "maxwell", "multinomial", "multivariate_normal",
    "normal", "orthogonal", "pareto", "permutation", "poisson", "rademacher", "randint", "rayleigh",
    "split", "t", "triangular", "truncated_normal", "uniform", "wald", "weibull_min",
    "wrap_key_data",
]  # fmt: skip

_Method: TypeAlias = Literal["cholesky", "eigh", "svd"]


def _given(shape: ShapeLike | None) -> ShapeLike:
    return () if shape is None else shape


def key(seed: ArrayLike) -> Array:
    """The key for an integer."""
    return _native.key(seed)


PRNGKey = key


def split(key: ArrayLike, num: ShapeLike = 2) -> Array:
    """New keys, along leading axes of that size or shape."""
    return _native.split(key, num)


def fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    """A new key for each value of the integer `data`."""
    return _native.fold_in(key, data)


def key_data(keys: ArrayLike) -> Array:
    """The keys themselves, since a key is a plain array."""
    return _native.key_data(keys)


def wrap_key_data(key_bits_array: ArrayLike) -> Array:
    """The inverse of `key_data`."""
    return _native.wrap_key_data(key_bits_array)


def clone(key: ArrayLike) -> Array:
    """The same key, for code that reuses one on purpose."""
    return _native.clone(key)


def bits(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = uint64) -> Array:
    """Uniform over an unsigned type."""
    return _native.bits(key, shape, dtype)


def uniform(
    key: ArrayLike,
    shape: ShapeLike = (),
    dtype: DTypeLike = float64,
    minval: ArrayLike = 0,
    maxval: ArrayLike = 1,
) -> Array:
    """From `minval` up to `maxval`, which broadcast to the shape and are differentiable."""
    return _native.uniform(key, shape, dtype, minval, maxval)


def normal(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
    """Standard normal values. A complex one has a variance of 1/2 in each part."""
    return _native.normal(key, shape, dtype)


def bernoulli(key: ArrayLike, p: ArrayLike = 0.5, shape: ShapeLike | None = None) -> Array:
    """True with probability `p`. Without a shape, it has that of `p`."""
    return _native.bernoulli(key, p, as_operand(p).shape if shape is None else shape)


def randint(
    key: ArrayLike, shape: ShapeLike, minval: ArrayLike, maxval: ArrayLike, dtype: DTypeLike = int64
) -> Array:
    """From `minval` up to but not including `maxval`."""
    return _native.randint(key, shape, minval, maxval, dtype)


def permutation(key: ArrayLike, x: ArrayLike, axis: int = 0) -> Array:
    """`x` shuffled along an axis. An integer stands for `arange(x)`."""
    return _native.permutation(key, x, axis)


def exponential(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
    """With a mean of 1."""
    return _native.exponential(key, shape, dtype)


def gumbel(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
    """The standard Gumbel distribution, of maxima."""
    return _native.gumbel(key, shape, dtype)


def laplace(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
    """With the density exp(-|x|) / 2."""
    return _native.laplace(key, shape, dtype)


def logistic(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
    """With the sigmoid as its distribution function."""
    return _native.logistic(key, shape, dtype)


def cauchy(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
    """With the density 1 / (pi (1 + x^2))."""
    return _native.cauchy(key, shape, dtype)


def maxwell(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
    """The length of a standard normal vector of three elements."""
    return _native.maxwell(key, shape, dtype)


def rademacher(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = int64) -> Array:
    """-1 or 1."""
    return _native.rademacher(key, shape, dtype)


def lognormal(
    key: ArrayLike,
    sigma: ArrayLike = 1.0,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """exp(sigma * normal)."""
    return _native.lognormal(key, sigma, _given(shape), dtype)


def pareto(
    key: ArrayLike, b: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """With the density b / x^(b + 1), from 1 up."""
    return _native.pareto(key, b, _given(shape), dtype)


def rayleigh(
    key: ArrayLike, scale: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """The length of a normal vector of two elements with that deviation."""
    return _native.rayleigh(key, scale, _given(shape), dtype)


def weibull_min(
    key: ArrayLike,
    scale: ArrayLike,
    concentration: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """With the upper tail exp(-(x / scale)^concentration)."""
    return _native.weibull_min(key, scale, concentration, _given(shape), dtype)


def triangular(
    key: ArrayLike,
    left: ArrayLike,
    mode: ArrayLike,
    right: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """With a density that rises from `left` to `mode`, and falls to `right`."""
    return _native.triangular(key, left, mode, right, _given(shape), dtype)


def truncated_normal(
    key: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """Standard normal values strictly between the bounds, which may be far out or infinite."""
    return _native.truncated_normal(key, lower, upper, _given(shape), dtype)


def wald(
    key: ArrayLike, mean: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """The inverse Gaussian distribution, with a shape parameter of 1."""
    return _native.wald(key, mean, _given(shape), dtype)


def double_sided_maxwell(
    key: ArrayLike,
    loc: ArrayLike,
    scale: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """loc + scale * rademacher * maxwell. The parameters' axes come after those of `shape`."""
    return _native.double_sided_maxwell(key, loc, scale, _given(shape), dtype)


def gamma(
    key: ArrayLike, a: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """With the density x^(a - 1) exp(-x) / gamma(a)."""
    return _native.gamma(key, a, _given(shape), dtype)


def loggamma(
    key: ArrayLike, a: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """The logarithm of `gamma`, which does not underflow for a small a."""
    return _native.loggamma(key, a, _given(shape), dtype)


def beta(
    key: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """With a density that goes as x^(a - 1) (1 - x)^(b - 1)."""
    return _native.beta(key, a, b, _given(shape), dtype)


def dirichlet(
    key: ArrayLike, alpha: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """Shares that add up to 1 along the last axis of `alpha`, which comes after `shape`."""
    return _native.dirichlet(key, alpha, _given(shape), dtype)


def chisquare(
    key: ArrayLike, df: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """Chi-squared, with `df` degrees of freedom."""
    return _native.chisquare(key, df, _given(shape), dtype)


def t(
    key: ArrayLike, df: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """Student's t, with `df` degrees of freedom."""
    return _native.t(key, df, _given(shape), dtype)


def f(
    key: ArrayLike,
    dfnum: ArrayLike,
    dfden: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """Fisher's F, with those degrees of freedom."""
    return _native.f(key, dfnum, dfden, _given(shape), dtype)


def generalized_normal(
    key: ArrayLike, p: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
) -> Array:
    """With a density that goes as exp(-|x|^p)."""
    return _native.generalized_normal(key, p, _given(shape), dtype)


def geometric(
    key: ArrayLike, p: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = int64
) -> Array:
    """The number of trials up to the first success, or -1 unless 0 < p <= 1."""
    return _native.geometric(key, p, _given(shape), dtype)


def poisson(
    key: ArrayLike, lam: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = int64
) -> Array:
    """Counts with the mean `lam`, or -1 unless that is finite and at least 0."""
    return _native.poisson(key, lam, _given(shape), dtype)


def binomial(
    key: ArrayLike,
    n: ArrayLike,
    p: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """The successes in n trials. Bad parameters give NaN, or -1 in an integer type."""
    return _native.binomial(key, n, p, _given(shape), dtype)


def multinomial(
    key: ArrayLike,
    n: ArrayLike,
    p: ArrayLike,
    *,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
) -> Array:
    """The counts of n trials along the last axis of `p`, which `shape` includes."""
    return _native.multinomial(key, n, p, _given(shape), dtype)


def categorical(
    key: ArrayLike,
    logits: ArrayLike,
    axis: int = -1,
    shape: ShapeLike | None = None,
    replace: bool = True,
) -> Array:
    """Positions along an axis, with the probabilities `softmax(logits)`.

    `shape` ends with the other axes. Without replacement, the draws along its axes before those
    differ.
    """
    return _native.categorical(key, logits, axis, _given(shape), replace)


def choice(
    key: ArrayLike,
    a: ArrayLike,
    shape: ShapeLike = (),
    replace: bool = True,
    p: ArrayLike | None = None,
    axis: int = 0,
) -> Array:
    """Elements of `a` along an axis, with the weights `p`. An integer stands for `arange(a)`."""
    return _native.choice(key, a, shape, (replace, p, axis))


def multivariate_normal(
    key: ArrayLike,
    mean: ArrayLike,
    cov: ArrayLike,
    shape: ShapeLike | None = None,
    dtype: DTypeLike = float64,
    method: _Method = "cholesky",
) -> Array:
    """Normal vectors, along an axis after `shape`. For a singular `cov`, use "eigh" or "svd"."""
    number = choose("method", method, {"cholesky": 0, "eigh": 1, "svd": 2})
    return _native.multivariate_normal(key, mean, cov, _given(shape), dtype, number)


def ball(
    key: ArrayLike, d: Size, p: ArrayLike = 2, shape: ShapeLike = (), dtype: DTypeLike = float64
) -> Array:
    """Uniform within the unit ball of the p-norm, along an axis of size `d` after `shape`."""
    return _native.ball(key, d, p, shape, dtype)


def orthogonal(
    key: ArrayLike, n: int, shape: ShapeLike = (), dtype: DTypeLike = float64, m: int | None = None
) -> Array:
    """Uniform over the orthogonal matrices, or the semi-orthogonal ones of n rows and m columns."""
    return _native.orthogonal(key, n, shape, dtype, m)


class Generator:
    """A source of fresh numbers, also inside compiled code. Any thread may draw.

    Draw number i uses `fold_in(key(seed), i)`. Draws happen in program order, and derivatives and
    checkpoints do not repeat them. The methods are the module's functions without their key.
    """

    def __init__(self, seed: int, draws: int = 0) -> None:
        self._seed = seed
        self._native = _core.Generator(seed, draws)

    def __reduce__(self) -> tuple[type, tuple[int, int]]:
        return type(self), (self._seed, self.draws())

    def draws(self) -> int:
        """The number of draws so far. `Generator(seed, draws)` resumes from there."""
        return self._native.draws()

    def key(self) -> Array:
        """One draw, for use with the module's functions."""
        return self._native.key()

    def uniform(
        self,
        shape: ShapeLike = (),
        dtype: DTypeLike = float64,
        minval: ArrayLike = 0,
        maxval: ArrayLike = 1,
    ) -> Array:
        """`random.uniform`, with a fresh key."""
        return uniform(self.key(), shape, dtype, minval, maxval)

    def normal(self, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
        """`random.normal`, with a fresh key."""
        return normal(self.key(), shape, dtype)

    def bernoulli(self, p: ArrayLike = 0.5, shape: ShapeLike | None = None) -> Array:
        """`random.bernoulli`, with a fresh key."""
        return bernoulli(self.key(), p, shape)

    def randint(
        self, shape: ShapeLike, minval: ArrayLike, maxval: ArrayLike, dtype: DTypeLike = int64
    ) -> Array:
        """`random.randint`, with a fresh key."""
        return randint(self.key(), shape, minval, maxval, dtype)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """`random.permutation`, with a fresh key."""
        return permutation(self.key(), x, axis)

    def exponential(self, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
        """`random.exponential`, with a fresh key."""
        return exponential(self.key(), shape, dtype)

    def gumbel(self, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
        """`random.gumbel`, with a fresh key."""
        return gumbel(self.key(), shape, dtype)

    def laplace(self, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
        """`random.laplace`, with a fresh key."""
        return laplace(self.key(), shape, dtype)

    def lognormal(
        self, sigma: ArrayLike = 1.0, shape: ShapeLike | None = None, dtype: DTypeLike = float64
    ) -> Array:
        """`random.lognormal`, with a fresh key."""
        return lognormal(self.key(), sigma, shape, dtype)

    def truncated_normal(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        shape: ShapeLike | None = None,
        dtype: DTypeLike = float64,
    ) -> Array:
        """`random.truncated_normal`, with a fresh key."""
        return truncated_normal(self.key(), lower, upper, shape, dtype)

    def gamma(
        self, a: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
    ) -> Array:
        """`random.gamma`, with a fresh key."""
        return gamma(self.key(), a, shape, dtype)

    def beta(
        self, a: ArrayLike, b: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
    ) -> Array:
        """`random.beta`, with a fresh key."""
        return beta(self.key(), a, b, shape, dtype)

    def dirichlet(
        self, alpha: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
    ) -> Array:
        """`random.dirichlet`, with a fresh key."""
        return dirichlet(self.key(), alpha, shape, dtype)

    def poisson(
        self, lam: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = int64
    ) -> Array:
        """`random.poisson`, with a fresh key."""
        return poisson(self.key(), lam, shape, dtype)

    def binomial(
        self, n: ArrayLike, p: ArrayLike, shape: ShapeLike | None = None, dtype: DTypeLike = float64
    ) -> Array:
        """`random.binomial`, with a fresh key."""
        return binomial(self.key(), n, p, shape, dtype)

    def categorical(
        self,
        logits: ArrayLike,
        axis: int = -1,
        shape: ShapeLike | None = None,
        replace: bool = True,
    ) -> Array:
        """`random.categorical`, with a fresh key."""
        return categorical(self.key(), logits, axis, shape, replace)

    def choice(
        self,
        a: ArrayLike,
        shape: ShapeLike = (),
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
    ) -> Array:
        """`random.choice`, with a fresh key."""
        return choice(self.key(), a, shape, replace, p, axis)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        shape: ShapeLike | None = None,
        dtype: DTypeLike = float64,
        method: _Method = "cholesky",
    ) -> Array:
        """`random.multivariate_normal`, with a fresh key."""
        return multivariate_normal(self.key(), mean, cov, shape, dtype, method)
