"""Calls back into Python, and Equinox's run-time errors."""

import inspect
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

import adjoin as aj
from adjoin import Array
from adjoin.jax._translate import Equation, rule
from adjoin.jax._values import Aval, constant, our_type, to_numpy


def _checked(result: Any, aval: Aval) -> Array:
    given = np.asarray(result)
    if (given.dtype, given.shape) != (aval.dtype, aval.shape):
        found = f"{given.dtype}{list(given.shape)}"
        raise aj.TypeError(f"a callback returned {found} where {aval.str_short()} was declared")
    return constant(given, aval)


@rule("pure_callback", "io_callback", "debug_callback", "debug_print")
def _callback(equation: Equation, *operands: Array, **params: Any) -> Any:
    # The compiled code keeps this function, which must not keep the whole translation.
    inputs, outputs, run = equation.inputs, equation.outputs, equation.source.primitive.impl
    narrow = jax.dtypes.canonicalize_dtype

    def call(*arrays: Array) -> list[Array]:
        results = run(*map(to_numpy, map(aj.asarray, arrays), inputs), **params)
        if len(results) != len(outputs):
            raise aj.TypeError(f"a callback returned {len(results)} arrays for {len(outputs)}")
        return [
            _checked(np.asarray(x, narrow(x.dtype)), aval)
            for x, aval in zip(results, outputs, strict=True)
        ]

    like = [aj.ShapeDtypeStruct(*reversed(our_type(aval))) for aval in outputs]  # type: ignore[arg-type]
    if equation.name == "pure_callback":
        return aj.pure_callback(call, like, *operands)
    return aj.io_callback(call, like, *aj.stop_gradient(operands))


def _equinox_messages(equation: Any) -> Sequence[str] | None:
    function = getattr(equation.params.get("callback"), "callback_func", None)
    name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    if function is None or name != ("equinox._errors", "raises"):
        return None
    messages: Sequence[str] = inspect.getclosurevars(function).nonlocals["msgs"]
    return messages


def as_check(equation: Equation, index: Array, operands: Sequence[Array]) -> bool:
    """Makes a check of Equinox's `error_if`, if this `cond` is one, and says whether it is.

    Its callback could not run in lanes, be exported, or stand in a loop that is reversed.
    """
    branches = equation.source.params["branches"]
    if len(branches) != 2 or not branches[1].eqns:
        return False
    failing = branches[1]
    messages = _equinox_messages(failing.eqns[0])
    if messages is None:
        return False
    (which,) = equation.run(failing.replace(eqns=[], outvars=failing.eqns[0].invars), *operands)
    for k, message in enumerate(messages):
        aj.debug.check((index == 0) | (which != k), message)
    return True
