"""Initial value problems of ordinary differential equations, under SciPy's names."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from adjoin import _core
from adjoin._arrays.conversion import asarray
from adjoin._arrays.manipulation import broadcast_to, concat, ravel
from adjoin._arrays.sparse_matrix import Matrix
from adjoin._base import errors
from adjoin._base.errors import choose, located, require_callable
from adjoin._base.typing import ArrayLike, Function, Tree
from adjoin._core import Array, defaults
from adjoin._transforms.nesting import differentiating
from adjoin._trees.structure import arrays_like, flatten_arrays

__all__ = ["OdeSolution", "Solution", "solve_ivp"]

_Method: TypeAlias = Literal["RK23", "RK45", "DOP853", "Tsit5", "Radau", "Rodas5P"]
_METHODS = {"RK23": 0, "RK45": 1, "DOP853": 2, "Tsit5": 3, "Radau": 4, "Rodas5P": 5}


@dataclass(frozen=True, eq=False)
class OdeSolution:
    """The solution at any time, from the polynomials of the steps between the times `ts`."""

    ts: Array
    lengths: Array
    terms: Tree

    def __call__(self, t: ArrayLike) -> Tree:
        """`t` is a scalar, or a vector that becomes the last axis of each leaf."""
        leaves, structure = flatten_arrays(self.terms)
        return structure.unflatten(_core.dense_output_at(self.ts, self.lengths, leaves, t))


@dataclass(frozen=True, eq=False)
class Solution:
    """What `solve_ivp` returns. It is a tree, so compiled and batched functions can return it.

    Time is the last axis of each leaf of `y`. `t_events` and `y_events` have an entry for each
    event, whose first axis counts its occurrences. `status` is 0 at the end of `t_span`, 1 at a
    terminal event, and negative after a failure. `sol` is the dense output, if it was asked for.
    """

    t: Array
    y: Tree
    t_events: list[Array] | None
    y_events: list[Tree] | None
    nfev: Array
    njev: Array
    nlu: Array
    status: Array
    success: Array
    sol: OdeSolution | None = None

    @property
    def message(self) -> str | list[Any]:
        """What `status` means. For a batch it is a list."""
        return _describe(self.status.tolist())


def _describe(status: Any) -> str | list[Any]:
    if isinstance(status, list):
        return [_describe(each) for each in status]
    return _core.ivp_message(status)


def _is_list_of_scalars(given: Tree) -> bool:
    return type(given) in (list, tuple) and all(
        isinstance(item, int | float | complex) or getattr(item, "ndim", None) == 0
        for item in given
    )


class _State:
    """Converts between the user's state and its leaves. As in SciPy, `[1, 2]` is one vector."""

    def __init__(self, y0: Tree) -> None:
        start = asarray(y0) if _is_list_of_scalars(y0) else y0
        self.start, self._structure = flatten_arrays(start)
        self._is_array = self._structure == _core.flatten(0.0)[1]

    def leaves(self, tree: Tree, what: str) -> list[Array]:
        if self._is_array and type(tree) in (list, tuple):
            tree = asarray(tree)
        return arrays_like(self._structure, tree, f"y0 and {what}")

    def tree(self, leaves: Sequence[Array]) -> Tree:
        return self._structure.unflatten(leaves)

    def tolerance(self, given: Tree, name: str) -> Any:
        """A tree like the state becomes one vector, with a value for each element."""
        if self._is_array or _core.flatten(given)[1] == _core.flatten(0.0)[1]:
            return given
        pairs = zip(self.leaves(given, name), self.start, strict=True)
        return concat([ravel(broadcast_to(value, leaf.shape)) for value, leaf in pairs])


def _flat_event(event: Function, state: _State, args: tuple[Any, ...]) -> tuple[Function, int, int]:
    require_callable(event, "an event of solve_ivp")
    terminal = getattr(event, "terminal", None) or 0
    if terminal != int(terminal):
        message = f"an event's terminal is {terminal!r}; give a bool or a count"
        raise located(errors.ValueError, message)
    direction = float(getattr(event, "direction", 0))
    sign = (direction > 0) - (direction < 0)
    return lambda t, y: event(t, state.tree(y), *args), int(terminal), sign


def _dense(mass: Any) -> Any:
    return mass.toarray() if hasattr(mass, "toarray") else mass


