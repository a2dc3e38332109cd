"""The five network workloads' inputs, their floors, and how every tool times and reports them.

A workload is a function of `parameters`, `x` and `target`. A step gives its loss and new
parameters. The others give their result and, for `target` as its cotangent, those of x and the
parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from timing import DEVICE, report

LEARNING_RATE = 0.01
HEADS = 6
# So that the norms neither fit in a GPU's cache nor take less time than a launch.
GPU_NORM_BATCHES = 8
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Workload:
    x: Shape
    # Weights are (outputs, inputs, ...). A name that ends in `scale` starts near one.
    parameters: dict[str, Shape]
    is_step: bool = False
    # What no implementation can avoid.
    bytes_moved: float = 0
    operations: float = 0

    def inputs(self) -> tuple[dict[str, Any], Any, Any]:
        random = np.random.default_rng(0)

        def draw(shape: Shape) -> Any:
            return random.standard_normal(shape, np.float32)

        def initial(name: str, shape: Shape) -> Any:
            spread = 0.1 if len(shape) == 1 else float(np.prod(shape[1:])) ** -0.5
            return spread * draw(shape) + np.float32(name.endswith("scale"))

        parameters = {name: initial(name, shape) for name, shape in self.parameters.items()}
        target = random.integers(10, size=self.x[0]) if self.is_step else draw(self.x)
        return parameters, draw(self.x), target


def norm(name: str, size: int) -> dict[str, Shape]:
    return {f"{name}_scale": (size,), f"{name}_bias": (size,)}


def dense(name: str, inputs: int, outputs: int) -> dict[str, Shape]:
    return {name: (outputs, inputs), f"{name}_bias": (outputs,)}


def norms(batches: int) -> dict[str, Workload]:
    rows, images = 4096 * batches, 64 * batches
    return {
        "layer_norm": Workload((rows, 768), norm("norm", 768), bytes_moved=4 * 4 * rows * 768),
        "batch_norm": Workload(
            (images, 64, 56, 56), norm("norm", 64), bytes_moved=7 * 4 * images * 64 * 56**2
        ),
    }


WORKLOADS = norms(GPU_NORM_BATCHES if DEVICE == "cuda" else 1) | {
    "mlp": Workload(
        (128, 784),
        dense("first", 784, 512) | dense("second", 512, 512) | dense("last", 512, 10),
        is_step=True,
        operations=2 * 128 * 512 * (2 * 784 + 3 * 512 + 3 * 10),
    ),
    "cnn": Workload(
        (128, 1, 28, 28),
        {"first": (32, 1, 3, 3), "second": (64, 32, 3, 3)}
        | norm("first", 32)
        | norm("second", 64)
        | dense("last", 64 * 7 * 7, 10),
        is_step=True,
        operations=2 * 128 * (2 * 28**2 * 32 * 9 + 3 * 14**2 * 64 * 32 * 9 + 3 * 64 * 49 * 10),
    ),
    "transformer": Workload(
        (8, 128, 384),
        norm("first", 384)
        | dense("query", 384, 384)
        | dense("key", 384, 384)
        | dense("value", 384, 384)
        | dense("mix", 384, 384)
        | norm("second", 384)
        | dense("up", 384, 1536)
        | dense("down", 1536, 384),
        operations=3 * 2 * 8 * 128 * 384 * (12 * 384 + 2 * 128),
    ),
}


def to_numpy(array: Any) -> Any:
    return np.asarray(array.cpu() if hasattr(array, "cpu") else array)


def summarise(array: Any) -> list[float]:
    """Its size, and some of its elements."""
    flat = to_numpy(array).reshape(-1)
    return [float(np.linalg.norm(flat) / flat.size**0.5), *flat[:: 1 + flat.size // 16].tolist()]


def time_workload(name: str, prepare: Callable[..., Callable[[], Any]], seconds: float) -> None:
    """`prepare` takes the inputs, and gives what runs once and returns the list of results.

    The results are compared for a first run, and a step's parameters by their gradient.
    """
    workload = WORKLOADS[name]
    run = prepare(*workload.inputs())

    def first_results(_: Any) -> Any:
        parameters, x, target = workload.inputs()
        before = [parameters[key].copy() for key in sorted(parameters)]
        results = prepare(parameters, x, target)()
        if workload.is_step:
            changes = zip(before, results[1:], strict=True)
            results[1:] = [(old - to_numpy(new)) / LEARNING_RATE for old, new in changes]
        return [summarise(result) for result in results]

    report(run, first_results, seconds)
