"""How deep this thread is in derivatives and in custom rules.

The library traces a custom rule along with its function. An implicit function's rule calls that
function again with a new static argument, whose rule does the same, without end. Each level serves
one more order of derivative, so the levels that no derivative here can reach are left out.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from adjoin._base.typing import Function


class _Nesting(threading.local):
    def __init__(self) -> None:
        self.order = 0
        self.open_rules: list[object] = []


_nesting = _Nesting()


@contextlib.contextmanager
def differentiating(order: int = 1) -> Iterator[None]:
    _nesting.order += order
    try:
        yield
    finally:
        _nesting.order -= order


def as_rule_of(function: object, rule: Function) -> Function:
    def counted(*args: Any) -> Any:
        _nesting.open_rules.append(function)
        try:
            return rule(*args)
        finally:
            _nesting.open_rules.pop()

    return counted


def is_beyond_reach(function: object) -> bool:
    """Keeps one level to spare, since a pullback may be transposed or differentiated later."""
    return function in _nesting.open_rules and len(_nesting.open_rules) > _nesting.order
