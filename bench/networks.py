"""Times one of the network workloads under Adjoin: NAME SECONDS."""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import adjoin as aj
from adjoin import Array, nn
from network_inputs import HEADS, LEARNING_RATE, WORKLOADS, time_workload
from timing import DEVICE

Parameters = dict[str, Array]


def dense(p: Parameters, name: str, x: Array) -> Array:
    return nn.linear(x, p[name], p[f"{name}_bias"])


def norm(p: Parameters, name: str, x: Array) -> Array:
    return nn.layer_norm(x, p[f"{name}_scale"], p[f"{name}_bias"])


def rectified_batch_norm(p: Parameters, name: str, x: Array) -> Array:
    scale, bias = p[f"{name}_scale"], p[f"{name}_bias"]
    running = nn.RunningStatistics(aj.zeros_like(scale), aj.ones_like(scale))
    return nn.relu(nn.batch_norm(x, running, scale, bias)[0])


def layer_norm(p: Parameters, x: Array) -> Array:
    return x + nn.gelu(norm(p, "norm", x), "tanh")


def batch_norm(p: Parameters, x: Array) -> Array:
    return rectified_batch_norm(p, "norm", x)


def mlp(p: Parameters, x: Array) -> Array:
    for name in ("first", "second"):
        x = nn.relu(dense(p, name, x))
    return dense(p, "last", x)


def cnn(p: Parameters, x: Array) -> Array:
    for name in ("first", "second"):
        x = nn.max_pool(rectified_batch_norm(p, name, nn.conv(x, p[name], padding=1)), 2)
    return dense(p, "last", aj.reshape(x, (x.shape[0], -1)))


def transformer(p: Parameters, x: Array) -> Array:
    h = norm(p, "first", x)
    query, key, value = (dense(p, name, h) for name in ("query", "key", "value"))
    x = x + dense(p, "mix", nn.attention(query, key, value, heads=HEADS))
    return x + dense(p, "down", nn.gelu(dense(p, "up", norm(p, "second", x)), "tanh"))


NETWORKS = {f.__name__: f for f in (layer_norm, batch_norm, mlp, cnn, transformer)}


@cache
def compiled(name: str) -> Callable[..., Any]:
    network = NETWORKS[name]

    def step(p: Parameters, x: Array, labels: Array) -> Any:
        loss, gradient = aj.value_and_grad(lambda p: nn.cross_entropy(network(p, x), labels))(p)
        return loss, aj.tree.map(lambda w, g: w - LEARNING_RATE * g, p, gradient)

    def forward_and_backward(p: Parameters, x: Array, cotangent: Array) -> Any:
        y, pullback = aj.vjp(network, p, x)
        return y, pullback(cotangent)

    if WORKLOADS[name].is_step:
        return aj.jit(step, donate_argnums=0)
    return aj.jit(forward_and_backward)


def prepare(name: str, *inputs: Any) -> Callable[[], Any]:
    parameters, x, target = aj.tree.map(partial(aj.asarray, device=DEVICE), inputs)

    def run() -> Any:
        nonlocal parameters
        results = compiled(name)(parameters, x, target)
        if WORKLOADS[name].is_step:
            parameters = results[1]
        leaves = aj.tree.leaves(results)
        leaves[-1].block_until_ready()
        return leaves

    return run


if __name__ == "__main__":
    time_workload(sys.argv[1], partial(prepare, sys.argv[1]), float(sys.argv[2]))
