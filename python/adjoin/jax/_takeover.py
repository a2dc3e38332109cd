"""Compiles every program that JAX would hand to XLA, and keeps a record of them."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
from jax.extend.core import Primitive, subjaxprs

from adjoin.jax._jit import lower_jaxpr
from adjoin.jax._private import mlir
from adjoin.jax._refusals import UnsupportedError, version_warning
from adjoin.jax._translate import Jaxpr
from adjoin.jax._xla import PLATFORMS, register_lowering

_LOOPS = ("scan", "while")

_program_p = Primitive("adjoin_program")
_program_p.multiple_results = True
_program_p.def_effectful_abstract_eval(lambda *_, jaxpr: (jaxpr.out_avals, jaxpr.effects))
register_lowering(
    _program_p,
    lambda context, *operands, jaxpr: lower_jaxpr(context, jaxpr, operands),
)


@dataclass
class Record:
    compiled: Counter[str] = field(default_factory=Counter)
    #: Functions and reasons.
    left: Counter[tuple[str, str]] = field(default_factory=Counter)
    #: The operations that ran outside any `jit`.
    eager: int = 0

    def summary(self) -> str:
        lines = [
            f"adjoin.jax: {self.compiled.total()} compiled by Adjoin, {self.left.total()} left to "
            f"XLA, besides {self.eager} single operations outside jit"
        ]
        lines += [f"  XLA ran {name}: {reason}" for name, reason in self.left]
        if self.left and (warning := version_warning()):
            lines.append(warning)
        return "\n".join(lines)


def _has_loop(jaxpr: Jaxpr) -> bool:
    is_here = any(equation.primitive.name in _LOOPS for equation in jaxpr.eqns)
    return is_here or any(map(_has_loop, subjaxprs(jaxpr)))


def _is_single_operation(name: str, jaxpr: Jaxpr) -> bool:
    """Outside `jit`, JAX compiles each of its own functions, which we would not make faster."""
    source = jaxpr.debug_info.func_filename
    if source and not Path(source).is_relative_to(Path(jax.__file__).parent):
        return False
    return not (name.removeprefix("jit(").removesuffix(")") in _LOOPS and _has_loop(jaxpr))


def _as_one_call(jaxpr: Jaxpr) -> Jaxpr:
    call = jax.make_jaxpr(functools.partial(_program_p.bind, jaxpr=jaxpr))(*jaxpr.in_avals)
    return call.replace(debug_info=jaxpr.debug_info)


def _reason(error: Exception) -> str:
    if not isinstance(error, UnsupportedError):
        return f"{type(error).__name__}: {error}"
    return "; ".join(f"{what} ({line})" if line else what for what, line in error.lacking.items())


def take_over(*, everything: bool = False) -> Record:
    """From now on. With `everything`, single operations are compiled too."""
    record = Record()
    to_xla = mlir.lower_jaxpr_to_module

    def lower(name: str, jaxpr: Jaxpr, **options: Any) -> Any:
        if not everything and _is_single_operation(name, jaxpr):
            record.eager += 1
            return to_xla(name, jaxpr, **options)
        if tuple(options["platforms"]) not in [(platform,) for platform in PLATFORMS]:
            reason = "it is for neither the CPU nor an NVIDIA GPU"
        elif options["lowering_parameters"].for_export:
            reason = "it is for jax.export"
        else:
            try:
                module = to_xla(name, _as_one_call(jaxpr), **options)
            except Exception as error:
                reason = _reason(error)
            else:
                record.compiled[name] += 1
                return module
        module = to_xla(name, jaxpr, **options)
        record.left[name, reason] += 1
        return module

    mlir.lower_jaxpr_to_module = lower
    return record
