"""One rank of a data-parallel step under Adjoin: NAME SECONDS."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import adjoin as aj
from adjoin import Array, distributed, nn
from data_parallel.workloads import time_steps
from network_inputs import LEARNING_RATE
from networks import Parameters, dense, mlp, transformer


def cnn(p: Parameters, x: Array) -> Array:
    for name in ("first", "second"):
        x = nn.max_pool(nn.relu(nn.conv(x, p[name], padding=1)), 2)
    return dense(p, "last", aj.reshape(x, (x.shape[0], -1)))


def classifier(p: Parameters, x: Array) -> Array:
    return dense(p, "last", aj.mean(transformer(p, x), axis=1))


MODELS = {"mlp": mlp, "cnn": cnn, "transformer": classifier}


def prepare(name: str, averages: bool, *inputs: Any) -> Callable[[], Any]:
    parameters, x, labels = aj.tree.map(aj.asarray, inputs)

    @aj.jit(donate_argnums=0)
    def step(p: Parameters, x: Array, labels: Array) -> Any:
        gradient = aj.grad(lambda p: nn.cross_entropy(MODELS[name](p, x), labels))(p)
        if averages:
            gradient = distributed.all_mean(gradient)
        return aj.tree.map(lambda w, g: w - LEARNING_RATE * g, p, gradient)

    def run() -> Any:
        nonlocal parameters
        parameters = step(parameters, x, labels)
        return aj.tree.leaves(parameters)

    return run


if __name__ == "__main__":
    name, seconds = sys.argv[1:]
    size = distributed.size()  # One rank, which two are compared with, pays for no copy.
    time_steps(name, partial(prepare, name, size > 1), float(seconds), distributed.rank(), size)
