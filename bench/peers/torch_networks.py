"""Times one of the network workloads under PyTorch: NAME SECONDS eager|compiled."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from network_inputs import HEADS, LEARNING_RATE, WORKLOADS, time_workload
from timing import DEVICE


def dense(p: Any, name: str, x: Any) -> Any:
    return functional.linear(x, p[name], p[f"{name}_bias"])


def norm(p: Any, name: str, x: Any) -> Any:
    return functional.layer_norm(x, x.shape[-1:], p[f"{name}_scale"], p[f"{name}_bias"])


def rectified_batch_norm(p: Any, name: str, x: Any) -> Any:
    y = functional.batch_norm(x, None, None, p[f"{name}_scale"], p[f"{name}_bias"], training=True)
    return functional.relu(y, inplace=True)


def layer_norm(p: Any, x: Any) -> Any:
    return x + functional.gelu(norm(p, "norm", x), approximate="tanh")


def batch_norm(p: Any, x: Any) -> Any:
    return rectified_batch_norm(p, "norm", x)


def mlp(p: Any, x: Any) -> Any:
    for name in ("first", "second"):
        x = functional.relu(dense(p, name, x), inplace=True)
    return dense(p, "last", x)


def cnn(p: Any, x: Any) -> Any:
    for name in ("first", "second"):
        x = functional.conv2d(x, p[name], padding=1)
        x = functional.max_pool2d(rectified_batch_norm(p, name, x), 2)
    return dense(p, "last", x.flatten(1))


def transformer(p: Any, x: Any) -> Any:
    h = norm(p, "first", x)
    names = ("query", "key", "value")
    heads = [dense(p, name, h).unflatten(-1, (HEADS, -1)).transpose(1, 2) for name in names]
    attended = functional.scaled_dot_product_attention(*heads)
    x = x + dense(p, "mix", attended.transpose(1, 2).flatten(2))
    h = functional.gelu(dense(p, "up", norm(p, "second", x)), approximate="tanh")
    return x + dense(p, "down", h)


NETWORKS = {f.__name__: f for f in (layer_norm, batch_norm, mlp, cnn, transformer)}


def prepare(name: str, network: Any, *inputs: Any) -> Callable[[], Any]:
    p = {key: torch.from_numpy(inputs[0][key]).to(DEVICE) for key in sorted(inputs[0])}
    x, target = (torch.from_numpy(array).to(DEVICE) for array in inputs[1:])
    # Channels last is PyTorch's faster layout for convolutions.
    p = {k: w.to(memory_format=torch.channels_last) if w.ndim == 4 else w for k, w in p.items()}
    weights = [weight.requires_grad_() for weight in p.values()]
    optimiser = torch.optim.SGD(weights, LEARNING_RATE, fused=True)

    def step() -> Any:
        optimiser.zero_grad()
        loss = functional.cross_entropy(network(p, x), target)
        loss.backward()
        optimiser.step()
        return [result.detach() for result in (loss, *weights)]

    def forward_and_backward() -> Any:
        y = network(p, x.requires_grad_())
        return [y.detach(), *torch.autograd.grad(y, [*weights, x], target)]

    run = step if WORKLOADS[name].is_step else forward_and_backward

    def run_and_wait() -> Any:
        results = run()
        torch.cuda.synchronize()
        return results

    return run if DEVICE == "cpu" else run_and_wait


def main(name: str, seconds: str, mode: str) -> None:
    network = torch.compile(NETWORKS[name]) if mode == "compiled" else NETWORKS[name]
    time_workload(name, partial(prepare, name, network), float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
