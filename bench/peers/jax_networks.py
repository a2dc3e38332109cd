"""Times one of the network workloads under JAX: NAME SECONDS."""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp

from jax_settings import synchronous_jax
from network_inputs import HEADS, LEARNING_RATE, WORKLOADS, time_workload


def dense(p: Any, name: str, x: Any) -> Any:
    return x @ p[name].T + p[f"{name}_bias"]


def norm(p: Any, name: str, x: Any, axes: Any = -1, shape: Any = -1) -> Any:
    y = (x - x.mean(axes, keepdims=True)) * jax.lax.rsqrt(x.var(axes, keepdims=True) + 1e-5)
    return y * p[f"{name}_scale"].reshape(shape) + p[f"{name}_bias"].reshape(shape)


def layer_norm(p: Any, x: Any) -> Any:
    return x + jax.nn.gelu(norm(p, "norm", x))


def batch_norm(p: Any, x: Any) -> Any:
    return jax.nn.relu(norm(p, "norm", x, (0, 2, 3), (-1, 1, 1)))


def mlp(p: Any, x: Any) -> Any:
    for name in ("first", "second"):
        x = jax.nn.relu(dense(p, name, x))
    return dense(p, "last", x)


def cnn(p: Any, x: Any) -> Any:
    """Channels last, which is JAX's faster layout."""
    x = x.transpose(0, 2, 3, 1)
    for name in ("first", "second"):
        layouts = ("NHWC", "OIHW", "NHWC")
        x = jax.lax.conv_general_dilated(x, p[name], (1, 1), "SAME", dimension_numbers=layouts)
        x = jax.nn.relu(norm(p, name, x, (0, 1, 2)))
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return dense(p, "last", x.transpose(0, 3, 1, 2).reshape(len(x), -1))


def transformer(p: Any, x: Any) -> Any:
    h = norm(p, "first", x)
    heads = [dense(p, n, h).reshape(*x.shape[:2], HEADS, -1) for n in ("query", "key", "value")]
    x = x + dense(p, "mix", jax.nn.dot_product_attention(*heads).reshape(x.shape))
    return x + dense(p, "down", jax.nn.gelu(dense(p, "up", norm(p, "second", x))))


NETWORKS = {f.__name__: f for f in (layer_norm, batch_norm, mlp, cnn, transformer)}


@cache
def compiled(name: str) -> Any:
    network = NETWORKS[name]

    def loss_of(p: Any, x: Any, labels: Any) -> Any:
        return -jax.nn.log_softmax(network(p, x))[jnp.arange(len(labels)), labels].mean()

    def step(p: Any, x: Any, labels: Any) -> Any:
        loss, gradient = jax.value_and_grad(loss_of)(p, x, labels)
        return loss, jax.tree.map(lambda w, g: w - LEARNING_RATE * g, p, gradient)

    def forward_and_backward(p: Any, x: Any, cotangent: Any) -> Any:
        y, pullback = jax.vjp(network, p, x)
        return y, pullback(cotangent)

    if WORKLOADS[name].is_step:
        return jax.jit(step, donate_argnums=0)
    return jax.jit(forward_and_backward)


def prepare(name: str, *inputs: Any) -> Callable[[], Any]:
    parameters, x, target = jax.tree.map(jnp.array, inputs)

    def run() -> Any:
        nonlocal parameters
        results = jax.block_until_ready(compiled(name)(parameters, x, target))
        if WORKLOADS[name].is_step:
            parameters = results[1]
        return jax.tree.leaves(results)

    return run


if __name__ == "__main__":
    synchronous_jax(has_f64=False)
    time_workload(sys.argv[1], partial(prepare, sys.argv[1]), float(sys.argv[2]))
