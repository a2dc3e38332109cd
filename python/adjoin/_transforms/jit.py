"""Compilation to machine code."""

import functools
import inspect
import operator
import os
import sys
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict, Unpack, overload

from adjoin import _core
from adjoin._base.devices import device_name
from adjoin._base.errors import require_callable
from adjoin._base.typing import Function, Positions
from adjoin._core import defaults
from adjoin._transforms.arguments import (
    DynamicAxes,
    axis_triples,
    named_like,
    static_parameters,
    to_positions,
)
from adjoin._transforms.compiled import Compiled

__all__ = ["Jitted", "jit"]


class _Options(TypedDict, total=False):
    static_argnums: Positions | None
    static_argnames: str | Iterable[str] | None
    donate_argnums: Positions | None
    dynamic_axes: DynamicAxes | None
    device: str | None
    threads: int


def _leaf_names(function: Function, counts: Sequence[int]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if len(named) < len(counts):
        return []
    return [
        name if count == 1 else f"{name}_{k}"
        for name, count in zip(named, counts, strict=False)
        for k in range(count)
    ]


class Jitted(_core.JitFunction):
    """What `jit` returns."""

    __wrapped__: Function
    _options: _Options

    def ir(self, /, *args: Any, source_lines: bool = False, **kwargs: Any) -> str:
        """The IR that a call with these arguments is traced to, as text. Nothing is run.

        With `source_lines`, each op names the file and the line that it came from.
        """
        return self._ir(False, bool(source_lines), args, kwargs)

    def optimised_ir(self, /, *args: Any, source_lines: bool = False, **kwargs: Any) -> str:
        """The same after fusion, with its buffers, SIMD lanes and threads, or its kernels."""
        return self._ir(True, bool(source_lines), args, kwargs)

    def compile(self, /, *examples: Any) -> Compiled:
        """Compiles it now, to run on the caller's buffers with one thread and no runtime.

        Of the examples, only types, shapes and static values count.
        """
        return Compiled(self._compile(examples))

    def export_to(
        self,
        folder: str | os.PathLike[str],
        /,
        *examples: Any,
        name: str,
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] = (),
        target: str = "",
        cpu: str = "",
        threads: int = defaults.export.threads,
        blas: bool = False,
        shared: bool = False,
        convention: str = defaults.export.convention,
        derivatives: int = defaults.export.derivatives,
    ) -> None:
        """Writes NAME.o, which needs no runtime, and the C header NAME.h.

        Args:
            input_names, output_names: For the header: a name for each leaf. By default inputs are
                named after the function's parameters, and outputs are numbered.
            target: "x86_64", "aarch64" or a triple. By default, this machine's. For a GPU, such
                as "cuda:sm_90", it writes NAME.ptx alone.
            cpu: Such as "x86-64-v3" or "cortex-a72". By default the oldest processor of `target`,
                or this machine's own if no target is given.
            threads: With more than one, the object needs OpenMP.
            blas: Large dots call CBLAS.
            shared: Writes libNAME.so in place of NAME.o, with the C compiler in $CC as the linker.
            convention: "adjoin", or CasADi's calling convention: "casadi", or "acados", whose
                integers are C's int.
            derivatives: With CasADi's convention, the highest order of the derivatives that come
                with the function: 0, 1 or 2.
        """
        if input_names is None:
            input_names = _leaf_names(self.__wrapped__, self._leaf_counts(examples))
        names = [[each] if isinstance(each, str) else each for each in (input_names, output_names)]
        options = name, *names, target, cpu, threads, blas, shared, convention, derivatives
        self._export_to(folder, options, examples)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __deepcopy__(self, memo: object) -> "Jitted":
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickles by name if a module has it under that name, as after `@jit`."""
        name = getattr(self, "__name__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return functools.partial(jit, **self._options), (self.__wrapped__,)

    def __repr__(self) -> str:
        return f"<compiled {getattr(self, '__qualname__', None) or repr(self.__wrapped__)}>"


@overload
def jit(fun: Function, /, **options: Unpack[_Options]) -> Jitted: ...
@overload
def jit(**options: Unpack[_Options]) -> Callable[[Function], Jitted]: ...
def jit(
    fun: Function | None = None,
    /,
    *,
    static_argnums: Positions | None = None,
    static_argnames: str | Iterable[str] | None = None,
    donate_argnums: Positions | None = None,
    dynamic_axes: DynamicAxes | None = None,
    device: str | None = None,
    threads: int = defaults.jit.threads,
) -> Any:
    """`fun` as machine code. Without `fun`, a decorator that has these options.

    It is traced and compiled when first called with each combination of tree structure, static
    values, element types and shapes. What it captures is fixed at that time, for later calls and
    for transforms of it alike.

    Args:
        static_argnums, static_argnames: Arguments that are passed on as they are. The function is
            compiled again when one changes in type or by a single bit.
        donate_argnums: Arguments whose memory a call may take. Their arrays are invalid
            afterwards, even if the call fails. Other packages' arrays are never donated.
        dynamic_axes: Axes whose size may change without a new compilation, by argument:
            `{0: 0}`, `{0: (0, 1)}`, or `{0: {0: "n"}, 1: {0: "n"}}` for sizes that are equal.
        device: "cpu", or "cuda", which copies arguments to the GPU. By default, where they are.
        threads: With 0, OpenMP decides, which means OMP_NUM_THREADS if that is set.
    """
    device = None if device is None else device_name(device)
    options: _Options = {
        "static_argnums": static_argnums,
        "static_argnames": static_argnames,
        "donate_argnums": donate_argnums,
        "dynamic_axes": dynamic_axes,
        "device": device,
        "threads": threads,
    }
    if fun is None:
        return functools.partial(jit, **options)
    require_callable(fun, "jit")
    compiled = Jitted(
        fun,
        static_parameters(fun, static_argnums, static_argnames),
        to_positions(donate_argnums, "donate_argnums"),
        axis_triples(dynamic_axes),
        operator.index(threads),
        device or "",
    )
    compiled._options = options
    return named_like(fun, compiled)
