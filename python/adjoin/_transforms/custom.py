"""Functions with a derivative of their own."""

from collections.abc import Callable, Sequence
from typing import Any

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import Function, Positions, Tree
from adjoin._core import Array, Structure, library
from adjoin._transforms.definitions import CUSTOM, Call, Definition, Rules
from adjoin._transforms.nesting import as_rule_of, is_beyond_reach
from adjoin._trees.structure import Results, as_pair, flatten_arrays, subtrees

__all__ = ["custom_jvp", "custom_vjp"]


class _Custom(Definition):
    _static_option = "nondiff_argnums"

    def __init__(self, fun: Function, nondiff_argnums: Positions = ()) -> None:
        super().__init__(fun, CUSTOM, nondiff_argnums)

    def _rules(self, call: Call) -> Rules:
        if call.structure.unflatten(call.arrays)[1]:
            message = f"{self._name!r} has keyword-only parameters, which its rule cannot be given"
            raise located(errors.TypeError, message)
        results = Results(f"the results of {self._name!r} and of its rule")

        def body(arrays: list[Array]) -> tuple[list[Array], Structure]:
            return results.record(call.apply(self._fun, arrays)), results.structure

        def refuse(primals: list[Array], _: list[Array]) -> tuple[list[Array], list[Array]]:
            # Differentiating by a rule with an effect is an error, so this is never called.
            _core.callback(list, [], [], False)
            values = body(primals)[0]
            return values, [library.full_like(value, 0, None) for value in values]

        if is_beyond_reach(self):
            return {"body": body, "jvp": refuse}
        rules = self._derivative(call, results)
        return {"body": body} | {name: as_rule_of(self, rule) for name, rule in rules.items()}

    def _derivative(self, call: Call, results: Results) -> Rules:
        method = type(self).__name__.replace("custom_", "def")
        message = f"{self._name!r} has no derivative rule yet; give it one with its {method}"
        raise located(errors.TraceError, message)


class custom_jvp(_Custom):
    """`fun`, with a derivative that `defjvp` gives. A linear rule serves reverse mode too.

    The arguments at `nondiff_argnums` are passed on as they are, and come first in the rule.
    """

    _rule: Function | None = None

    def defjvp(self, jvp: Function) -> Function:
        """`jvp(*nondiff, primals, tangents)` gives `(result, tangent)`. Works as a decorator."""
        require_callable(jvp, "defjvp")
        self._rule = jvp
        return jvp

    def defjvps(self, *jvps: Function | None) -> None:
        """A rule `jvp(tangent, result, *primals)` for each argument, or None for a zero."""
        if self._static:
            raise located(errors.TypeError, "defjvps cannot have nondiff_argnums; use defjvp")

        def rule(primals: tuple[Tree, ...], tangents: tuple[Tree, ...]) -> tuple[Tree, Tree]:
            result = self(*primals)
            arrays, structure = flatten_arrays(result)
            total = [library.full_like(array, 0, None) for array in arrays]
            for jvp, tangent in zip(jvps, tangents, strict=True):
                if jvp is not None:
                    terms = subtrees(structure, jvp(tangent, result, *primals), "the tangents")
                    total = list(map(library.add, total, terms))
            return result, structure.unflatten(total)

        self.defjvp(rule)

    def _derivative(self, call: Call, results: Results) -> Rules:
        rule = self._rule
        if rule is None:
            return super()._derivative(call, results)

        def jvp(primals: list[Array], tangents: list[Array]) -> tuple[list[Array], list[Array]]:
            both = rule(*call.statics, call.dynamic(primals), call.dynamic(tangents))
            result, tangent = as_pair(both, "the rule of custom_jvp", "(result, tangent)")
            return results.record(result), results.record(tangent)

        return {"jvp": jvp}


class custom_vjp(_Custom):
    """`fun`, with a derivative that `defvjp` gives. A linear rule serves forward mode too.

    The arguments at `nondiff_argnums` are passed on as they are, and come first in `bwd`.
    """

    _halves: tuple[Function, Function] | None = None

    def defvjp(self, fwd: Function, bwd: Callable[..., Sequence[Tree]]) -> None:
        """`fwd(*args)` gives `(result, residuals)`, and `bwd(*nondiff, residuals, cotangent)` a
        tuple with the cotangent of each other argument, in which None stands for zeros.
        """
        require_callable(fwd, "defvjp")
        require_callable(bwd, "defvjp")
        self._halves = (fwd, bwd)

    def _derivative(self, call: Call, results: Results) -> Rules:
        if self._halves is None:
            return super()._derivative(call, results)
        fwd, bwd = self._halves
        saved = Results()

        def forward(arrays: list[Array]) -> tuple[list[Array], list[Array]]:
            both = call.apply(fwd, arrays)
            result, residuals = as_pair(both, "the fwd of custom_vjp", "(result, residuals)")
            return results.record(result), saved.record(residuals)

        def backward(residuals: list[Array], cotangent: list[Array]) -> list[Array]:
            given = bwd(*call.statics, saved.fill(residuals), results.fill(cotangent))
            return _with_zeros(given, call.dynamic(call.arrays))

        return {"forward": forward, "backward": backward}


def _with_zeros(cotangents: Any, arguments: tuple[Tree, ...]) -> list[Array]:
    what = "the tuple that the bwd of custom_vjp returns and the arguments"
    given = tuple(cotangents) if isinstance(cotangents, list) else cotangents
    if not isinstance(given, tuple):
        message = "the bwd of custom_vjp must return a tuple with a cotangent for each argument"
        raise located(errors.TypeError, message)
    leaves, prefix = _core.flatten(given, lambda node: node is None)
    arrays: list[Any] = []
    for leaf, part in zip(leaves, subtrees(prefix, arguments, what), strict=True):
        zeros = (library.full_like(array, 0, None) for array in _core.flatten(part)[0])
        arrays += zeros if leaf is None else [leaf]
    return _core.leaf_arrays(arrays)
