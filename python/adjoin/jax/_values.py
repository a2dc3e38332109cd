"""JAX's values as our arrays.

A random key is one uint64 here, so that whatever moves elements moves keys too. A token, and a
tangent of an integer, are bools that are never read.
"""

import functools
from typing import Any, TypeAlias

import jax
import numpy as np

import adjoin as aj
from adjoin import Array, DType
from adjoin._base.dtypes import to_dtype
from adjoin.jax._private import core
from adjoin.jax._refusals import Lack

#: JAX's type of a value, with its shape and dtype.
Aval: TypeAlias = Any


def is_key(dtype: Any) -> bool:
    return bool(jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key))


@functools.cache
def our_dtype(dtype: Any) -> DType:
    if dtype == jax.dtypes.float0:
        return aj.bool
    if is_key(dtype) and dtype._impl.key_shape == (2,):
        return aj.uint64
    try:
        return to_dtype(dtype)
    except aj.Error:
        raise Lack(f"the element type {dtype}") from None


def our_type(aval: Aval) -> tuple[DType, tuple[int, ...]]:
    if aval is core.abstract_token:
        return aj.bool, ()
    if not isinstance(aval, core.ShapedArray):
        raise Lack(f"a value of the kind {type(aval).__name__}")
    if not all(isinstance(size, int) for size in aval.shape):
        raise Lack("a symbolic shape")
    return our_dtype(aval.dtype), aval.shape


def zeros_for(aval: Aval) -> Array:
    dtype, shape = our_type(aval)
    return aj.zeros(shape, dtype)


def packed_keys(words: Array) -> Array:
    return (words[..., 0].astype(aj.uint64) << 32) | words[..., 1].astype(aj.uint64)


def key_words(keys: Array) -> Array:
    return aj.stack([(keys >> 32).astype(aj.uint32), keys.astype(aj.uint32)], -1)


def stored_type(aval: Aval) -> tuple[DType, tuple[int, ...]]:
    """Of a value in XLA's memory, where a key is two words."""
    dtype, shape = our_type(aval)
    return (aj.uint32, (*shape, 2)) if holds_keys(aval) else (dtype, shape)


def holds_keys(aval: Aval) -> bool:
    return is_key(getattr(aval, "dtype", bool))


def from_stored(array: Array, aval: Aval) -> Array:
    return packed_keys(array) if holds_keys(aval) else array


def to_stored(array: Array, aval: Aval) -> Array:
    return key_words(array) if holds_keys(aval) else array


def constant(value: Any, aval: Aval) -> Array:
    """A concrete value of JAX's or NumPy's, or a Python number."""
    dtype, _ = our_type(aval)
    if isinstance(value, core.Tracer):
        raise Lack("a captured value that JAX is tracing; pass it as an argument")
    if holds_keys(aval):
        words = np.asarray(jax.random.key_data(value), np.uint64)
        return aj.asarray((words[..., 0] << np.uint64(32)) | words[..., 1])
    if aval is core.abstract_token or aval.dtype == jax.dtypes.float0:
        return zeros_for(aval)
    elements = np.asarray(value, aval.dtype)
    if dtype == aj.bfloat16:
        elements = elements.astype(np.float32)
    return aj.asarray(elements, dtype)


def to_numpy(array: Array, aval: Aval) -> Any:
    """A concrete array as JAX's callbacks take it."""
    if holds_keys(aval):
        return jax.random.wrap_key_data(np.asarray(key_words(array)), impl=aval.dtype._impl)
    if aval.dtype == jax.dtypes.float0:
        return np.zeros(aval.shape, aval.dtype)
    return np.array(array.astype(aj.float32) if array.dtype == aj.bfloat16 else array, aval.dtype)


def jax_dtype(array: Array) -> Any:
    return jax.dtypes.bfloat16 if array.dtype == aj.bfloat16 else array.dtype
