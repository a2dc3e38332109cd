"""ONNX's standard backend interface. It needs the `onnx` package.

outputs = adjoin.onnx.backend.prepare(model_proto).run(inputs)
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from adjoin._base import errors
from adjoin._base.errors import located
from adjoin.onnx import Model, load

__all__ = [
    "Backend", "PreparedModel", "is_compatible", "prepare", "run_model", "run_node",
    "supports_device",
]  # fmt: skip


def _by_name(names: Sequence[str], inputs: Any) -> dict[str, Any]:
    if isinstance(inputs, Mapping):
        return dict(inputs)
    arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(arrays) != len(names):
        message = f"the model takes {len(names)} inputs, not {len(arrays)}; give {', '.join(names)}"
        raise located(errors.ValueError, message)
    return dict(zip(names, arrays, strict=True))


class PreparedModel(base.BackendRep):  # type: ignore[misc]
    """What `prepare` returns."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """From a list of arrays or a dict, to NumPy arrays indexed by position or by name."""
        results = self.model.run(_by_name([info.name for info in self.model.inputs], inputs))
        names = [info.name for info in self.model.outputs]
        outputs: tuple[Any, ...] = base.namedtupledict("Outputs", names)(
            *(np.array(results[name]) for name in names)
        )
        return outputs


class Backend(base.Backend):  # type: ignore[misc]
    """The module offers its methods as functions, too."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Only "CPU"."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether `prepare` accepts the model."""
        try:
            cls.prepare(model, device)
        except errors.Error:
            return False
        return True

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """From a ModelProto, or anything that `adjoin.onnx.load` takes."""
        if not cls.supports_device(device):
            raise located(errors.ValueError, f"there is no device {device!r}; use 'CPU'")
        is_proto = isinstance(model, onnx.ModelProto)
        return PreparedModel(load(model.SerializeToString() if is_proto else model))

    @classmethod
    def run_model(
        cls, model: Any, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        """Prepares the model, and runs it once."""
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Runs one NodeProto, in the opset `opset_version` or else the newest."""
        given = _by_name([name for name in node.input if name], inputs)
        arrays = {name: np.asarray(array) for name, array in given.items()}
        declared = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in arrays.items()
        ]
        results = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = kwargs.get("opset_version", onnx.defs.onnx_opset_version())
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], "node", declared, results),
            opset_imports=[onnx.helper.make_opsetid("", opset)],
        )
        return cls.prepare(onnx.shape_inference.infer_shapes(model), device).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
