"""Calls, branches and loops."""

import functools
from collections.abc import Sequence
from typing import Any

from jax.extend.core import Literal

import adjoin as aj
from adjoin import Array
from adjoin.jax._refusals import Lack
from adjoin.jax._rules.callbacks import as_check
from adjoin.jax._rules.layout import with_axes_at
from adjoin.jax._translate import Equation, Jaxpr, rule
from adjoin.jax._values import zeros_for


@rule("jit", "closed_call", "composite", "eval_jaxpr", "xla_metadata_call")
def _call(equation: Equation, *operands: Array, **params: Any) -> list[Array]:
    return equation.run(params.get("jaxpr") or params["call_jaxpr"], *operands)


@rule("remat2")
def _remat(
    equation: Equation, *operands: Array, jaxpr: Jaxpr, differentiated: bool, **_: Any
) -> Any:
    body = functools.partial(equation.run, jaxpr)
    is_kept = equation.translation.is_open and not differentiated
    return (aj.checkpoint(body) if is_kept else body)(*operands)


def _for_the_cpu(platforms: Sequence[Sequence[str] | None]) -> int:
    for k, names in enumerate(platforms):
        if names is None or "cpu" in names:
            return k
    raise Lack("platform_dependent without a branch for the CPU")


@rule("platform_index")
def _platform_index(_: Equation, *, platforms: Any) -> Array:
    return aj.asarray(_for_the_cpu(platforms))


@rule("cond")
def _cond(
    equation: Equation,
    index: Array,
    *operands: Array,
    branches: Sequence[Jaxpr],
    branches_platforms: Any = None,
) -> Any:
    if branches_platforms is not None:
        return equation.run(branches[_for_the_cpu(branches_platforms)], *operands)
    if equation.translation.is_open and as_check(equation, index, operands):
        return equation.run(branches[0], *operands)
    sides = [functools.partial(equation.run, branch, *operands) for branch in branches]
    if len(sides) == 2:
        return aj.cond(index != 0, sides[1], sides[0])
    # Any index out of range takes the last branch.
    return aj.switch(aj.where(index < 0, len(sides), index), sides)


@rule("while")
def _while(
    equation: Equation,
    *operands: Array,
    cond_jaxpr: Jaxpr,
    body_jaxpr: Jaxpr,
    cond_nconsts: int,
    body_nconsts: int,
) -> Any:
    count = cond_nconsts + body_nconsts

    def goes_on(state: list[Array]) -> Array:
        return equation.run(cond_jaxpr, *operands[:cond_nconsts], *state)[0]

    def step(state: list[Array]) -> list[Array]:
        return equation.run(body_jaxpr, *operands[cond_nconsts:count], *state)

    def step_of_a_batch(state: list[Array]) -> list[Array]:
        """Under JAX's `vmap`, the instances that have ended keep their state."""
        mask = goes_on(state)
        return [
            aj.where(with_axes_at(mask, range(mask.ndim), old.ndim), new, old)
            for old, new in zip(state, step(state), strict=True)
        ]

    if cond_jaxpr.out_avals[0].shape:
        return aj.while_loop(
            lambda state: aj.any(goes_on(state)), step_of_a_batch, list(operands[count:])
        )
    return aj.while_loop(goes_on, step, list(operands[count:]))


def _counters(jaxpr: Jaxpr, first: int, count: int) -> dict[int, int]:
    """The scalar integers in a loop's state that only go up or down by a constant, and by which."""
    makers = {equation.outvars[0]: equation for equation in jaxpr.eqns if equation.outvars}
    steps = {}
    for k, after in enumerate(jaxpr.outvars[:count]):
        maker = None if isinstance(after, Literal) else makers.get(after)
        if maker is None or maker.primitive.name not in ("add", "sub") or after.aval.shape:
            continue
        before, step = maker.invars
        if (
            before is jaxpr.invars[first + k]
            and isinstance(step, Literal)
            and after.aval.dtype.kind == "i"
        ):
            steps[k] = int(step.val) * (1 if maker.primitive.name == "add" else -1)
    return steps


@rule("scan")
def _scan(
    equation: Equation,
    *operands: Array,
    jaxpr: Jaxpr,
    length: int,
    reverse: bool,
    ft_in: Any,
    ft_out: Any,
) -> list[Array]:
    fixed, initial, xs = map(list, ft_in.update(operands).unpack())
    if length == 0:
        return [*initial, *map(zeros_for, equation.outputs[len(initial) :])]
    # JAX's `fori_loop` counts in its state, where the compiler would not know the index's range.
    counters = _counters(jaxpr, len(fixed), len(initial))

    def counted(state: list[Array], done: Any) -> list[Array]:
        return [
            (initial[k].astype(aj.int64) + done * counters[k]).astype(x.dtype)
            if k in counters
            else x
            for k, x in enumerate(state)
        ]

    def step(
        state: list[Array], inputs: tuple[Array, list[Array]]
    ) -> tuple[list[Array], list[Array]]:
        done = length - 1 - inputs[0] if reverse else inputs[0]
        results = equation.run(jaxpr, *fixed, *counted(state, done), *inputs[1])
        return results[: len(state)], results[len(state) :]

    final, ys = aj.scan(step, initial, (aj.arange(length), xs), reverse=reverse)
    return [*counted(final, length), *ys]
