"""Gradients, Jacobians and Hessians, in forward and reverse mode."""

from collections.abc import Sequence
from typing import Any

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import Function, Positions, Tree
from adjoin._core import Array, library
from adjoin._transforms.arguments import named_like, replaced, resolve_positions, to_positions
from adjoin._transforms.nesting import differentiating
from adjoin._trees.structure import Results, arrays_like, as_pair, flatten_arrays

__all__ = [
    "grad", "hessian", "jacfwd", "jacrev", "jvp", "linearize", "stop_gradient", "value_and_grad",
    "vjp",
]  # fmt: skip


class _Call:
    """A call as a function of the arrays in `inputs`, a tuple of trees."""

    def __init__(
        self, function: Function, inputs: Sequence[Tree], has_aux: bool, holomorphic: bool = False
    ) -> None:
        self._function = function
        self._has_aux = has_aux
        self._holomorphic = holomorphic
        self.arrays, self.inputs = flatten_arrays(tuple(inputs))
        self.value = Results()
        self._aux: Tree = None

    def trace(self, arrays: list[Array]) -> tuple[list[Array], int, bool]:
        """The value's arrays and then the auxiliary ones, how many the value has, and the flag."""
        with differentiating():
            value = self._function(*self.inputs.unflatten(arrays))
        if self._has_aux:
            value, self._aux = as_pair(value, "with has_aux, the function", "(value, aux)")
        differentiated = self.value.record(value)
        auxiliary = [leaf for leaf in _core.flatten(self._aux)[0] if isinstance(leaf, Array)]
        return differentiated + auxiliary, len(differentiated), self._holomorphic

    def trace_all(self, arrays: list[Array]) -> list[Array]:
        return self.trace(arrays)[0]

    def value_of(self, results: list[Array]) -> Tree:
        return self.value.fill(results[: self.value.structure.num_leaves])

    def aux_of(self, results: list[Array]) -> tuple[Tree, ...]:
        """Empty without `has_aux`. Leaves that are not arrays are handed back as they are."""
        if not self._has_aux:
            return ()
        arrays = iter(results[self.value.structure.num_leaves :])
        leaves, structure = _core.flatten(self._aux)
        return (structure.unflatten(next(arrays) if isinstance(x, Array) else x for x in leaves),)


class _Chosen:
    """A function, and the arguments that it is differentiated with respect to."""

    def __init__(
        self, fun: Function, argnums: Positions, has_aux: bool, holomorphic: bool, transform: str
    ) -> None:
        require_callable(fun, transform)
        self._fun = fun
        self._argnums = to_positions(argnums, "argnums")
        self._is_single = hasattr(argnums, "__index__")
        self._has_aux = has_aux
        self._holomorphic = holomorphic

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> _Call:
        positions = resolve_positions(self._argnums, len(args), "argnums")

        def of_chosen(*chosen: Tree) -> Any:
            return self._fun(*replaced(args, positions, chosen), **kwargs)

        return _Call(
            of_chosen, [args[position] for position in positions], self._has_aux, self._holomorphic
        )

    def like_inputs(self, call: _Call, arrays: Sequence[Array]) -> Tree:
        trees = call.inputs.unflatten(arrays)
        return trees[0] if self._is_single else trees


def value_and_grad(
    fun: Function, argnums: Positions = 0, has_aux: bool = False, holomorphic: bool = False
) -> Function:
    """The function that gives `(value, gradient)`, or with `has_aux` `((value, aux), gradient)`."""
    chosen = _Chosen(fun, argnums, has_aux, holomorphic, "grad")

    def both(*args: Any, **kwargs: Any) -> tuple[Tree, Tree]:
        call = chosen.bind(args, kwargs)
        results, gradients = _core.gradient(call.trace, call.arrays)
        value = call.value_of(results)
        return (value, *call.aux_of(results)) if has_aux else value, chosen.like_inputs(
            call, gradients
        )

    return named_like(fun, both)


def grad(
    fun: Function, argnums: Positions = 0, has_aux: bool = False, holomorphic: bool = False
) -> Function:
    """The function that gives the gradient of `fun`'s scalar result, in the argument's form.

    A sequence of `argnums` gives a tuple of gradients. With `has_aux`, `fun` returns
    `(value, aux)`, and the result is `(gradient, aux)`.

    The gradient in z = x + iy is df/dx - i df/dy, as in JAX, so its conjugate points uphill. A
    complex result needs `holomorphic`, the promise that `fun` is complex differentiable.
    """
    both = value_and_grad(fun, argnums, has_aux, holomorphic)

    def gradient(*args: Any, **kwargs: Any) -> Tree:
        value, derivative = both(*args, **kwargs)
        return (derivative, value[1]) if has_aux else derivative

    return named_like(fun, gradient)


