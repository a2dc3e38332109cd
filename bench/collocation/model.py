"""The problem of examples/cart_pole, for either library. A knot is a state and then a force."""

from collections.abc import Callable
from typing import Any

STATE = 4
KNOT = STATE + 1
DURATION = 2.0
DERIVATIVES = ("Jacobian", "Hessian")

Join = Callable[[list[Any]], Any]


def rates(library: Any, join: Join, state: Any, force: Any) -> Any:
    cart, pole, length, gravity = 1.0, 0.3, 0.5, 9.81
    sine, cosine = library.sin(state[1]), library.cos(state[1])
    push = force + pole * length * state[3] * state[3] * sine
    mass = cart + pole * sine * sine
    along = (push + pole * gravity * cosine * sine) / mass
    around = -(push * cosine + (cart + pole) * gravity * sine) / (length * mass)
    return join([state[2], state[3], along, around])


def defect(library: Any, join: Join, step: float, start: Any, end: Any) -> Any:
    """How far one interval is from obeying the dynamics, by the Hermite-Simpson rule."""
    first = rates(library, join, start, start[STATE])
    last = rates(library, join, end, end[STATE])
    halfway = (start[:STATE] + end[:STATE]) / 2 + step / 8 * (first - last)
    middle = rates(library, join, halfway, (start[STATE] + end[STATE]) / 2)
    return end[:STATE] - start[:STATE] - step / 6 * (first + 4 * middle + last)


def effort(step: float, first: Any, last: Any) -> Any:
    """The integral of the square of a force that goes linearly from `first` to `last`."""
    return step / 3 * (first * first + first * last + last * last)
