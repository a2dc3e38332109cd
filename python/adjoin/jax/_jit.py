"""`jax.jit` with our compiler behind it.

JAX still handles the arguments, and applies its own transforms. The function becomes a nested
`jax.jit` with a name of ours, which those transforms keep. When JAX hands that one to XLA, we
compile its jaxpr, and XLA gets a single call.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core.primitives import jit_p

from adjoin._base.errors import require_callable
from adjoin._base.typing import Function
from adjoin.jax import _private
from adjoin.jax._translate import Jaxpr, translate
from adjoin.jax._xla import call_from_xla, register_lowering

_MARK = "compiled_by_adjoin"
_xla_rule = _private.xla_rule(jit_p)


def lower_jaxpr(context: Any, jaxpr: Jaxpr, operands: Sequence[Any]) -> Sequence[Any]:
    function = functools.partial(translate, jaxpr, is_open=False)
    return call_from_xla(context, function, operands, has_effects=bool(jaxpr.effects))


def _lower_jit(context: Any, *operands: Any, **params: Any) -> Any:
    if params["name"] != _MARK:
        return _xla_rule(context, *operands, **params)
    return lower_jaxpr(context, params["jaxpr"], operands)


register_lowering(jit_p, _lower_jit)


def _marked(function: Callable[[], Any]) -> Any:
    """All that the function uses is captured, so static and unhashable values need no care."""

    def call() -> Any:
        return function()

    call.__name__ = call.__qualname__ = _MARK
    return jax.jit(call)()


def jit(fun: Function | None = None, /, **options: Any) -> Any:
    """`jax.jit`, with all its options, but compiled by Adjoin. Without `fun`, a decorator.

    It takes and gives JAX arrays, and works under JAX's transforms. If the function has something
    that cannot be translated, its first call raises `UnsupportedError`.
    """
    if fun is None:
        return functools.partial(jit, **options)
    require_callable(fun, "jit")

    @functools.wraps(fun, updated=())
    def compiled(*args: Any, **kwargs: Any) -> Any:
        return _marked(functools.partial(fun, *args, **kwargs))

    return jax.jit(compiled, **options)
