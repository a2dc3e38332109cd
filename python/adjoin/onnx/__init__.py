"""ONNX models as ordinary functions of arrays.

model = aj.onnx.load("model.onnx")
loss = lambda weights, x: aj.sum(model.apply(weights, {"x": x})["y"] ** 2)
gradient = aj.jit(aj.grad(loss))(model.parameters, x)
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from adjoin import _onnx
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike
from adjoin._core import Array, defaults

__all__ = ["Model", "TensorInfo", "load", "save", "split"]

_T = TypeVar("_T", bound=ArrayLike)
_Given: TypeAlias = Mapping[str, ArrayLike]
_Names: TypeAlias = str | Iterable[str]


class TensorInfo(NamedTuple):
    """An input or an output. Each size is a number, a name or None. The shape itself is None if
    the rank is not declared."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...] | None


def _by_name(arrays: _Given, what: str) -> dict[str, ArrayLike]:
    if not isinstance(arrays, Mapping):
        message = f"{what} must be a dict from names to arrays, not {type(arrays).__name__}"
        raise located(errors.TypeError, message)
    return dict(arrays)


def _listed(names: _Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Model:
    """A graph and its weights, as `load` gives them. It never changes.

    Attributes:
        inputs, outputs: The `TensorInfo` of each, in order.
    """

    def __init__(self, native: _onnx.Model) -> None:
        self._native = native
        self.inputs = tuple(TensorInfo(*info) for info in native.inputs())
        self.outputs = tuple(TensorInfo(*info) for info in native.outputs())

    @property
    def parameters(self) -> dict[str, Array]:
        """The weights that training should change."""
        return self._native.parameters()

    @property
    def state(self) -> dict[str, Array]:
        """The other weights: integers, scalars, running statistics and the settings of ops."""
        return self._native.state()

    @property
    def intermediates(self) -> tuple[str, ...]:
        """What the graph's nodes compute, in order. Each can be asked for as an output."""
        return self._native.intermediates()

    def with_weights(self, weights: _Given) -> "Model":
        """The same graph with some of its parameters or state replaced."""
        return Model(self._native.with_weights(_by_name(weights, "the weights")))

    def apply(self, weights: _Given, inputs: _Given, outputs: _Names = ()) -> dict[str, Array]:
        """The graph as a function that every transform accepts.

        `weights` replace the model's own of the same names. It gives the tensors that `outputs`
        names, or else the model's outputs.
        """
        names = self._wanted(outputs)
        results = self._native.apply(
            _by_name(weights, "the weights"), _by_name(inputs, "the inputs"), names
        )
        return {name: results[name] for name in names}

    def run(self, inputs: _Given, outputs: _Names = ()) -> dict[str, Array]:
        """`apply` with the model's own weights, compiled once for all sizes."""
        names = self._wanted(outputs)
        results = self._native.run(_by_name(inputs, "the inputs"), names)
        return {name: results[name] for name in names}

    def dynamic_axes(self, argument: int) -> dict[int, dict[int, str]]:
        """For `jit` of a function that takes the inputs as that argument: the axes without a
        fixed size."""
        return {argument: dict(self._native.dynamic_axes())}

    def _wanted(self, outputs: _Names) -> list[str]:
        return _listed(outputs) or [info.name for info in self.outputs]

    def __repr__(self) -> str:
        inputs = ", ".join(info.name for info in self.inputs)
        return f"<ONNX model ({inputs}) -> ({', '.join(self._wanted(()))})>"


def load(
    source: str | os.PathLike[str] | bytes,
    *,
    double_precision: bool = False,
    seed: int = defaults.onnx.seed,
) -> Model:
    """Reads a model from a path, or from its bytes. A name that ends in ".onnxtxt" is in ONNX's
    text format.

    Args:
        double_precision: Makes every float of the model a float64, inputs and outputs included.
        seed: For the random ops that have no seed of their own.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        return Model(_onnx.load(bytes(source), False, bool(double_precision), seed))
    if not isinstance(source, str | os.PathLike):
        message = (
            f"load needs a path or bytes, not {type(source).__name__}; give a ModelProto's "
            "SerializeToString(), or a file's read()"
        )
        raise located(errors.TypeError, message)
    return Model(_onnx.load(os.fsencode(source), True, bool(double_precision), seed))


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Writes the graph as it was read, with the model's weights; see `Model.with_weights`.

    Weights of over 2 GB in all go to a second file, whose name has ".data" appended.
    """
    if not isinstance(model, Model):
        message = f"save takes a Model and then a path, not {type(model).__name__} first"
        raise located(errors.TypeError, message)
    _onnx.save(model._native, os.fsencode(path))


def split(tensors: Mapping[str, _T], patterns: _Names) -> tuple[dict[str, _T], dict[str, _T]]:
    """The tensors whose names match any of the patterns, and the rest. `*` matches any text."""
    chosen = _onnx.matching(_by_name(tensors, "the tensors"), _listed(patterns))
    return (
        {name: tensor for name, tensor in tensors.items() if name in chosen},
        {name: tensor for name, tensor in tensors.items() if name not in chosen},
    )
