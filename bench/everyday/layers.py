"""The network that kernels of several topics share."""

from everyday.inputs import Input, weights
from everyday.libraries import Array, Library


def mlp(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    """Three layers, for one example."""
    return c @ xp.tanh(b @ xp.tanh(a @ x))


def mlp_weights(hidden: int, features: int = 64, outputs: int = 10) -> list[Input]:
    return [weights(hidden, features), weights(hidden, hidden), weights(outputs, hidden)]
