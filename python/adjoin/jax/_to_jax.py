"""A function of ours as a primitive of JAX's, whose rules are our own transforms."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching

import adjoin as aj
from adjoin import Array
from adjoin._base import errors
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import Function
from adjoin._transforms.arguments import replaced
from adjoin.jax._refusals import Lack, unsupported
from adjoin.jax._translate import Equation, rule
from adjoin.jax._values import Aval, is_key, jax_dtype, our_dtype, our_type
from adjoin.jax._xla import call_from_xla, register_lowering

call_p = Primitive("adjoin_call")
call_p.multiple_results = True


@dataclass(frozen=True)
class _Flat:
    """A function from a list of our arrays to another, for arguments of fixed types."""

    function: Callable[[Sequence[Array]], Sequence[Array]]
    results: tuple[Aval, ...]

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        pairs = zip(self.function(arrays), self.results, strict=True)
        return [result.astype(our_dtype(aval.dtype)) for result, aval in pairs]


def _bind(function: Callable[..., Any], results: Sequence[Aval], operands: Sequence[Any]) -> Any:
    return call_p.bind(*operands, flat=_Flat(function, tuple(results)))


def _scattered(count: int, positions: Sequence[int], values: Sequence[Any]) -> list[Any]:
    return list(replaced([None] * count, positions, values))


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, flat: _Flat) -> tuple[Any, list[Any]]:
    """The tangent is a call of its own, so that JAX sees that it is linear."""
    varied = [k for k, tangent in enumerate(tangents) if type(tangent) is not ad.Zero]
    inexact = [k for k, aval in enumerate(flat.results) if aval.dtype.kind not in "biu"]

    def tangent_of(arrays: Sequence[Array]) -> Any:
        fixed = arrays[: len(primals)]

        def of_varied(values: Sequence[Array]) -> list[Array]:
            results = flat(replaced(fixed, varied, values))
            return [results[k] for k in inexact]

        return aj.jvp(of_varied, ([fixed[k] for k in varied],), (list(arrays[len(fixed) :]),))[1]

    operands = [*primals, *(tangents[k] for k in varied)]
    found = _bind(tangent_of, [flat.results[k] for k in inexact], operands)
    zeros = [ad.Zero(aval.to_tangent_aval()) for aval in flat.results]
    return call_p.bind(*primals, flat=flat), list(replaced(zeros, inexact, found))


def _transpose(cotangents: Sequence[Any], *operands: Any, flat: _Flat) -> list[Any]:
    linear = [k for k, operand in enumerate(operands) if ad.is_undefined_primal(operand)]
    known = [k for k in range(len(operands)) if k not in linear]
    reached = [k for k, cotangent in enumerate(cotangents) if type(cotangent) is not ad.Zero]
    avals = [operands[k].aval for k in linear]
    count = len(operands)

    def transposed(arrays: Sequence[Array]) -> Any:
        fixed = _scattered(count, known, arrays[: len(known)])

        def of_linear(values: Sequence[Array]) -> list[Array]:
            results = flat(replaced(fixed, linear, values))
            return [results[k] for k in reached]

        origin = [aj.zeros(aval.shape, our_dtype(aval.dtype)) for aval in avals]
        return aj.vjp(of_linear, origin)[1](list(arrays[len(known) :]))[0]

    if not reached:
        return [None] * count
    given = [*(operands[k] for k in known), *(cotangents[k] for k in reached)]
    return _scattered(count, linear, _bind(transposed, avals, given))


def _batch(operands: Sequence[Any], axes: Sequence[int | None], *, flat: _Flat) -> Any:
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)
    avals = [jax.core.ShapedArray((size, *aval.shape), aval.dtype) for aval in flat.results]
    mapped = aj.vmap(lambda *arrays: flat(arrays), tuple(axes))
    return _bind(lambda arrays: mapped(*arrays), avals, operands), [0] * len(avals)


@functools.lru_cache(maxsize=64)
def _compiled(flat: _Flat) -> Any:
    return jax.jit(functools.partial(call_p.bind, flat=flat))


def _run(*operands: Any, flat: _Flat) -> Any:
    with jax.disable_jit(False):
        return _compiled(flat)(*operands)


@rule(call_p.name)
def _translate(_: Equation, *operands: Array, flat: _Flat) -> list[Array]:
    return flat(operands)


call_p.def_impl(_run)
call_p.def_abstract_eval(lambda *_, flat: flat.results)
ad.primitive_jvps[call_p] = _jvp
ad.primitive_transposes[call_p] = _transpose
batching.primitive_batchers[call_p] = _batch
register_lowering(
    call_p,
    lambda context, *operands, flat: call_from_xla(context, flat, operands, has_effects=False),
)


def _result_types(function: Callable[[list[Array]], Any], avals: Sequence[Aval]) -> Any:
    """The tree of its results, with JAX's types as the leaves."""
    found = []

    def note() -> None:
        leaves, structure = aj.tree.flatten(function([_unknown(aval) for aval in avals]))
        results = list(map(aj.asarray, leaves))
        if not all(isinstance(size, int) for result in results for size in result.shape):
            message = "JAX needs results of constant shapes; give `size` to what selects elements"
            raise located(errors.ShapeError, message)
        narrow = jax.dtypes.canonicalize_dtype
        found.append(
            (structure, [jax.core.ShapedArray(x.shape, narrow(jax_dtype(x))) for x in results])
        )

    def _unknown(aval: Aval) -> Array:
        dtype, shape = our_type(aval)
        unknown: Array = aj.pure_callback(list, aj.ShapeDtypeStruct(shape, dtype))
        return unknown

    aj.jit(note).ir()
    return found[0]


def to_jax(fun: Function, /) -> Function:
    """A function of Adjoin's arrays as one of JAX's, for its `jit`, `grad`, `vmap` and `scan`.

    Its derivatives and batches are Adjoin's, so JAX can reverse through its `while_loop`s. Every
    leaf of the arguments is an array, and a key arrives as its two words.
    """
    require_callable(fun, "to_jax")

    @functools.wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten((args, kwargs))
        operands = [jax.random.key_data(x) if is_key(x.dtype) else x for x in leaves]

        def of_arrays(arrays: Sequence[Array]) -> Any:
            args, kwargs = structure.unflatten(arrays)
            return fun(*args, **kwargs)

        def flat(arrays: Sequence[Array]) -> list[Array]:
            return list(map(aj.asarray, aj.tree.leaves(of_arrays(arrays))))

        try:
            results, avals = _result_types(of_arrays, list(map(jax.typeof, operands)))
        except Lack as lack:
            raise unsupported({str(lack): ""}) from None
        return results.unflatten(_bind(flat, avals, operands))

    return jax.jit(call)  # type: ignore[no-any-return]
