"""A JAX function as one of ours."""

import functools
from typing import Any

import jax
import numpy as np

import adjoin as aj
from adjoin import Array, _core
from adjoin._base import errors
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import Function
from adjoin.jax._refusals import Lack, unsupported
from adjoin.jax._translate import translate
from adjoin.jax._values import Aval, constant, jax_dtype, our_type, to_stored

_ARRAYS = (Array, jax.Array, np.ndarray, np.number, np.bool_, float, complex)


def _argument(leaf: Any) -> tuple[Array, Aval]:
    """With the type that JAX would give it, which is narrower unless x64 is on."""
    if not isinstance(leaf, Array):
        aval = jax.typeof(leaf)
        return constant(leaf, aval), aval
    if not all(isinstance(size, int) for size in leaf.shape):
        message = "JAX needs constant shapes; do not give its arguments dynamic_axes"
        raise located(errors.ShapeError, message)
    dtype = jax.dtypes.canonicalize_dtype(jax_dtype(leaf))
    aval = jax.core.ShapedArray(leaf.shape, dtype, weak_type=leaf.weak_type)
    return leaf.astype(our_type(aval)[0]), aval


def convert(fun: Function, /) -> Function:
    """A JAX function as one that takes and gives Adjoin's arrays, for all of Adjoin's transforms.

    Its arguments are JAX's trees. Arrays and floats in them are traced, and any other leaf is
    passed on as it is. Custom rules are kept, and a key is returned as its two words.
    """
    require_callable(fun, "convert")

    @functools.wraps(fun, updated=())
    def converted(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten((args, kwargs))
        traced = [k for k, leaf in enumerate(leaves) if isinstance(leaf, _ARRAYS)]

        def of_arrays(*arrays: Any) -> Any:
            given = dict(zip(traced, arrays, strict=True))
            args, kwargs = structure.unflatten(given.get(k, x) for k, x in enumerate(leaves))
            return fun(*args, **kwargs)

        try:
            pairs = [_argument(leaves[k]) for k in traced]
        except Lack as lack:
            raise unsupported({str(lack): _core.user_line()}) from None
        jaxpr, shapes = jax.make_jaxpr(of_arrays, return_shape=True)(*(aval for _, aval in pairs))

        def run(arrays: list[Array]) -> list[Array]:
            return list(map(to_stored, translate(jaxpr, arrays, is_open=True), jaxpr.out_avals))

        arrays = [array for array, _ in pairs]
        results = run(arrays) if _core.is_tracing() else aj.jit(run)(arrays)
        return jax.tree.structure(shapes).unflatten(results)

    return converted
