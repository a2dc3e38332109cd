"""Runs a jaxpr on our arrays, which under `jit` traces it into our IR.

Each primitive has a rule that is written with the public array functions. One without a rule is
replaced by the JAX function that XLA would get in its place.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import jax
import numpy as np
from jax.extend.core import DropVar, Literal

import adjoin as aj
from adjoin import Array, _core
from adjoin.jax import _private
from adjoin.jax._idioms import equations_of
from adjoin.jax._refusals import Lack, naming_version, unsupported
from adjoin.jax._values import Aval, constant, our_type, zeros_for

Jaxpr: TypeAlias = Any
#: Takes an `Equation`, its operands and its parameters, and gives an array or several.
Rule: TypeAlias = Callable[..., Any]

RULES: dict[str, Rule] = {}
#: Stands for the name of any primitive that has no rule of its own.
ANY_OTHER = "*"

#: These say how or where to compute, and never what. Any other parameter that a rule does not name
#: is new in JAX, and might change the meaning.
_HINTS = frozenset({
    "accuracy", "algorithm", "implementation", "indices_are_sorted", "out_sharding", "precision",
    "preserve_subnormals", "reduction_order", "sharding", "unique_indices", "unroll", "use_exp2",
    "use_magma", "weak_type",
})  # fmt: skip


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def direct(**functions: Callable[..., Any]) -> None:
    """Rules for primitives without parameters, each of which is a function of ours."""

    def as_rule(function: Callable[..., Any]) -> Rule:
        return lambda _, *operands: function(*operands)

    RULES.update({name: as_rule(function) for name, function in functions.items()})


@functools.cache
def _parameters_of(function: Rule) -> frozenset[str] | None:
    """None if it takes any."""
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        return None
    return frozenset(each.name for each in parameters if each.kind == each.KEYWORD_ONLY)


def jaxpr_of(function: Callable[..., Any], avals: Sequence[Aval]) -> Jaxpr:
    """Of a JAX function whose results are all its leaves."""
    return _private.plain(jax.make_jaxpr(function)(*avals))


@dataclass
class Translation:
    """What lasts through the translation of one program."""

    #: Whether the result may be differentiated, batched or exported by us.
    is_open: bool
    lacking: dict[str, str] = field(default_factory=dict)
    #: The file, line and function of the innermost equation that has them.
    frame: tuple[str | None, int, str] = (None, 0, "")
    is_in_reverse: bool = False

    #: Those of the forward rule that is being translated.
    tangents: Sequence[Array] = ()
    #: Constant matrices by their ids, each with its transpose.
    transposes: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    def by_columns(self, x: Array) -> Array:
        """Stores a tall constant matrix, such as a regression's data, so that lanes run down it."""
        if (
            x.ndim != 2
            or _core.is_traced(x)
            or x.dtype not in (aj.float32, aj.float64)
            or x.shape[0] < 8 * x.shape[1]
            or x.shape[1] > 64
        ):
            return x
        if id(x) not in self.transposes:
            self.transposes[id(x)] = x, aj.asarray(np.asarray(x).T.copy())
        return self.transposes[id(x)][1].T

    def run(self, jaxpr: Jaxpr, arguments: Sequence[Array]) -> list[Array]:
        values: dict[Any, Array] = dict(zip(jaxpr.invars, arguments, strict=True))
        known = dict(zip(jaxpr.constvars, jaxpr.consts, strict=True))

        def read(atom: Any) -> Array:
            if isinstance(atom, Literal):
                return self._constant(atom.val, atom.aval)
            if atom not in values:
                values[atom] = self._constant(known[atom], atom.aval)
            return values[atom]

        for equation in equations_of(jaxpr):
            results = self._apply(equation, [read(atom) for atom in equation.invars])
            values.update(zip(equation.outvars, results, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def _constant(self, value: Any, aval: Aval) -> Array:
        try:
            return constant(value, aval)
        except Lack as lack:
            return self._stand_ins(lack, [aval])[0]

    def _stand_ins(self, lack: Lack, avals: Sequence[Aval]) -> list[Array]:
        """Lets the translation go on, so that one error can list all that is lacking."""
        self.lacking.setdefault(str(lack), _core.user_line())

        def stand_in(aval: Aval) -> Array:
            try:
                return zeros_for(aval)
            except Lack:
                return aj.zeros(())

        return list(map(stand_in, avals))

    def _apply(self, source: Any, operands: list[Array]) -> list[Array]:
        equation = Equation(self, source)
        outer, was_in_reverse = self.frame, self.is_in_reverse
        own = _private.user_frame(source) or (None if outer[0] else _private.library_frame(source))
        self.frame = own or outer
        self.is_in_reverse |= _private.is_transposed(source)
        _core.assume_line(*self.frame, self.is_in_reverse)
        try:
            with source.ctx.manager:
                return equation.apply(operands)
        except Lack as lack:
            return self._stand_ins(lack, equation.outputs)
        finally:
            self.frame, self.is_in_reverse = outer, was_in_reverse
            _core.assume_line(*outer, was_in_reverse)


@dataclass
class Equation:
    """What a rule knows besides its operands and parameters."""

    translation: Translation
    source: Any

    @property
    def name(self) -> str:
        return str(self.source.primitive.name)

    @property
    def inputs(self) -> list[Aval]:
        return [atom.aval for atom in self.source.invars]

    @property
    def outputs(self) -> list[Aval]:
        return [variable.aval for variable in self.source.outvars]

    @property
    def shape(self) -> tuple[int, ...]:
        return our_type(self.source.outvars[0].aval)[1]

    @property
    def dtype(self) -> aj.DType:
        return our_type(self.source.outvars[0].aval)[0]

    def run(self, jaxpr: Jaxpr, *arguments: Array) -> list[Array]:
        return self.translation.run(jaxpr, arguments)

    def expand(self, function: Callable[..., Any], *operands: Array) -> list[Array]:
        """Translates a JAX function of the operands."""
        return self.run(jaxpr_of(function, self.inputs), *operands)

    def apply(self, operands: list[Array]) -> list[Array]:
        for aval in self.inputs:
            our_type(aval)
        types = list(map(our_type, self.outputs))
        function, given = RULES.get(self.name) or RULES[ANY_OTHER], self.source.params
        named = _parameters_of(function)
        if named is not None:
            if new := {k for k in given.keys() - named - _HINTS if given[k] is not None}:
                raise Lack(f"{self.name} with the parameter {', '.join(sorted(new))}")
            given = {name: given[name] for name in given.keys() & named}
        results = function(self, *operands, **given)
        results = [results] if isinstance(results, Array) else results
        return [
            zeros_for(variable.aval) if isinstance(variable, DropVar) else self._fitted(result, *to)
            for variable, result, to in zip(self.source.outvars, results, types, strict=True)
        ]

    def _fitted(self, result: Array, dtype: aj.DType, shape: tuple[int, ...]) -> Array:
        if result.shape != shape:
            raise aj.InternalError(f"{self.name} gave the shape {result.shape} for {shape}")
        return result if result.dtype == dtype and not result.weak_type else result.astype(dtype)

    def decompose(self, operands: Sequence[Array]) -> list[Array]:
        primitive = self.source.primitive
        function = _private.decomposition(primitive)
        if function is not None:
            jaxpr = jaxpr_of(functools.partial(function, **self.source.params), self.inputs)
            # Some only bind their primitive again.
            if [equation.primitive for equation in jaxpr.eqns] != [primitive] or jaxpr.eqns[
                0
            ].params != self.source.params:
                return self.run(jaxpr, *operands)
        raise Lack(f"the primitive {self.name}")


def translate(jaxpr: Jaxpr, arguments: Sequence[Array], *, is_open: bool) -> list[Array]:
    translation = Translation(is_open)
    with naming_version():
        results = translation.run(_private.plain(jaxpr), arguments)
        if translation.lacking:
            raise unsupported(translation.lacking)
    return results