def _solution(leaves: list[Array], state: _State, events: int | None) -> Solution:
    rest = iter(leaves)

    def take_state() -> Tree:
        return state.tree([next(rest) for _ in state.start])

    t, y = next(rest), take_state()
    t_events = None if events is None else [next(rest) for _ in range(events)]
    y_events = None if events is None else [take_state() for _ in range(events)]
    nfev, njev, nlu, status, success = (next(rest) for _ in range(5))
    ts = next(rest, None)
    sol = None if ts is None else OdeSolution(ts, next(rest), take_state())
    return Solution(t, y, t_events, y_events, nfev, njev, nlu, status, success, sol)


def solve_ivp(
    fun: Function,
    t_span: Sequence[ArrayLike] | Array,
    y0: Tree,
    method: _Method = defaults.solve_ivp.method,
    t_eval: ArrayLike | None = None,
    events: Function | Sequence[Function] | None = None,
    args: Sequence[Any] | None = None,
    rtol: Tree = defaults.solve_ivp.rtol,
    atol: Tree = defaults.solve_ivp.atol,
    *,
    dense_output: bool = False,
    first_step: ArrayLike | None = None,
    max_step: ArrayLike | None = None,
    mass: ArrayLike | Matrix | None = None,
    jump_times: ArrayLike | None = None,
    jump: Function | None = None,
    max_steps: int = defaults.solve_ivp.max_steps,
    max_events: int | None = None,
    checkpoint: bool = False,
    throw: bool = True,
) -> Solution:
    """Solves `y' = fun(t, y, *args)` from `y0` over `t_span`, which may run backwards.

    The state is a tree of real or complex arrays. Results are given at `t_eval`, or else at every
    step, but within a transform such as `jit` or `grad` at the first and last times only. With
    `dense_output` they are at every step there too, and `sol(t)` gives the state at any time.

    Derivatives are those of the steps taken, with their sizes held constant. The tolerances apply
    to them too, so taking one may shorten the steps. With `checkpoint`, reverse mode keeps O(log n)
    states of n steps.

    "Radau" and "Rodas5P" are for stiff problems. They solve `mass @ y' = fun(t, y)` if `mass` is
    given, as a dense or sparse matrix or as its diagonal.

    An event is a zero of `event(t, y, *args)`, which may have SciPy's attributes `terminal` and
    `direction`. `max_events` gives the results fixed sizes, with NaN for what is not reached.
    Steps end exactly at `jump_times`, where the state becomes `jump(index, t, y, *args)`.

    A failure raises ValueError. With `throw=False` it gives a negative `status` instead, and NaN
    for what was not reached.
    """
    require_callable(fun, "solve_ivp")
    if jump is not None:
        require_callable(jump, "the jump of solve_ivp")
    if not hasattr(t_span, "__len__") or len(t_span) != 2:
        raise located(errors.ValueError, "t_span must be a pair; give (start, end)")
    if not isinstance(args, tuple | list | None):
        message = f"args must be a tuple, not {type(args).__name__}; write args=(value,)"
        raise located(errors.TypeError, message)
    extra = tuple(args or ())
    state = _State(y0)
    listed = events if isinstance(events, Sequence | None) else [events]

    def flat_fun(t: Array, y: list[Array]) -> list[Array]:
        return state.leaves(fun(t, state.tree(y), *extra), "the result of fun")

    def flat_jump(index: Array, t: Array, y: list[Array]) -> list[Array]:
        assert jump is not None
        return state.leaves(jump(index, t, state.tree(y), *extra), "the result of jump")

    tolerances = state.tolerance(rtol, "rtol"), state.tolerance(atol, "atol")
    limits = first_step, max_step, operator.index(max_steps), max_events
    options = {
        "method": choose("method", method, _METHODS),
        "t_eval": t_eval,
        "events": [_flat_event(event, state, extra) for event in listed or ()],
        "mass": _dense(mass),
        "jump_times": jump_times,
        "jump": None if jump is None else flat_jump,
        "control": (*tolerances, *limits, checkpoint, throw, dense_output),
    }
    # A stiff method differentiates the model, and so does finding the slope of an event.
    with differentiating():
        leaves = _core.solve_ivp(flat_fun, (t_span[0], t_span[1]), state.start, options)
    return _solution(leaves, state, None if listed is None else len(listed))
