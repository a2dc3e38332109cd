"""Keeps JAX's derivative rules for our transforms.

JAX traces the derivative of the one equation, whatever its rule is, and that is translated in turn.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.interpreters import ad

import adjoin as aj
from adjoin import Array, _core
from adjoin._transforms.arguments import replaced
from adjoin._transforms.nesting import nesting
from adjoin.jax._private import decomposition
from adjoin.jax._translate import ANY_OTHER, Equation, Jaxpr, Rule, jaxpr_of, rule
from adjoin.jax._values import our_type, zeros_for

_Body = Callable[[Sequence[Array]], list[Array]]


def _is_inexact(aval: Any) -> bool:
    return bool(jax.dtypes.issubdtype(aval.dtype, jax.numpy.inexact))


class _Rule:
    """An equation as a function from the operands that may vary to its inexact results."""

    def __init__(self, equation: Equation, operands: Sequence[Array], body: _Body) -> None:
        self.equation, self.operands = equation, operands
        self.varied = [k for k, x in enumerate(operands) if _core.carries_derivative(x)]
        self.inexact = [k for k, aval in enumerate(equation.outputs) if _is_inexact(aval)]
        self.function = lambda *values: body(self.all_operands(values))

    def all_operands(self, values: Sequence[Array]) -> Sequence[Array]:
        return replaced(self.operands, self.varied, values)

    def in_jax(self, operands: Sequence[Any]) -> Callable[..., Any]:
        """It gives the inexact results, and then all."""
        source = self.equation.source

        def function(*values: Any) -> Any:
            params = source.primitive.get_bind_params(source.params)
            results = source.primitive.bind(*replaced(operands, self.varied, values), **params)
            results = results if source.primitive.multiple_results else [results]
            return [results[k] for k in self.inexact], list(results)

        return function

    def call(self, custom: Callable[..., Any]) -> list[Array]:
        return list(custom(*(self.operands[k] for k in self.varied)))

    def refusing(self) -> list[Array]:
        """No transform around it needs the rule. One that comes later fails, and is not wrong."""

        def refuse(*_: Any) -> Any:
            aj.io_callback(list, [])
            zeros = list(map(zeros_for, self.equation.outputs))
            return zeros, zeros

        custom = aj.custom_jvp(self.function)
        custom.defjvp(refuse)
        return self.call(custom)

    def forward(self) -> list[Array]:
        count, inputs = len(self.operands), self.equation.inputs

        def in_jax(*both: Any) -> Any:
            primals = [both[k] for k in self.varied]
            _, tangents, results = jax.jvp(
                self.in_jax(both[:count]), primals, list(both[count:]), has_aux=True
            )
            return results, tangents

        def jvp(primals: Sequence[Array], tangents: Sequence[Array]) -> Any:
            jaxpr = jaxpr_of(in_jax, [*inputs, *(inputs[k] for k in self.varied)])
            translation = self.equation.translation
            outer, translation.tangents = translation.tangents, tangents
            try:
                both = self.equation.run(jaxpr, *self.all_operands(primals), *tangents)
            finally:
                translation.tangents = outer
            results = both[: len(self.equation.outputs)]
            zeros = list(map(aj.zeros_like, results))
            return results, list(replaced(zeros, self.inexact, both[len(results) :]))

        custom = aj.custom_jvp(self.function)
        custom.defjvp(jvp)
        return self.call(custom)

    def reverse(self) -> list[Array]:
        count = len(self.equation.outputs)

        @functools.cache
        def halves() -> tuple[Jaxpr, Jaxpr]:
            structures = []

            def first(*operands: Any) -> Any:
                primals = [operands[k] for k in self.varied]
                _, pullback, results = jax.vjp(self.in_jax(operands), *primals, has_aux=True)
                saved, structure = jax.tree.flatten(pullback)
                structures.append(structure)
                return results, saved

            def second(*both: Any) -> Any:
                saved = structures[0].num_leaves
                return structures[0].unflatten(both[:saved])(list(both[saved:]))

            forward = jaxpr_of(first, self.equation.inputs)
            cotangents = [forward.out_avals[k] for k in self.inexact]
            return forward, jaxpr_of(second, [*forward.out_avals[count:], *cotangents])

        def forward(*primals: Array) -> Any:
            both = self.equation.run(halves()[0], *self.all_operands(primals))
            return both[:count], both[count:]

        def backward(saved: Sequence[Array], cotangents: Sequence[Array]) -> Any:
            return self.equation.run(halves()[1], *saved, *(cotangents[k] for k in self.inexact))

        custom = aj.custom_vjp(self.function)
        custom.defvjp(forward, backward)
        return self.call(custom)


def _with_rule(
    equation: Equation, operands: Sequence[Array], body: _Body, *, is_reverse: bool
) -> list[Array]:
    if not equation.translation.is_open:
        return body(operands)
    kept = _Rule(equation, operands, body)
    if not kept.varied or not kept.inexact:
        return body(aj.stop_gradient(operands))
    order, depth = nesting()
    if depth >= max(order, 1) and equation.name == "custom_jvp_call":
        # On a rule's tangents it is only transposed, which in JAX goes by its body.
        tangents = equation.translation.tangents
        if any(_core.depends_on(operands[k], list(tangents)) for k in kept.varied):
            return body(operands)
    # One order is traced even if no derivative is being taken, since one of a compiled function
    # uses the trace that was compiled. One more is for what a rule applies to tangents.
    if depth >= max(order, 1) + (equation.name != "custom_vjp_call"):
        return kept.refusing()
    with_rule = kept.reverse if is_reverse else kept.forward
    if depth < order:
        return with_rule()
    # A rule that fails must not fail a program that never uses it.
    lacking = equation.translation.lacking
    before = dict(lacking)
    with contextlib.suppress(Exception):
        results = with_rule()
        if lacking == before:
            return results
    equation.translation.lacking = before
    return kept.refusing()


def with_jax_derivative(function: Rule) -> Rule:
    """For a primitive whose derivative in JAX is not that of its translation, as at ties."""

    @functools.wraps(function)
    def kept(equation: Equation, *operands: Array, **params: Any) -> list[Array]:
        def body(arrays: Sequence[Array]) -> list[Array]:
            results = function(equation, *arrays, **params)
            results = [results] if isinstance(results, Array) else results
            pairs = zip(results, equation.outputs, strict=True)
            return [result.astype(our_type(aval)[0]) for result, aval in pairs]

        return _with_rule(equation, operands, body, is_reverse=False)

    return kept


@rule("custom_jvp_call", "custom_vjp_call")
def _custom(equation: Equation, *operands: Array, call_jaxpr: Jaxpr, **_: Any) -> list[Array]:
    is_reverse = equation.name == "custom_vjp_call"
    return _with_rule(
        equation, operands, lambda xs: equation.run(call_jaxpr, *xs), is_reverse=is_reverse
    )


@rule("custom_linear_solve", "linear_call")
def _linear(equation: Equation, *operands: Array, **_: Any) -> list[Array]:
    return _with_rule(equation, operands, equation.decompose, is_reverse=True)


@rule(ANY_OTHER)
def _other(equation: Equation, *operands: Array, **_: Any) -> list[Array]:
    """Another library's primitive may have any derivative, whatever it is computed from."""
    primitive = equation.source.primitive
    function = decomposition(primitive)
    module = getattr(function, "__module__", None) or ""
    if function is None or module.startswith("jax.") or primitive not in ad.primitive_jvps:
        return equation.decompose(operands)
    return _with_rule(equation, operands, equation.decompose, is_reverse=True)
