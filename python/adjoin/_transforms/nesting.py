"""How deep this thread is in derivatives and in custom rules.

A custom rule is traced along with its function. Some rules call their function again with a new
static argument, which traces the rule again, and so on without end. Level n of that recursion is
needed only by derivatives of order n, so it is cut off at the depth of the enclosing transforms.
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


def nesting() -> tuple[int, int]:
    """How many derivatives are being taken around this point, and how many rules are open."""
    return _nesting.order, len(_nesting.open_rules)


def is_beyond_reach(function: object) -> bool:
    """Whether no enclosing derivative can need this function's rule at the current depth.

    It allows one extra level, since a pullback may be transposed or differentiated later.
    """
    return function in _nesting.open_rules and len(_nesting.open_rules) > _nesting.order
