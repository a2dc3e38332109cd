"""Small ONNX models, written in ONNX's text format so that the tests need no `onnx` package."""

import tempfile
from pathlib import Path

import numpy as np

import adjoin as aj


def with_header(graph, opset=21):
    return f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{graph}'


def load(graph, opset=21, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnxtxt"
        path.write_text(with_header(graph, opset))
        return aj.onnx.load(path, **options)


def as_bytes(model):
    with tempfile.TemporaryDirectory() as folder:
        aj.onnx.save(model, Path(folder) / "model.onnx")
        return (Path(folder) / "model.onnx").read_bytes()


def weight(name, elements):
    """An initializer. Floats are f32."""
    array = np.asarray(elements)
    kind = "float" if array.dtype.kind == "f" else array.dtype.name
    shape = list(array.shape) if array.ndim else ""
    listed = ", ".join(map(str, (array.astype(int) if kind == "bool" else array).ravel()))
    return f'{kind}{shape} "{name}" = {{{listed}}}'


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


# A classifier of 8x8 images with all the usual kinds of weight.
CLASSIFIER = f"""
classifier (float[batch, 3, 8, 8] images) => (float[batch, 4] logits)
<{weight("conv.weight", floats(6, 3, 3, 3) / 4)}, {weight("norm.scale", np.ones(6))},
 {weight("norm.bias", np.zeros(6))}, {weight("norm.mean", np.full(6, 0.1))},
 {weight("norm.variance", np.full(6, 2.0))}, {weight("fc.weight", floats(4, 6) / 4)},
 {weight("fc.bias", np.zeros(4))}, {weight("gain", 2.0)}, {weight("axes", [2, 3])}>
{{
  convolved = Conv<pads = [1, 1, 1, 1]>(images, "conv.weight")
  mean = Identity("norm.mean")
  normal = BatchNormalization(convolved, "norm.scale", "norm.bias", mean, "norm.variance")
  active = Relu(normal)
  features = ReduceMean<keepdims = 0>(active, axes)
  scores = Gemm<transB = 1>(features, "fc.weight", "fc.bias")
  logits = Mul(scores, gain)
}}"""
