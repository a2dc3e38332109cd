"""Functions that the compiler keeps as units: named, recursive or checkpointed.

Under a transform their bodies are traced, so Python's `if` on an array is an error in them.
"""

import functools
import inspect
import itertools
import types
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import require_callable
from adjoin._base.typing import Function, Positions, Tree
from adjoin._core import Array, Structure
from adjoin._transforms.arguments import (
    DynamicAxes,
    axis_triples,
    named_like,
    replaced,
    resolve_positions,
    to_positions,
)
from adjoin._transforms.control import flatten_like
from adjoin._trees.static import exact
from adjoin._trees.structure import Results, flatten_arrays

__all__ = ["checkpoint", "function"]

Rules: TypeAlias = dict[str, Function]

# The values of C++'s `Definition::Kind`.
NAMED, CHECKPOINT, CUSTOM = range(3)
_numbers = itertools.count()


class Call:
    """The arguments of one call: the static ones, and the arrays of the rest."""

    def __init__(self, args: Sequence[Any], kwargs: dict[str, Any], static: Sequence[int]) -> None:
        self.static_positions = sorted(static)
        self.statics = [args[k] for k in self.static_positions]
        hollow = replaced(args, static, [None] * len(static))
        self.arrays, self.structure = flatten_arrays((tuple(hollow), kwargs))
        self.leaf_counts = [len(_core.flatten(argument)[0]) for argument in hollow]

    def apply(self, function: Function, arrays: list[Array]) -> Any:
        args, kwargs = self.structure.unflatten(arrays)
        return function(*replaced(args, self.static_positions, self.statics), **kwargs)

    def dynamic(self, arrays: list[Array]) -> tuple[Tree, ...]:
        """The positional arguments that are not static."""
        args = self.structure.unflatten(arrays)[0]
        return tuple(each for k, each in enumerate(args) if k not in self.static_positions)


class Definition:
    _static_option = "static_argnums"

    def __init__(
        self,
        fun: Function,
        kind: int,
        static: Positions | None,
        name: str | None = None,
        dynamic_axes: DynamicAxes | None = None,
    ) -> None:
        require_callable(fun, "this transform")
        named_like(fun, self)
        self._fun = fun
        self._kind = kind
        self._static = to_positions(static, self._static_option)
        self._name = getattr(fun, "__name__", "function") if name is None else name
        self._native = _core.define(self._name, kind, axis_triples(dynamic_axes))
        # A number for each structure and set of static values, which identifies them in C++.
        self._keys: dict[Hashable, int] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._kind != NAMED and not _core.is_tracing():
            return self._fun(*args, **kwargs)
        if kwargs or self._kind == CUSTOM or self._static:
            args, kwargs = self._by_position(args, kwargs)
        call = Call(args, kwargs, resolve_positions(self._static, len(args), self._static_option))
        key = (call.structure, *map(self._static_key, call.statics))
        is_new = key not in self._keys
        number = self._keys.setdefault(key, next(_numbers))
        try:
            arrays, structure = self._native.call(
                b"%d" % number, call.arrays, call.leaf_counts, self._rules(call)
            )
        finally:
            # Only a named function keeps its keys. The others keep one while its call is traced.
            if is_new and self._kind != NAMED:
                self._keys.pop(key, None)
        return structure.unflatten(arrays)

    def _by_position(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        try:
            signature = inspect.signature(self._fun)
        except (TypeError, ValueError):
            return args, kwargs
        bound = signature.bind(*args, **kwargs)
        if self._kind == CUSTOM or self._static:
            bound.apply_defaults()
        return bound.args, bound.kwargs

    def _static_key(self, value: Any) -> Hashable:
        try:
            return exact(value)
        except errors.TypeError:
            if self._kind == NAMED:
                raise
            return id(value)

    def _rules(self, call: Call) -> Rules:
        return {"body": lambda arrays: flatten_arrays(call.apply(self._fun, arrays))}


class _Named(Definition):
    result_like: Tree = None

    def _rules(self, call: Call) -> Rules:
        if self.result_like is None:
            return super()._rules(call)
        results = Results(f"result_like and the result of {self._name!r}")

        def declare(arrays: list[Array]) -> tuple[list[Array], Structure]:
            like = self.result_like
            examples, results.structure = flatten_like(
                call.apply(like, arrays) if callable(like) else like
            )
            return examples, results.structure

        def body(arrays: list[Array]) -> tuple[list[Array], Structure]:
            return results.record(call.apply(self._fun, arrays)), results.structure

        return {"result_like": declare, "body": body}


def function(
    fun: Function | None = None,
    /,
    *,
    name: str | None = None,
    result_like: Tree = None,
    static_argnums: Positions | None = None,
    dynamic_axes: DynamicAxes | None = None,
) -> Function:
    """`fun` as a named function. Without `fun`, a decorator that has these options.

    However often a program calls it, it is differentiated and compiled once for each combination
    of types, shapes and captured constants. Each call traces it, to see what it captures then.

    Args:
        result_like: Declares the result, so that the function can call itself: a tree of arrays,
            numbers or `ShapeDtypeStruct`s, or a function from the arguments to one.
        static_argnums, dynamic_axes: As in `jit`.
    """
    if fun is None:
        return functools.partial(
            function,
            name=name,
            result_like=result_like,
            static_argnums=static_argnums,
            dynamic_axes=dynamic_axes,
        )
    named = _Named(fun, NAMED, static_argnums, name, dynamic_axes)
    named.result_like = result_like
    return named


def checkpoint(fun: Function | None = None, /, *, static_argnums: Positions = ()) -> Function:
    """`fun`, except that reverse mode saves only its arguments and runs it again.

    Its effects still happen once.
    """
    if fun is None:
        return functools.partial(checkpoint, static_argnums=static_argnums)
    return Definition(fun, CHECKPOINT, static_argnums)
