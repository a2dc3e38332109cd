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

_OWN_FOLDERS = (f"{Path(core.__file__).parents[1]}/", f"{Path(__file__).parents[1]}/")


def user_frame(equation: Any) -> tuple[str, int, str] | None:
    """The file, the line and the function that an equation came from."""
    frame = source_info_util.user_frame(equation.source_info.traceback)
    return frame and (frame.file_name, frame.start_line, frame.function_name)


def library_frame(equation: Any) -> tuple[str, int, str] | None:
    """The innermost frame outside JAX itself, for an equation that no line of the user's made."""
    traceback = equation.source_info.traceback
    for code, offset in zip(*traceback.raw_frames(), strict=True) if traceback else ():
        if not code.co_filename.startswith(_OWN_FOLDERS):
            frame = source_info_util.raw_frame_to_frame(code, offset)
            return frame.file_name, frame.start_line, frame.function_name
    return None


def is_transposed(equation: Any) -> bool:
    """Whether JAX's reverse mode made it."""
    return any(
        isinstance(part, source_info_util.Transform) and part.name == "transpose"
        for part in equation.source_info.name_stack.stack
    )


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
