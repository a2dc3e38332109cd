"""Times one tool on one of the real models: NAME TASK TOOL BATCH TOKENS SECONDS.

The first call includes loading the ONNX file, but not loading PyTorch's module.
"""

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from network_inputs import summarise
from real_models import (
    Inputs,
    adjoin_loss,
    default_folder,
    make_inputs,
    make_targets,
    torch_loss,
    torch_module,
)
from timing import report

Run = Callable[[], list[Any]]


def under_adjoin(name: str, task: str, tool: str, given: Inputs) -> Run:
    import adjoin as aj

    inputs = {key: aj.asarray(array) for key, array in given.items()}
    targets = aj.asarray(make_targets(name, given))

    @cache
    def prepared() -> Callable[[], Any]:
        model = aj.onnx.load(default_folder() / f"{name}.onnx")
        if task == "inference":
            run = model.run if tool == "Adjoin" else aj.jit(model.run)
            return lambda: run(inputs)
        axes = None if tool == "Adjoin" else model.dynamic_axes(1)
        if axes:
            axes[2] = axes[1]
        gradient = aj.jit(aj.value_and_grad(adjoin_loss(model)), dynamic_axes=axes)
        parameters = model.parameters
        return lambda: gradient(parameters, inputs, targets)

    return lambda: aj.tree.leaves(prepared()())


def under_onnx_runtime(name: str, inputs: Inputs) -> Run:
    import onnxruntime

    @cache
    def session() -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
        return onnxruntime.InferenceSession(default_folder() / f"{name}.onnx", options)

    return lambda: session().run(None, inputs)


def under_torch(name: str, tool: str, given: Inputs) -> Run:
    import torch

    module = torch_module(name)
    inputs = list(map(torch.from_numpy, given.values()))
    targets = torch.from_numpy(make_targets(name, given))
    if name == "resnet18":
        # Channels last is PyTorch's faster layout for convolutions.
        module.to(memory_format=torch.channels_last)
        inputs = [inputs[0].to(memory_format=torch.channels_last)]

    def loss() -> Any:
        return torch_loss(module(*inputs), targets)

    function = torch.compile(loss) if tool == "torch.compile" else loss

    def run() -> list[Any]:
        value = function()
        return [value.detach(), *torch.autograd.grad(value, list(module.parameters()))]

    return run


def comparable(results: list[Any]) -> list[list[float]]:
    """The gradients go by their norm, since the tools order and transpose them differently."""
    first, *gradients = map(np.asarray, results)
    norm = np.sqrt(
        sum(float(np.einsum("i,i", g.ravel("K"), g.ravel("K"), dtype=float)) for g in gradients)
    )
    return [summarise(first), [float(norm)]]


def main(name: str, task: str, tool: str, *settings: str) -> None:
    batch, tokens, seconds = settings
    inputs = make_inputs(name, int(batch), int(tokens))
    if tool.startswith("Adjoin"):
        run = under_adjoin(name, task, tool, inputs)
    elif tool == "ONNX Runtime":
        run = under_onnx_runtime(name, inputs)
    else:
        run = under_torch(name, tool, inputs)
    report(run, comparable, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
