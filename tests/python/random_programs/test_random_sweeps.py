"""Random loops of rolls, paddings, reshapes, stacks and updates, beside NumPy.

The arrays are large enough for ranges to be split, buffers to be rotated and reshapes to be fused.
ADJOIN_TEST_SEEDS=first,count runs other programs.
"""

import os
from random import Random

import numpy as np
import pytest

import adjoin as aj
from support.twins import check_beside_numpy

FIRST, COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,30").split(","))
SHAPES = [(24, 48), (6, 200), (300, 4), (36, 36), (400, 3), (12, 15), (2, 600)]


def updated(x, at, value):
    if isinstance(x, aj.Array):
        return x.at[at].set(value)
    x = x.copy()
    x[at] = value
    return x


def draw_step(random, shape):
    """A function of a library, two arrays of that shape and an integer, which gives a third."""
    axis, k = random.randrange(2), random.choice([1, 1, 2, 3, -1, -2, 17])
    mode = random.choice(["constant", "edge", "wrap", "reflect", "symmetric"])
    width, start = random.choice([(1, 0), (1, 2), (2, 1), (2, 4), (5, 3)])
    rows, columns = shape
    size = rows * columns
    split = random.choice([n for n in range(2, 40) if size % n == 0])
    window = slice(start, start + rows), slice(2 * width - start, 2 * width - start + columns)

    def positions(xp):
        return xp.arange(shape[axis])

    def place(i):
        return (k * i) % rows

    steps = [
        lambda xp, a, b, _: 0.5 * xp.roll(a, k, axis) + 0.4 * b,
        lambda xp, a, b, _: 0.5 * xp.roll(a, (k, 1), (0, 1)) - 0.3 * xp.roll(b, -k, axis),
        lambda xp, a, b, _: 0.6 * xp.pad(a, width, mode=mode)[window] + 0.3 * b,
        lambda xp, a, b, _: xp.flip(a, axis) * xp.cos(b),
        lambda xp, a, _, __: xp.take(a, xp.clip(positions(xp) + k, 0, shape[axis] - 1), axis=axis),
        lambda xp, a, _, __: xp.take(a, (k - positions(xp)) % shape[axis], axis=axis),
        lambda xp, a, _, __: xp.take(a, (positions(xp) * k // 2) % shape[axis], axis=axis),
        lambda xp, a, _, __: xp.take(a, np.roll(np.arange(shape[axis]), k), axis=axis),
        lambda xp, a, b, _: xp.concatenate([a[1:], b[:1]]),
        lambda xp, a, b, _: xp.concatenate([b[:, -1:], xp.sin(a[:, :-1])], axis=1),
        lambda xp, a, _, __: xp.sin(a.T).reshape(shape),
        lambda xp, a, b, _: xp.tanh(xp.sin(a).reshape(split, -1).T + 1).reshape(shape) - b / 3,
        lambda xp, a, b, _: xp.mean(xp.sin(a).reshape(-1, split), axis=1)[0] + b,
        lambda xp, a, b, _: (
            xp.repeat(xp.mean(xp.cos(a).reshape(-1, split), 1), split).reshape(shape) * b
        ),
        lambda xp, a, b, i: xp.stack([xp.sin(a), xp.roll(b, k, axis), a * b / 2])[i % 3],
        lambda xp, a, b, _: xp.mean(xp.sin(a[:, None, :2] - b[None, :5, :2]), (1, 2))[:, None] + b,
        lambda _, a, b, __: a / (2 + b * b) / 3 - b / 7,
        lambda xp, a, b, i: a + updated(xp.zeros_like(a), place(i), xp.sin(b[1])),
        lambda xp, a, b, i: a - 0.5 * updated(xp.zeros_like(a), (place(i), 1), b[0, 0]),
        lambda xp, a, b, i: xp.where(i % 2 == 0, updated(a, place(i), xp.sin(b[0])), a),
        lambda xp, a, b, i: xp.where((xp.arange(rows) == i + k)[:, None], xp.cos(b), a),
        lambda xp, a, b, i: updated(a, (place(i), 0), xp.sin(b[1, 1] + a[0, 0])),
        lambda _, a, __, ___: a,
    ]
    return random.choice(steps)


def draw_program(seed):
    random = Random(seed)
    shape = random.choice(SHAPES)
    steps = [
        (draw_step(random, shape), random.random(), random.random())
        for _ in range(random.randint(1, 4))
    ]
    kept = [random.random() for _ in range(random.randint(1, 3))]
    count = random.choice([1, 5, 6, 7, 33])

    def pick(arrays, share):
        return arrays[int(share**0.5 * len(arrays))]

    def program(xp, x):
        def body(state, i):
            arrays = list(state)
            for step, first, second in steps:
                arrays.append(step(xp, pick(arrays, first), pick(arrays, second), i))
            state = (arrays[-1], *(pick(arrays, share**2) for share in kept[1:]))
            return state, xp.exp(xp.sin(state[0][1, 0]))

        state = tuple(xp.sin(x + k) for k in range(len(kept)))
        if xp is aj:
            state, outputs = aj.scan(body, state, aj.arange(count))
        else:
            outputs = []
            for i in range(count):
                state, output = body(state, i)
                outputs.append(output)
        weighted = sum((k + 1) * array for k, array in enumerate(state))
        return weighted + xp.mean(xp.asarray(outputs))

    return program, shape


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_values_and_gradients(seed):
    check_beside_numpy(*draw_program(seed), tolerance=1e-8)
