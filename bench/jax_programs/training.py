"""A step of training with Optax, of networks in Flax and in Equinox."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .common import Program

CLASSES = 10


def training_step(predict: Callable[[Any, Any], Any], weights: Any, inputs: Any) -> Program:
    import jax
    import jax.numpy as jnp
    import optax

    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))

    def loss(weights: Any, inputs: Any, labels: Any) -> Any:
        logits = predict(weights, inputs)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    def step(weights: Any, state: Any, inputs: Any, labels: Any) -> Any:
        value, gradient = jax.value_and_grad(loss)(weights, inputs, labels)
        updates, state = optimizer.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state, value

    labels = jnp.asarray(np.random.default_rng(1).integers(CLASSES, size=len(inputs)))
    return step, (weights, optimizer.init(weights), inputs, labels)


def batch(*shape: int) -> Any:
    import jax.numpy as jnp

    return jnp.asarray(np.random.default_rng(0).normal(size=shape), jnp.float32)


def flax_step(forward: Callable[[Any], Any], inputs: Any) -> Program:
    import flax.linen as nn
    import jax

    class Network(nn.Module):  # type: ignore[misc]
        @nn.compact  # type: ignore[untyped-decorator]
        def __call__(self, x: Any) -> Any:
            return forward(x)

    network = Network()
    return training_step(network.apply, jax.jit(network.init)(jax.random.key(0), inputs), inputs)


def flax_mlp() -> Program:
    import flax.linen as nn

    def forward(x: Any) -> Any:
        for width in (512, 256):
            x = nn.relu(nn.Dense(width)(x))
        return nn.Dense(CLASSES)(x)

    return flax_step(forward, batch(128, 784))


def flax_cnn() -> Program:
    import flax.linen as nn

    def forward(x: Any) -> Any:
        for channels in (32, 64):
            x = nn.avg_pool(nn.relu(nn.Conv(channels, (3, 3))(x)), (2, 2), strides=(2, 2))
        return nn.Dense(CLASSES)(nn.relu(nn.Dense(256)(x.reshape(len(x), -1))))

    return flax_step(forward, batch(32, 28, 28, 1))


def flax_attention() -> Program:
    import flax.linen as nn

    def forward(x: Any) -> Any:
        mask = nn.make_causal_mask(x[..., 0])
        x += nn.MultiHeadDotProductAttention(num_heads=4)(nn.LayerNorm()(x), mask=mask)
        x += nn.Dense(128)(nn.gelu(nn.Dense(512)(nn.LayerNorm()(x))))
        return nn.Dense(CLASSES)(x.mean(axis=1))

    return flax_step(forward, batch(16, 64, 128))


def equinox_step(network: Any, inputs: Any) -> Program:
    import equinox as eqx
    import jax

    weights, static = eqx.partition(network, eqx.is_array)
    return training_step(lambda w, x: jax.vmap(eqx.combine(w, static))(x), weights, inputs)


def equinox_mlp() -> Program:
    import equinox as eqx
    import jax

    network = eqx.nn.MLP(32, CLASSES, 128, 3, activation=jax.nn.tanh, key=jax.random.key(0))
    return equinox_step(network, batch(256, 32))


def equinox_cnn() -> Program:
    import equinox as eqx
    import jax
    import jax.numpy as jnp

    keys = jax.random.split(jax.random.key(0), 3)
    layers = [
        eqx.nn.Conv2d(3, 16, 3, padding=1, key=keys[0]),
        eqx.nn.Lambda(jax.nn.relu),
        eqx.nn.MaxPool2d(2, 2),
        eqx.nn.Conv2d(16, 32, 3, padding=1, key=keys[1]),
        eqx.nn.Lambda(jax.nn.relu),
        eqx.nn.MaxPool2d(2, 2),
        eqx.nn.Lambda(jnp.ravel),
        eqx.nn.Linear(32 * 8 * 8, CLASSES, key=keys[2]),
    ]
    return equinox_step(eqx.nn.Sequential(layers), batch(32, 3, 32, 32))


def equinox_attention() -> Program:
    import equinox as eqx
    import jax

    class Block(eqx.Module):  # type: ignore[misc]
        attention: Any
        norms: Any
        mlp: Any
        head: Any

        def __call__(self, x: Any) -> Any:
            normal = jax.vmap(self.norms[0])(x)
            x += self.attention(normal, normal, normal)
            x += jax.vmap(self.mlp)(jax.vmap(self.norms[1])(x))
            return self.head(x.mean(axis=0))

    keys = jax.random.split(jax.random.key(0), 3)
    block = Block(
        eqx.nn.MultiheadAttention(4, 64, key=keys[0]),
        [eqx.nn.LayerNorm(64), eqx.nn.LayerNorm(64)],
        eqx.nn.MLP(64, 64, 256, 1, activation=jax.nn.gelu, key=keys[1]),
        eqx.nn.Linear(64, CLASSES, key=keys[2]),
    )
    return equinox_step(block, batch(8, 128, 64))
