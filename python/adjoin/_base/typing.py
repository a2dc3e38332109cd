"""Names for the types in signatures."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from adjoin._core import Array


class HasArray(Protocol):
    def __array__(self) -> Any: ...


ArrayLike: TypeAlias = Array | HasArray | complex | Sequence[Any]
DTypeLike: TypeAlias = Any
# A size that is known only at run time is a traced integer scalar.
Size: TypeAlias = int | Array
ShapeLike: TypeAlias = Size | Sequence[Size]
Axes: TypeAlias = int | Sequence[int] | None
Tree: TypeAlias = Any
Function: TypeAlias = Callable[..., Any]
Positions: TypeAlias = int | Sequence[int]
PathLike: TypeAlias = str | bytes | os.PathLike[str]
