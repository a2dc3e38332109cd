"""Adjoin and JAX under one set of names, so that a kernel has one source.

A library has NumPy's functions, the transforms and control flow, and the few names below.
`conv` keeps the image's size, and `finish` waits for a result.
"""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

from jax_settings import synchronous_jax

Library = Any
# An array of either library.
Array = Any


def names_of(module: Any, names: str = "") -> dict[str, Any]:
    """Those that are listed, or else all public ones."""
    chosen = names.split() or [name for name in dir(module) if not name.startswith("_")]
    return {name: getattr(module, name) for name in chosen}


def adjoin_library() -> Library:
    aj = import_module("adjoin")

    def conv(x: Array, weight: Array, groups: int = 1) -> Array:
        return aj.nn.conv(x, weight, padding=weight.shape[-1] // 2, groups=groups)

    names = {"conv": conv, "finish": lambda result: result}
    names |= names_of(aj)
    names |= names_of(aj.nn, "softmax log_softmax")
    names |= names_of(aj.linalg, "cho_solve solve_triangular")
    return SimpleNamespace(**names)


def jax_library() -> Library:
    jax = synchronous_jax()

    def conv(x: Array, weight: Array, groups: int = 1) -> Array:
        strides = (1,) * (x.ndim - 2)
        return jax.lax.conv_general_dilated(x, weight, strides, "SAME", feature_group_count=groups)

    names = {"conv": conv, "finish": jax.block_until_ready}
    names |= names_of(jax.numpy)
    names |= names_of(jax, "jit grad vmap jacfwd jacrev hessian jvp vjp checkpoint custom_jvp")
    names |= names_of(jax, "random tree")
    names |= names_of(jax.lax, "scan fori_loop while_loop cond switch associative_scan")
    names |= names_of(jax.lax, "stop_gradient top_k lgamma erf")
    names |= names_of(jax.nn, "softmax log_softmax sigmoid relu logsumexp")
    names |= names_of(import_module("jax.scipy.linalg"), "cho_solve solve_triangular")
    return SimpleNamespace(**names)


def library_named(name: str) -> Library:
    return jax_library() if name == "jax" else adjoin_library()
