"""Control flow and effects that can be compiled and differentiated.

The functions that are passed in are traced, not run once for each iteration.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adjoin import _core
from adjoin._arrays.conversion import as_operand
from adjoin._base.dtypes import DType, to_dtype
from adjoin._base.errors import require_callable
from adjoin._base.typing import ArrayLike, DTypeLike, Function, ShapeLike, Size, Tree
from adjoin._core import Array, library
from adjoin._trees.nodes import node_rules
from adjoin._trees.structure import Results, arrays_like, as_pair, flatten_arrays

__all__ = [
    "ShapeDtypeStruct", "associative_scan", "cond", "find_op", "fori_loop", "io_callback",
    "pure_callback", "scan", "switch", "tabulate", "while_loop",
]  # fmt: skip


def _branch(
    name: str, selector: Array, branches: Sequence[Function], operands: tuple[Tree, ...]
) -> Tree:
    for branch in branches:
        require_callable(branch, name)
    arrays, structure = flatten_arrays(operands)
    results = Results(f"the branches of {name}")

    def trace(which: int) -> list[Array]:
        return results.record(branches[which](*structure.unflatten(arrays)))

    return results.fill(_core.branch(selector, len(branches) if name == "switch" else None, trace))


def cond(
    pred: ArrayLike, true_fun: Function, false_fun: Function, *operands: Tree, operand: Tree = ...
) -> Tree:
    """`true_fun(*operands) if pred else false_fun(*operands)`. Only the branch taken runs.

    The last operand can also be given by name.
    """
    if operand is not ...:
        operands += (operand,)
    condition = as_operand(pred)
    if condition.dtype.kind != "b":
        condition = library.not_equal(condition, 0)
    return _branch("cond", condition, (true_fun, false_fun), operands)


def switch(index: ArrayLike, branches: Sequence[Function], *operands: Tree) -> Tree:
    """`branches[index](*operands)`, with the index clamped into range."""
    return _branch("switch", as_operand(index), tuple(branches), operands)


def while_loop(
    cond_fun: Function, body_fun: Function, init_val: Tree, *, checkpoint: bool = False
) -> Tree:
    """`state = body_fun(state)` for as long as `cond_fun(state)` holds.

    It can be differentiated in both modes. With `checkpoint`, reverse mode keeps O(log n) of the n
    states, and takes O(n log n) time.
    """
    require_callable(cond_fun, "while_loop")
    require_callable(body_fun, "while_loop")
    state = Results("the initial and next states of while_loop")
    final = _core.while_loop(
        lambda arrays: cond_fun(state.fill(arrays)),
        lambda arrays: state.record(body_fun(state.fill(arrays))),
        state.record(init_val),
        bool(checkpoint),
    )
    return state.fill(final)


def fori_loop(
    lower: Size,
    upper: Size,
    body_fun: Function,
    init_val: Tree,
    *,
    unroll: int | None = None,
    checkpoint: bool = False,
) -> Tree:
    """`state = body_fun(i, state)` for each i in `range(lower, upper)`. The bounds may be traced.

    `checkpoint` is as in `while_loop`. `unroll` is ignored, since the compiler decides.
    """
    require_callable(body_fun, "fori_loop")
    state = Results("the initial and next states of fori_loop")

    def step(i: Array, arrays: list[Array]) -> list[Array]:
        return state.record(body_fun(i, state.fill(arrays)))

    return state.fill(_core.fori_loop(lower, upper, step, state.record(init_val), bool(checkpoint)))


def scan(
    f: Function,
    init: Tree,
    xs: Tree = None,
    length: Size | None = None,
    reverse: bool = False,
    unroll: int = 1,
) -> tuple[Tree, Tree]:
    """`state, y = f(state, x)` for each x along the first axis of `xs`.

    Gives the final state and the stacked ys. `length` is needed only if `xs` has no arrays.
    `unroll` is ignored, since the compiler decides.
    """
    require_callable(f, "scan")
    state = Results("the initial and next states of scan")
    outputs = Results("the outputs of two steps of scan")
    initial = state.record(init)
    inputs, input_structure = flatten_arrays(xs)

    def step(carried: list[Array], x: list[Array]) -> tuple[list[Array], list[Array]]:
        result = f(state.fill(carried), input_structure.unflatten(x))
        next_state, y = as_pair(result, "the function of scan", "(state, y)")
        return state.record(next_state), outputs.record(y)

    arrays = _core.scan(step, initial, inputs, length, bool(reverse))
    return state.fill(arrays[: len(initial)]), outputs.fill(arrays[len(initial) :])


def associative_scan(fn: Function, elems: Tree, reverse: bool = False, axis: int = 0) -> Tree:
    """The running totals along an axis: `x0`, `fn(x0, x1)`, `fn(fn(x0, x1), x2)`, and so on.

    `fn` must be associative, since stretches of a long axis run side by side. Its arguments keep
    that axis, and it must treat each position along it by itself.
    """
    require_callable(fn, "associative_scan")
    totals = Results("the elements of associative_scan and the result of its function")
    elements = totals.record(elems)

    def combine(first: list[Array], second: list[Array]) -> list[Array]:
        return totals.record(fn(totals.fill(first), totals.fill(second)))

    return totals.fill(
        _core.associative_scan(combine, elements, bool(reverse), operator.index(axis))
    )


def tabulate(n: ShapeLike, f: Function) -> Tree:
    """The array of `f(i)` for each i in `range(n)`, or for a shape that of `f(i, j, ...)`.

    If `f` gives a tree, the result is a tree of such arrays.
    """
    require_callable(f, "tabulate")
    sizes = tuple(n) if isinstance(n, Sequence) else (n,)

    def from_axis(*indices: Array) -> Tree:
        if len(indices) == len(sizes):
            return f(*indices)
        results = Results()
        rows = _core.tabulate(sizes[len(indices)], lambda i: results.record(from_axis(*indices, i)))
        return results.fill(rows)

    return from_axis()


@dataclass(frozen=True, init=False)
class ShapeDtypeStruct:
    """Stands for an array in a `result_like`."""

    shape: tuple[Size, ...]
    dtype: DType

    def __init__(self, shape: Sequence[Size], dtype: DTypeLike) -> None:
        object.__setattr__(self, "shape", tuple(shape))
        object.__setattr__(self, "dtype", to_dtype(dtype))


node_rules[ShapeDtypeStruct] = None


def flatten_like(result_like: Tree) -> tuple[list[Array], _core.Structure]:
    """Arrays of the types that a `result_like` declares."""
    leaves, structure = _core.flatten(result_like)
    examples = [
        library.full(leaf.shape, 0, leaf.dtype) if isinstance(leaf, ShapeDtypeStruct) else leaf
        for leaf in leaves
    ]
    return _core.leaf_arrays(examples), structure


def io_callback(
    callback: Function, result_like: Tree, /, *args: Tree, ordered: bool = True, **kwargs: Tree
) -> Tree:
    """Calls `callback(*args, **kwargs)`, with concrete arrays, each time the program gets here.

    It must return a tree with the types and shapes of `result_like`, whose leaves are arrays,
    numbers or `ShapeDtypeStruct`s. Calls happen once each and in program order, whatever `ordered`
    says, also under derivatives. The callback itself cannot be differentiated.
    """
    require_callable(callback, "io_callback")
    return _call_back(callback, result_like, (args, kwargs), is_pure=False)


def pure_callback(
    callback: Function,
    result_like: Tree,
    /,
    *args: Tree,
    vmap_method: str | None = None,
    **kwargs: Tree,
) -> Tree:
    """`callback(*args, **kwargs)` on NumPy arrays, for a function with no effects, such as SciPy's.

    It must return a tree with the types and shapes of `result_like`. Calls may be moved, dropped or
    repeated. To give it a derivative, call it from a `custom_jvp` or `custom_vjp` function, whose
    rule may use callbacks too. Under `vmap` it is called for each instance, whatever `vmap_method`
    says.
    """
    require_callable(callback, "pure_callback")

    def on_numpy(*own_args: Tree, **own_kwargs: Tree) -> Tree:
        # Copies, since many compiled routines refuse memory that they cannot write to.
        arrays, structure = flatten_arrays((own_args, own_kwargs))
        positional, named = structure.unflatten(map(np.array, arrays))
        return callback(*positional, **named)

    return _call_back(on_numpy, result_like, (args, kwargs), is_pure=True)


def _call_back(callback: Function, result_like: Tree, arguments: Tree, *, is_pure: bool) -> Tree:
    like, outputs = flatten_like(result_like)
    arrays, inputs = flatten_arrays(arguments)

    def call(values: list[Array]) -> list[Array]:
        args, kwargs = inputs.unflatten(values)
        result = callback(*args, **kwargs)
        return arrays_like(outputs, result, "result_like and the result of the callback")

    return outputs.unflatten(_core.callback(call, like, arrays, is_pure))


def find_op(name: str) -> Function:
    """The op that C++ code in this process has registered under that name.

    It takes arrays, and gives its one result or a tuple of them.
    """
    op = _core.find_op(name)

    def call(*arrays: ArrayLike) -> Tree:
        results = op(arrays)
        return results[0] if len(results) == 1 else tuple(results)

    return call
