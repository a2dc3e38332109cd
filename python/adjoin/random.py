"""Random numbers. A key is a uint32 array of shape (2,).

The same key gives the same numbers in every release. The generator is Threefry-2x32, laid out as
in JAX. Use a key once: `split` and `fold_in` give new ones.
"""

from adjoin import _core
from adjoin._arrays.conversion import as_operand
from adjoin._base.dtypes import float64, int64, uint64
from adjoin._base.typing import ArrayLike, DTypeLike, ShapeLike
from adjoin._core import Array
from adjoin._core import random as _native

__all__ = [
    "Generator", "PRNGKey", "bernoulli", "bits", "fold_in", "key", "normal", "permutation",
    "randint", "split", "uniform",
]  # fmt: skip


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
    """Standard normal values."""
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
        return uniform(self.key(), shape, dtype, minval, maxval)

    def normal(self, shape: ShapeLike = (), dtype: DTypeLike = float64) -> Array:
        return normal(self.key(), shape, dtype)

    def bernoulli(self, p: ArrayLike = 0.5, shape: ShapeLike | None = None) -> Array:
        return bernoulli(self.key(), p, shape)

    def randint(
        self, shape: ShapeLike, minval: ArrayLike, maxval: ArrayLike, dtype: DTypeLike = int64
    ) -> Array:
        return randint(self.key(), shape, minval, maxval, dtype)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        return permutation(self.key(), x, axis)
