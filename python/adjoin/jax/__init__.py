"""Runs JAX programs under Adjoin's compiler, and Adjoin's functions inside JAX programs.

    import adjoin.jax

    step = adjoin.jax.jit(step)  # In place of jax.jit.

`python -m adjoin.jax script.py` does the same for every `jax.jit` in an unchanged script.
"""

import importlib.util as _importlib_util

if _importlib_util.find_spec("jax") is None:
    raise ModuleNotFoundError("adjoin.jax needs JAX; pip install 'adjoin[jax]'", name="jax")

from adjoin.jax import _rules as _rules
from adjoin.jax._convert import convert
from adjoin.jax._jit import jit
from adjoin.jax._refusals import UnsupportedError
from adjoin.jax._to_jax import to_jax

__all__ = ["UnsupportedError", "convert", "jit", "to_jax"]
