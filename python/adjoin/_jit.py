"""Compilation to machine code. The call itself is native: see python/native/jit.cpp."""

import functools
import operator
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, TypedDict, Unpack, overload

from adjoin import _core
from adjoin._arguments import DynamicAxes, axis_triples, named_like, static_parameters, to_positions
from adjoin._dtypes import require_cpu
from adjoin._errors import require_callable
from adjoin._typing import Function, Positions

__all__ = ["Jitted", "jit"]


class _Options(TypedDict, total=False):
    static_argnums: Positions | None
    static_argnames: str | Iterable[str] | None
    donate_argnums: Positions | None
    dynamic_axes: DynamicAxes | None
    device: str | None
    threads: int


class Jitted(_core.Compiled):
    """What `jit` returns."""

    __wrapped__: Function
    _options: _Options

    def ir(self, /, *args: Any, **kwargs: Any) -> str:
        """The IR that a call with these arguments is traced to, as text. Nothing is run."""
        return self._ir(False, args, kwargs)

    def optimised_ir(self, /, *args: Any, **kwargs: Any) -> str:
        """The same after fusion, with its buffers, SIMD lanes and threads."""
        return self._ir(True, args, kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __deepcopy__(self, memo: object) -> "Jitted":
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name if it is a module's own function, as a decorated one is."""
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
    threads: int = 0,
) -> Any:
    """`fun` as machine code. Without `fun`, a decorator that has these options.

    It is traced and compiled when first called with each combination of tree structure, static
    values, element types and shapes. What it captures is fixed at that time.

    Args:
        static_argnums, static_argnames: Arguments that are passed on as they are. The function is
            compiled again when one changes in type or by a single bit.
        donate_argnums: Arguments whose memory a call may take. Their arrays are invalid
            afterwards, even if the call fails. Other libraries' arrays are never donated.
        dynamic_axes: Axes whose size may change without a new compilation, by argument:
            `{0: 0}`, `{0: (0, 1)}`, or `{0: {0: "n"}, 1: {0: "n"}}` for sizes that are equal.
        device: Only "cpu".
        threads: With 0, OpenMP decides, and so OMP_NUM_THREADS.
    """
    require_cpu(device)
    options: _Options = {
        "static_argnums": static_argnums,
        "static_argnames": static_argnames,
        "donate_argnums": donate_argnums,
        "dynamic_axes": dynamic_axes,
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
    )
    compiled._options = options
    return named_like(fun, compiled)
