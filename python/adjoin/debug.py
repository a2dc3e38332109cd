"""Looking inside compiled and differentiated code."""

import builtins
import contextlib
import operator
import string
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import choose, located, require_callable
from adjoin._base.typing import ArrayLike, Function, Tree
from adjoin._core import Array, defaults, library
from adjoin._transforms.arguments import replaced
from adjoin._transforms.control import io_callback
from adjoin._transforms.nesting import differentiating
from adjoin._trees.structure import flatten_arrays

__all__ = ["check", "check_grads", "disable_jit", "log_compiles", "nans", "print"]


def print(fmt: str, /, *args: Any, ordered: bool = True, **kwargs: Any) -> None:
    """Prints `fmt.format(*args, **kwargs)` each time the program gets here, in program order."""
    try:
        list(string.Formatter().parse(fmt))
    except (TypeError, ValueError) as error:
        message = f"print needs a format such as 'x = {{}}' before its values: {error}"
        raise located(errors.ValueError, message) from None
    leaves, structure = _core.flatten((args, kwargs))
    converted = {k: _core.try_array(leaf) for k, leaf in enumerate(leaves)}
    constants = {k: library.stop_gradient(x) for k, x in converted.items() if x is not None}
    positions = list(constants)
    others = replaced(leaves, positions, [None] * len(positions))

    def show(*values: Array) -> None:
        own_args, own_kwargs = structure.unflatten(replaced(others, positions, values))
        builtins.print(fmt.format(*own_args, **own_kwargs))

    io_callback(show, None, *constants.values())


def check(condition: ArrayLike, message: str) -> None:
    """Raises ValueError with `message` if the program gets here and any of `condition` is false."""
    _core.check(condition, message)


def check_grads(
    f: Function,
    args: Sequence[Tree],
    order: int = defaults.check_grads.order,
    modes: Sequence[str] = defaults.check_grads.modes,
    *,
    rtol: float | None = None,
    eps: float | None = None,
) -> None:
    """Raises ValueError if the derivatives of `f(*args)` differ from finite differences.

    By default the tolerance `rtol` and the step `eps` suit the narrowest float involved.
    """
    require_callable(f, "check_grads")
    if not isinstance(args, tuple | list):
        raise located(errors.TypeError, "check_grads takes a tuple of arguments, as in (x,)")
    reverses = {choose("a mode", mode, {"fwd": False, "rev": True}) for mode in modes}
    arrays, structure = flatten_arrays(args)
    options = (order, False in reverses, True in reverses, eps or 0.0, rtol or 0.0)
    with differentiating(operator.index(order)):
        _core.check_grads(lambda x: flatten_arrays(f(*structure.unflatten(x)))[0], arrays, options)


@contextlib.contextmanager
def _setting(change: Callable[[bool], bool], value: bool) -> Iterator[None]:
    earlier = change(bool(value))
    try:
        yield
    finally:
        change(earlier)


def disable_jit(disable: bool = True) -> contextlib.AbstractContextManager[None]:
    """A context in which this thread compiles nothing, so that every value can be seen.

    `jit` calls its function, and `cond`, `switch` and the loops with state are Python's own.
    """
    return _setting(_core.set_jit_disabled, disable)


def nans(enable: bool = True) -> contextlib.AbstractContextManager[None]:
    """A context in which a NaN in a result raises ValueError at the line of the op that made it.

    The message gives the operands, the loop iteration, and whether it arose forward or backward.
    """
    return _setting(_core.set_checking_nans, enable)


def log_compiles(enable: bool = True) -> contextlib.AbstractContextManager[None]:
    """A context in which each of this thread's compilations writes a line to standard error.

    If a function is compiled again, the line names the argument that changed. Setting
    ADJOIN_LOG_COMPILES=1 does the same for a whole program.
    """
    return _setting(_core.set_logging_compiles, enable)