def _jacobian(
    fun: Function, argnums: Positions, has_aux: bool, holomorphic: bool, reverse: bool
) -> Function:
    chosen = _Chosen(fun, argnums, has_aux, holomorphic, "jacrev" if reverse else "jacfwd")

    def jacobian(*args: Any, **kwargs: Any) -> Tree:
        call = chosen.bind(args, kwargs)
        results, blocks = _core.jacobian(reverse, call.trace, call.arrays)
        width = len(call.arrays)
        rows = [
            chosen.like_inputs(call, blocks[row * width : (row + 1) * width])
            for row in range(call.value.structure.num_leaves)
        ]
        return (call.value.fill(rows), *call.aux_of(results)) if has_aux else call.value.fill(rows)

    return named_like(fun, jacobian)


def jacfwd(
    fun: Function, argnums: Positions = 0, has_aux: bool = False, holomorphic: bool = False
) -> Function:
    """The function that gives the Jacobian, column by column.

    It has the result's tree with the argument's tree at each leaf. Each block has the axes of a
    result and then those of an argument.
    """
    return _jacobian(fun, argnums, has_aux, holomorphic, reverse=False)


def jacrev(
    fun: Function, argnums: Positions = 0, has_aux: bool = False, holomorphic: bool = False
) -> Function:
    """The same as `jacfwd`, row by row."""
    return _jacobian(fun, argnums, has_aux, holomorphic, reverse=True)


def hessian(
    fun: Function, argnums: Positions = 0, has_aux: bool = False, holomorphic: bool = False
) -> Function:
    """`jacfwd` of `jacrev`."""
    return jacfwd(jacrev(fun, argnums, has_aux, holomorphic), argnums, has_aux, holomorphic)


def jvp(
    fun: Function, primals: Sequence[Tree], tangents: Sequence[Tree], has_aux: bool = False
) -> tuple[Any, ...]:
    """`(fun(*primals), its derivative along tangents)`, and then with `has_aux` the aux."""
    require_callable(fun, "jvp")
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        message = "jvp takes a tuple of primals and one of tangents, as in jvp(f, (x,), (dx,))"
        raise located(errors.TypeError, message)
    call = _Call(fun, primals, has_aux)
    seeds = arrays_like(call.inputs, tuple(tangents), "the primals and tangents of jvp")
    results, derivatives = _core.jvp(call.trace_all, call.arrays, seeds)
    return call.value_of(results), call.value_of(derivatives), *call.aux_of(results)


def vjp(fun: Function, *primals: Tree, has_aux: bool = False) -> tuple[Any, ...]:
    """`(fun(*primals), pullback)`, and then with `has_aux` the aux.

    `pullback(cotangent)` gives a tuple with each argument's cotangent, any number of times.
    """
    require_callable(fun, "vjp")
    call = _Call(fun, primals, has_aux)
    results, apply = _core.vjp(call.trace, call.arrays)
    inputs, outputs = call.inputs, call.value.structure

    def pullback(cotangent: Tree) -> Tree:
        seeds = arrays_like(outputs, cotangent, "the result of vjp and its cotangent")
        return inputs.unflatten(apply(seeds))

    return call.value_of(results), pullback, *call.aux_of(results)


def linearize(fun: Function, *primals: Tree, has_aux: bool = False) -> tuple[Any, ...]:
    """`(fun(*primals), linear map)`, and then with `has_aux` the aux.

    The map takes the arguments' tangents to the result's, without running `fun` again.
    """
    require_callable(fun, "linearize")
    call = _Call(fun, primals, has_aux)
    results, apply = _core.linearize(call.trace_all, call.arrays)

    def linear_map(*tangents: Tree) -> Tree:
        seeds = arrays_like(call.inputs, tangents, "the primals and tangents of linearize")
        return call.value_of(apply(seeds))

    return call.value_of(results), linear_map, *call.aux_of(results)


def stop_gradient(x: Tree) -> Tree:
    """The same tree, with a derivative of zero."""
    arrays, structure = flatten_arrays(x)
    return structure.unflatten([library.stop_gradient(array) for array in arrays])
