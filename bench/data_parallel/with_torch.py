"""One rank of a step under DistributedDataParallel: NAME SECONDS FOLDER.

mpiexec only starts the processes. They meet in FOLDER, and talk through Gloo on the loopback.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from data_parallel.workloads import time_steps
from network_inputs import LEARNING_RATE
from peers.torch_networks import dense, mlp, transformer

RANK, SIZE = int(os.environ.get("PMI_RANK", "0")), int(os.environ.get("PMI_SIZE", "1"))


def cnn(p: Any, x: Any) -> Any:
    for name in ("first", "second"):
        x = functional.relu(functional.conv2d(x, p[name], padding=1), inplace=True)
        x = functional.max_pool2d(x, 2)
    return dense(p, "last", x.flatten(1))


def classifier(p: Any, x: Any) -> Any:
    return dense(p, "last", transformer(p, x).mean(1))


MODELS = {"mlp": mlp, "cnn": cnn, "transformer": classifier}


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, name: str, arrays: dict[str, Any]) -> None:
        super().__init__()
        self.network = MODELS[name]
        self.weights = torch.nn.ParameterDict({k: torch.from_numpy(w) for k, w in arrays.items()})

    def forward(self, x: Any) -> Any:
        return self.network(self.weights, x)


def prepare(name: str, arrays: dict[str, Any], *batch: Any) -> Callable[[], Any]:
    x, labels = map(torch.from_numpy, batch)
    # Channels last is PyTorch's faster layout for convolutions.
    model = Model(name, arrays).to(memory_format=torch.channels_last)
    weights = [model.weights[key] for key in sorted(arrays)]
    optimiser = torch.optim.SGD(weights, LEARNING_RATE, fused=True)
    if SIZE > 1:
        model = torch.nn.parallel.DistributedDataParallel(
            model, broadcast_buffers=False, gradient_as_bucket_view=True, static_graph=True
        )

    def step() -> Any:
        optimiser.zero_grad()
        functional.cross_entropy(model(x), labels).backward()
        optimiser.step()
        return [weight.detach() for weight in weights]

    return step


def main(name: str, seconds: str, folder: str) -> None:
    if SIZE > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        # The launcher's process is the same for both ranks, and new in each pass.
        meeting = f"file://{folder}/{os.getppid()}"
        # Gloo greets on the standard output, which is for the results.
        sys.stdout = os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        torch.distributed.init_process_group("gloo", meeting, rank=RANK, world_size=SIZE)
    time_steps(name, partial(prepare, name), float(seconds), RANK, SIZE)
    if SIZE > 1:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
