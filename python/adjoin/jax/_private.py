"""All that is imported from JAX's private modules, which may change in any release."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adjoin.jax._refusals import naming_version

with naming_version():
    from jax._src import core, source_info_util
    from jax._src.interpreters import mlir, partial_eval, pxla
    from jax._src.lax import lax
    from jax._src.random import core as samplers
    from jax._src.random import prng

__all__ = ["core", "lax", "mlir", "prng", "samplers"]

# So that our lines never count as the user's.
source_info_util.register_exclusion(str(Path(__file__).parent))


def user_frame(equation: Any) -> tuple[str, int, str] | None:
    """The file, the line and the function that an equation came from."""
    frame = source_info_util.user_frame(equation.source_info.traceback)
    return frame and (frame.file_name, frame.start_line, frame.function_name)


def plain(jaxpr: Any) -> Any:
    """The same jaxpr without high-level primitives, mutable references or dead code."""
    if jaxpr.is_high:
        jaxpr = partial_eval.lower_jaxpr2(jaxpr)
    if any(isinstance(effect, core.InternalMutableArrayEffect) for effect in jaxpr.effects):
        jaxpr = pxla._discharge_internal_refs(jaxpr)
    return partial_eval.dce_jaxpr(jaxpr, True, instantiate=True)[0]


def xla_rule(primitive: Any) -> Any:
    """How JAX hands a primitive to XLA for a CPU."""
    entry = mlir._platform_specific_lowerings["cpu"].get(primitive) or mlir._lowerings.get(
        primitive
    )
    return entry and entry.rule


@functools.cache
def decomposition(primitive: Any) -> Callable[..., Any] | None:
    """The JAX function that XLA gets in a primitive's place, if there is one."""
    rule = xla_rule(primitive)
    if getattr(rule, "__qualname__", "") != "lower_fun.<locals>.f_lowered":
        return None
    function: Callable[..., Any] = inspect.getclosurevars(rule).nonlocals["fun"]
    return function
