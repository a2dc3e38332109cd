"""Optimisers, clipping and schedules, on plain trees. The formulas are PyTorch's.

A learning rate is a number, an array, or a schedule: any function of the step, counted from 0.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

from adjoin import _core
from adjoin._arrays.conversion import as_operand
from adjoin._arrays.elementwise import maximum
from adjoin._base import errors
from adjoin._base.typing import ArrayLike, Tree
from adjoin._core import Array, defaults
from adjoin._core import optim as _native
from adjoin._trees.structure import arrays_like, flatten_arrays

__all__ = [
    "Optimiser", "State", "adam", "adamw", "clip_by_global_norm", "clip_by_value", "cosine_decay",
    "global_norm", "linear_decay", "sgd", "step_decay", "warmup",
]  # fmt: skip

_Schedule: TypeAlias = Callable[[ArrayLike], Array]
_Rate: TypeAlias = ArrayLike | Callable[[Array], ArrayLike]


class State(NamedTuple):
    """The number of updates so far, and for each running average a tree like the parameters."""

    step: Array
    moments: tuple[Tree, ...]


def _rate_at(rate: _Rate, step: Array) -> ArrayLike:
    return rate(step) if callable(rate) else rate


class Optimiser:
    """What `sgd`, `adam` and `adamw` give. It holds no state of its own, and only they make one."""

    def __init__(self, learning_rate: _Rate, rule: str, *settings: object) -> None:
        self._rule: _core.UpdateRule = getattr(_core.UpdateRule, rule)(*settings)
        self._learning_rate = learning_rate
        self._recipe = (rule, *settings)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self._learning_rate, *self._recipe)

    def init(self, parameters: Tree) -> State:
        """The state before the first update."""
        leaves, structure = flatten_arrays(parameters)
        step, moments = self._rule.init(leaves)
        return State(step, tuple(map(structure.unflatten, moments)))

    def update(self, parameters: Tree, gradients: Tree, state: State) -> tuple[Tree, State]:
        """The new parameters, which keep their element types, and the new state."""
        if not isinstance(state, State):
            message = "update takes (parameters, gradients, state); make the state with init"
            raise errors.located(errors.TypeError, message)
        leaves, structure = flatten_arrays(parameters)
        slopes = arrays_like(structure, gradients, "the parameters and their gradients")
        moments = [arrays_like(structure, m, "the parameters and the state") for m in state.moments]
        rate = _rate_at(self._learning_rate, state.step)
        leaves, (step, moments) = self._rule.update(leaves, slopes, (state.step, moments), rate)
        return structure.unflatten(leaves), State(step, tuple(map(structure.unflatten, moments)))


def sgd(
    learning_rate: _Rate,
    momentum: float = defaults.sgd.momentum,
    *,
    nesterov: bool = False,
    weight_decay: float = defaults.sgd.weight_decay,
) -> Optimiser:
    """Gradient descent. `weight_decay` times each parameter is added to its gradient."""
    return Optimiser(learning_rate, "sgd", (momentum, nesterov, weight_decay))


def adam(
    learning_rate: _Rate,
    *,
    beta1: float = defaults.adam.beta1,
    beta2: float = defaults.adam.beta2,
    eps: float = defaults.adam.eps,
    weight_decay: float = 0.0,
) -> Optimiser:
    """Adam. `weight_decay` times each parameter is added to its gradient."""
    return Optimiser(learning_rate, "adam", (beta1, beta2, eps, weight_decay), False)


def adamw(
    learning_rate: _Rate,
    *,
    beta1: float = defaults.adam.beta1,
    beta2: float = defaults.adam.beta2,
    eps: float = defaults.adam.eps,
    weight_decay: float = defaults.adamw.weight_decay,
) -> Optimiser:
    """Adam, where each step also shrinks the parameters by `weight_decay` times the rate."""
    return Optimiser(learning_rate, "adam", (beta1, beta2, eps, weight_decay), True)


def global_norm(gradients: Tree) -> Array:
    """The Euclidean norm of all the leaves together."""
    return _native.global_norm(flatten_arrays(gradients)[0])


def clip_by_global_norm(gradients: Tree, max_norm: ArrayLike) -> Tree:
    """The tree, scaled down if need be so that its `global_norm` is at most `max_norm`."""
    leaves, structure = flatten_arrays(gradients)
    return structure.unflatten(_native.clip_by_global_norm(leaves, max_norm))


def clip_by_value(gradients: Tree, limit: ArrayLike) -> Tree:
    """The tree, with each element kept between -limit and limit."""
    leaves, structure = flatten_arrays(gradients)
    return structure.unflatten(_native.clip_by_value(leaves, limit))


def _decayed(schedule: str, initial: float, steps: int, setting: float, step: ArrayLike) -> Array:
    rate: Array = getattr(_native, schedule)(initial, steps, setting, step)
    return rate


def _warmed_up(steps: int, then: _Rate, step: ArrayLike) -> Array:
    return _native.warmup(steps, step) * _rate_at(then, maximum(as_operand(step) - steps, 0))


def _checked(schedule: _Schedule) -> _Schedule:
    """Reports bad settings at the line that gave them."""
    schedule(0)
    return schedule


def linear_decay(initial: float, steps: int, final: float = 0.0) -> _Schedule:
    """A straight line from `initial` to `final` over `steps` steps, and then `final`."""
    return _checked(partial(_decayed, "linear_decay", initial, steps, final))


def cosine_decay(initial: float, steps: int, final: float = 0.0) -> _Schedule:
    """Half a cosine from `initial` to `final` over `steps` steps, and then `final`."""
    return _checked(partial(_decayed, "cosine_decay", initial, steps, final))


def step_decay(initial: float, steps: int, factor: float) -> _Schedule:
    """Multiplies the rate by `factor` after every `steps` steps."""
    return _checked(partial(_decayed, "step_decay", initial, steps, factor))


def warmup(steps: int, then: _Rate) -> _Schedule:
    """Rises linearly over `steps` steps to the first rate of `then`, and then follows it."""
    return _checked(partial(_warmed_up, steps, then))
