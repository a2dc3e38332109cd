"""Random time loops over a whole ensemble, as JAX's `vmap` writes them, beside NumPy.

Each state has a short row for each instance, so the compiler may store it with the batch last.
ADJOIN_TEST_SEEDS=first,count runs other programs.
"""

import os
from random import Random

import pytest

from support.twins import check_beside_numpy, repeated, written

FIRST, COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,24").split(","))


def draw_program(seed):
    random = Random(seed)
    instances = random.choice([16, 20, 33, 64, 128, 1000])
    rows, columns = random.choice([(2, 2), (3, 2), (7, 2), (2, 5), (4, 6), (6, 1), (20, 3)])
    shape = instances, rows, columns

    def stages(xp, t, a, b):
        def stage(k, slopes):
            return written(slopes, (slice(None), k), xp.sin(b[:, k] + xp.mean(slopes, axis=1)))

        return repeated(xp, min(rows, 7), stage, 0.5 * a), b

    def regrouped(*to):
        return lambda xp, t, a, b: (xp.cos(a.reshape(to)[:, ::-1]).reshape(shape), b)

    moves = [
        stages,
        stages,
        regrouped(instances, -1),
        regrouped(instances, columns, rows),
        regrouped(-1, columns),
        regrouped(2, -1) if instances % 2 == 0 else regrouped(3, 11, -1),
        lambda xp, t, a, b: (b, a),
        lambda xp, t, a, b: (xp.sin(a + b),) * 2,
        lambda xp, t, a, b: (a - 0.5 * xp.mean(a, axis=0), b),
        lambda xp, t, a, b: (a, xp.sin(b + a[::-1])),
        lambda xp, t, a, b: (a, xp.sin(b + xp.mean(a * b, axis=2, keepdims=True))),
        lambda xp, t, a, b: (written(0.9 * a, 3, b[t]), b),
        lambda xp, t, a, b: (written(0.9 * a, (slice(None), t % rows), b[:, 0]), b),
        lambda xp, t, a, b: (a, written(0.9 * b, (slice(1, -1), 0, 0), a[2:, 1, 0])),
    ]
    chosen = random.choices(moves, k=random.randint(2, 5))
    steps = random.choice([5, 12])

    def program(xp, x):
        def step(t, state):
            # Otherwise some programs would forget their argument.
            state = state[0] + 0.1 * x, state[1]
            for move in chosen:
                state = move(xp, t, *state)
            return state

        a, b = repeated(xp, steps, step, (x if seed % 2 else xp.sin(x), xp.cos(x)))
        return a if seed % 3 == 0 else (a + xp.sin(b))[::-1]

    return program, shape


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_values_and_gradients(seed):
    check_beside_numpy(*draw_program(seed))
