"""Random chains of layers on images large enough for layouts, threads and in-place loops to matter.

Each step is written once for Adjoin and once for NumPy. ADJOIN_TEST_SEEDS=first,count runs others.
"""

import os
from random import Random

import numpy as np
import pytest

import adjoin as aj
from adjoin import nn
from support import layer_reference as reference

FIRST, COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,12").split(","))


def along_channels(vector, x):
    return vector.reshape(-1, *[1] * (x.ndim - 2))


def convolve(random, x):
    rank, groups = x.ndim - 2, random.choice([g for g in (1, 1, 2) if x.shape[1] % g == 0])
    window = [random.randint(1, 3) for _ in range(rank)]
    outputs = random.choice([x.shape[1], 4, 16, 18])
    options = {"stride": random.choice([1, 1, 2]), "padding": 1, "groups": groups}
    return (
        [(outputs, x.shape[1] // groups, *window), (outputs,)],
        lambda x, w, b: nn.conv(x, w / 4, b, **options),
        lambda x, w, b: reference.conv(x, w / 4, **options) + along_channels(b, x),
    )


def pool(random, _):
    name = random.choice(["max_pool", "average_pool"])
    arguments = random.randint(2, 3), random.randint(1, 2), 1
    ours, theirs = getattr(nn, name), getattr(reference, name)
    return [], lambda x: ours(x, *arguments), lambda x: theirs(x, *arguments)


def batch_norm(_, x):
    axes, running = (0, *range(2, x.ndim)), nn.RunningStatistics(*np.ones((2, x.shape[1])))
    return (
        [x.shape[1:2]],
        lambda x, scale: nn.batch_norm(x, running, scale, eps=0.1)[0],
        lambda x, scale: reference.normalise(x, axes, 0.1) * along_channels(scale, x),
    )


def some_axes(random, x):
    return tuple(sorted(random.sample(range(x.ndim), random.randint(1, x.ndim - 1))))


def layer_norm(random, x):
    axes = some_axes(random, x)
    return (
        [],
        lambda x: nn.layer_norm(x, axis=axes, eps=0.1),
        lambda x: reference.normalise(x, axes, 0.1),
    )


def array_function(random, x):
    axes, axis = some_axes(random, x), random.randrange(1, x.ndim)
    features = x.shape[-1]
    shapes, f = random.choice(
        [
            ([], lambda xp, x: xp.tanh(x) + x),
            ([x.shape], lambda xp, x, y: xp.sin(x * y) + y),
            ([], lambda xp, x: x - xp.sin(3 * xp.mean(x, axis=axes, keepdims=True))),
            ([], lambda xp, x: x + xp.max(x, axis=axis, keepdims=True)),
            ([], lambda xp, x: xp.flip(x, axis=axis) * xp.cos(x)),
            ([], lambda xp, x: xp.concat([x, xp.tanh(x[:, ::2])], axis=1)),
            ([], lambda xp, x: xp.moveaxis(x, -1, 1)),
            ([(features, features), (features,)], lambda xp, x, w, b: x @ w / 4 + b),
        ]
    )
    return shapes, lambda *inputs: f(aj, *inputs), lambda *inputs: f(np, *inputs)


class Network:
    def __init__(self, seed):
        random, self.numbers = Random(seed), np.random.default_rng(seed)
        spatial = random.choice([(90,), (3, 3), (7, 7), (20, 17), (5, 6, 7)])
        x = self.numbers.normal(size=(random.choice([1, 2, 9]), random.choice([3, 16]), *spatial))
        self.inputs, self.steps = [x], []
        kinds = [convolve, convolve, pool, batch_norm, layer_norm, *[array_function] * 4]
        for _ in range(random.randint(2, 6)):
            shapes, ours, theirs = random.choice(kinds)(random, x)
            used = slice(len(self.inputs), len(self.inputs) + len(shapes))
            self.inputs += [self.numbers.normal(size=shape) for shape in shapes]
            y = theirs(x, *self.inputs[used])
            is_residual = y.shape == x.shape and random.random() < 0.4
            self.steps.append((used, {aj: ours, np: theirs}, is_residual))
            x = x + y if is_residual else y
        self.result = x

    def run(self, library, inputs):
        x = inputs[0]
        for used, functions, is_residual in self.steps:
            y = functions[library](x, *inputs[used])
            x = x + y if is_residual else y
        return x


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_values_and_gradients_match_numpy(seed):
    network = Network(seed)
    dtype, tolerance = (aj.float32, 2e-4) if seed % 3 else (aj.float64, 1e-7)
    cotangent = network.numbers.normal(size=network.result.shape)

    def step(inputs, cotangent):
        y, pullback = aj.vjp(lambda inputs: network.run(aj, inputs), inputs)
        return y, aj.tree.map(
            lambda x, g: x + g, inputs, pullback(aj.astype(cotangent, y.dtype))[0]
        )

    dynamic = {"dynamic_axes": {1: 0}} if seed % 4 == 0 else {}
    compiled = aj.jit(step, donate_argnums=0, **dynamic)
    y, moved = compiled([aj.asarray(x, dtype=dtype) for x in network.inputs], cotangent)
    assert np.abs(y - network.result).max() <= tolerance * np.abs(network.result).max()

    directions = [network.numbers.normal(size=x.shape) for x in network.inputs]
    pairs = list(zip(network.inputs, directions, strict=True))
    ahead, behind = (network.run(np, [x + h * d for x, d in pairs]) for h in (1e-7, -1e-7))
    gradients = [np.asarray(new, float) - x for new, x in zip(moved, network.inputs, strict=True)]
    slope = sum(map(np.vdot, gradients, directions))
    size = sum(map(np.linalg.norm, gradients)) + 1
    assert abs(slope - np.vdot(cotangent, ahead - behind) / 2e-7) < 10 * tolerance * size
