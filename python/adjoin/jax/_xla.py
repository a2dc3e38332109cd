"""Calls our machine code from a program of XLA's, through its foreign function interface."""

import functools
import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.mlir import ir

from adjoin import Array, _core
from adjoin.jax._private import core, mlir
from adjoin.jax._refusals import Lack, naming_version, unsupported
from adjoin.jax._values import from_stored, stored_type, to_stored

_TARGET = "adjoin"
#: JAX's names for them, and XLA's.
PLATFORMS = {"cpu": "cpu", "cuda": "CUDA"}


@functools.cache
def _register(platform: str) -> None:
    capsules = _core.xla_capsules(platform == "cuda")
    jax.devices(platform)  # Until then JAX queues these two, and would not keep their order.
    name = PLATFORMS[platform]
    jax.ffi.register_ffi_type(
        _TARGET, {key: capsules[key] for key in ("type_id", "type_info")}, name
    )
    jax.ffi.register_ffi_target(
        _TARGET, {key: capsules[key] for key in ("instantiate", "execute")}, name
    )


def register_lowering(primitive: Any, rule: Callable[..., Any]) -> None:
    for platform in PLATFORMS:
        jax.interpreters.mlir.register_lowering(primitive, rule, platform=platform, cacheable=False)


def _require_one_device(context: Any) -> None:
    axes = context.module_context.axis_context
    count = axes.mesh.size if hasattr(axes, "mesh") else getattr(axes, "num_devices", 1)
    if count > 1:
        raise Lack(f"sharding over {count} devices")


def _is_donated(operand: Any) -> bool:
    """Whether it is an argument of the whole program that XLA may write over."""
    if not isinstance(operand, ir.BlockArgument):
        return False
    attributes = operand.owner.owner.attributes
    if "arg_attrs" not in attributes:
        return False
    own = attributes["arg_attrs"][operand.arg_number]
    return "tf.aliasing_output" in own or "jax.buffer_donor" in own


def call_from_xla(
    context: Any,
    function: Callable[[list[Array]], Sequence[Array]],
    operands: Sequence[Any],
    *,
    has_effects: bool,
) -> Sequence[Any]:
    """Compiles the function now. The rest is as in one of JAX's lowering rules."""

    def on_stored(arrays: list[Array]) -> list[Array]:
        results = function(list(map(from_stored, arrays, context.avals_in)))
        return list(map(to_stored, results, context.avals_out))

    with naming_version():
        try:
            _require_one_device(context)
            if core.abstract_token in (*context.avals_in, *context.avals_out):
                raise Lack("a token as an argument or a result")
            types = list(map(stored_type, context.avals_in))
        except Lack as lack:
            raise unsupported({str(lack): ""}) from None
        # Random, so that another process's program cannot name a function of this one.
        number = secrets.randbits(63)
        uses = Counter(operands)
        donated = [k for k, x in enumerate(operands) if _is_donated(x) and uses[x] == 1]
        platform = (context.platforms or context.module_context.platforms)[0]
        compiled = _core.ForeignFunction(number, on_stored, types, donated, platform == "cuda")
        context.module_context.add_keepalive(compiled)
        _register(platform)
        physical = context.replace(
            avals_in=list(map(core.physical_aval, context.avals_in)),
            avals_out=list(map(core.physical_aval, context.avals_out)),
        )
        lowering = jax.ffi.ffi_lowering(
            _TARGET, has_side_effect=has_effects, operand_output_aliases=compiled.aliases()
        )
        results: Sequence[Any] = lowering(physical, *operands, function=np.int64(number))
        # XLA keeps calls that have side effects in order, so the tokens only pass by.
        context.set_tokens_out(context.tokens_in or mlir.TokenSet())
    return results
