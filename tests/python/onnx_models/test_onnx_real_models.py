"""Three published models against ONNX Runtime and PyTorch.

./dev peers python bench/real_models.py
./dev peers pytest tests/python/onnx_models/test_onnx_real_models.py
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from support import ROOT

sys.path.append(str(ROOT / "bench"))
import real_models

pytestmark = pytest.mark.filterwarnings("ignore")
SIZES = [(1, 9), (3, 20)]
TOLERANCE = 1e-3


def path_of(name):
    path = real_models.default_folder() / f"{name}.onnx"
    if not path.exists():
        pytest.skip("bench/real_models.py fetches the models")
    return path


def relative_error(actual, expected, floor=0):
    assert actual.shape == expected.shape
    return np.abs(np.asarray(actual) - expected).max() / max(np.abs(expected).max(), floor)


def counterpart(weight, module):
    """Exporters rename and transpose weights, so they are told by their values."""
    for parameter in module.parameters():
        for arranged in (lambda x: x, np.transpose):
            if np.array_equal(arranged(parameter.detach().numpy()), weight):
                return arranged(parameter.grad.numpy())
    raise AssertionError("PyTorch has no such parameter")


@pytest.mark.parametrize("name", real_models.NAMES)
def test_outputs_match_onnx_runtimes(name):
    session = pytest.importorskip("onnxruntime").InferenceSession(path_of(name))
    model = aj.onnx.load(path_of(name))
    for batch, tokens in SIZES:
        inputs = real_models.make_inputs(name, batch, tokens)
        (output,) = model.run(inputs).values()
        error = relative_error(output, session.run(None, inputs)[0])
        print(f"{name}, batch {batch}: outputs within {error:.1e}")
        assert error < TOLERANCE


def gradient_errors(name, sizes, dtype):
    """For each size: the error of the whole gradient, and that of the worst parameter's."""
    torch = pytest.importorskip("torch")
    model = aj.onnx.load(path_of(name), double_precision=dtype == "float64")
    module = real_models.torch_module(name).to(getattr(torch, dtype))
    assert len(model.parameters) == len(list(module.parameters()))
    axes = model.dynamic_axes(1)
    gradient = aj.jit(aj.grad(real_models.adjoin_loss(model)), dynamic_axes=axes | {2: axes[1]})
    for batch, tokens in sizes:
        made = real_models.make_inputs(name, batch, tokens)
        inputs = {info.name: made[info.name].astype(info.dtype) for info in model.inputs}
        targets = real_models.make_targets(name, inputs)
        module.zero_grad()
        output = module(*map(torch.from_numpy, inputs.values()))
        real_models.torch_loss(output, torch.from_numpy(targets)).backward()
        expected = {key: counterpart(weight, module) for key, weight in model.parameters.items()}
        actual = gradient(model.parameters, inputs, targets)
        gaps = [np.linalg.norm(np.asarray(actual[key]) - expected[key]) for key in expected]
        whole = np.linalg.norm(gaps) / np.linalg.norm(list(map(np.linalg.norm, expected.values())))
        # The keys' biases have a gradient of zero, of which only rounding is left.
        floor = 1e-4 * max(np.abs(array).max() for array in expected.values())
        worst = max(relative_error(actual[key], expected[key], floor) for key in expected)
        print(
            f"{name}, batch {batch}, {dtype}: gradient within {whole:.1e}, each within {worst:.1e}"
        )
        yield whole, worst


@pytest.mark.parametrize("name", real_models.NAMES)
def test_gradients_match_pytorchs(name):
    for whole, worst in gradient_errors(name, SIZES, "float32"):
        assert whole < TOLERANCE
        # Rounding can move a ReLU or a maximum across its kink, as between PyTorch's f32 and f64.
        assert worst < (1e-2 if name == "resnet18" else TOLERANCE)


def test_each_of_resnets_gradients_matches_in_double_precision():
    ((_, worst),) = gradient_errors("resnet18", SIZES[:1], "float64")
    assert worst < 1e-9


def test_the_example_fine_tunes_resnet_for_onnx_runtime(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    built = Path(aj.__file__).parents[2] / "examples/fine_tune_onnx"
    command = [
        os.environ.get("ADJOIN_FINE_TUNE", built),
        path_of("resnet18"),
        tmp_path / "tuned.onnx",
    ]
    before, after = re.findall(r"Accuracy \w+: (\S+)", subprocess.check_output(command, text=True))
    assert float(before) < 0.3 and float(after) > 0.9

    angles = np.arange(4).reshape(4, 1, 1, 1) * np.pi / 4
    pixels = np.arange(224)
    noise = np.random.default_rng(0).normal(size=(4, 3, 224, 224))
    images = np.sin(pixels * np.cos(angles) + pixels[:, None] * np.sin(angles)) + noise / 2
    session = onnxruntime.InferenceSession(tmp_path / "tuned.onnx")
    (logits,) = session.run(None, {"images": images.astype(np.float32)})
    assert logits.argmax(1).tolist() == [0, 1, 2, 3]
