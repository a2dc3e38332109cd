"""Code that runs on the caller's buffers, and the settings of the whole process."""

import builtins
import operator
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from adjoin import _core
from adjoin._base.errors import ShapeError, TypeError, ValueError, located

__all__ = ["Compiled", "configure"]


class BufferType(NamedTuple):
    dtype: Any
    shape: tuple[int, ...]


def _writable(buffer: Any, what: str) -> memoryview:
    try:
        view = memoryview(buffer)
    except builtins.TypeError:
        given = type(buffer).__name__
        raise located(TypeError, f"{what} is a {given}; give a NumPy array or a buffer") from None
    if view.readonly or not view.c_contiguous:
        raise located(ValueError, f"{what} must be writable, dense and row-major; use numpy.empty")
    return view


class Compiled:
    """What `jit(f).compile` returns: the code that `export_to` would write, loaded here."""

    def __init__(self, code: _core.Compiled) -> None:
        self._code = code

    def run(self, inputs: Iterable[Any], outputs: Iterable[Any], workspace: Any) -> None:
        """Computes the result's leaves into `outputs`, which are buffers such as NumPy's arrays.

        Args:
            inputs: The sizes of the dynamic axes, and then the arguments' leaves.
            outputs: They may not overlap the inputs, and have no meaning after an error.
            workspace: Such as `bytearray(compiled.workspace_bytes())`.
        """
        views = [_writable(output, f"output {k}") for k, output in enumerate(outputs)]
        scratch = _writable(workspace, "the workspace")
        inputs = list(inputs)
        self._check_shapes([*inputs, *views])
        self._code.run(inputs, views, scratch.cast("B") if scratch.nbytes else bytearray())

    def _check_shapes(self, given: list[Any]) -> None:
        """Checks shapes, since the compiled code checks only types and lengths. Flat is allowed."""
        if all(getattr(buffer, "ndim", 0) < 2 for buffer in given):
            return
        count = self._code.size_count()
        try:
            sizes = [operator.index(size) for size in given[:count]]
            needs = self._code.input_types(sizes) + self._code.output_types(sizes)
        except (builtins.TypeError, builtins.ValueError):
            return
        if len(given) != count + len(needs):
            return
        for position, (_, shape) in enumerate(needs, count):
            buffer = given[position]
            if getattr(buffer, "ndim", 0) > 1 and tuple(buffer.shape) != shape:
                raise located(
                    ShapeError,
                    f"buffer {position} must have the shape {shape}, not {tuple(buffer.shape)}, "
                    "counting the inputs and then the outputs from 0",
                )

    def workspace_bytes(self, *sizes: int) -> int:
        """Enough for any call with these dynamic sizes, if `is_workspace_bounded`."""
        return self._code.workspace_bytes(sizes)

    def is_workspace_bounded(self) -> bool:
        """False if the workspace depends on values. Then `workspace_bytes` guesses 1 MiB for it."""
        return self._code.is_workspace_bounded()

    def size_count(self) -> int:
        """How many sizes of dynamic axes come before the other inputs."""
        return self._code.size_count()

    def input_types(self, *sizes: int) -> list[BufferType]:
        """The (dtype, shape) of each of the arguments' leaves."""
        return [BufferType(*each) for each in self._code.input_types(sizes)]

    def output_types(self, *sizes: int) -> list[BufferType]:
        """The (dtype, shape) of each output."""
        return [BufferType(*each) for each in self._code.output_types(sizes)]


def configure(
    *,
    max_threads: int | None = None,
    max_memory_bytes: int | None = None,
    cache_folder: str | os.PathLike[str] | None = None,
) -> None:
    """Changes settings for the whole process. One that is left out stays as it is.

    Args:
        max_threads: The most threads that one call uses, whatever `jit` was given. 0 is no limit.
        max_memory_bytes: For all arrays and scratch together. Past it, MemoryError is raised.
            0 is no limit.
        cache_folder: Takes the place of ADJOIN_CACHE_DIR. "" switches the compile cache off.
    """
    limits = [None if x is None else operator.index(x) for x in (max_threads, max_memory_bytes)]
    _core.configure((*limits, cache_folder))
