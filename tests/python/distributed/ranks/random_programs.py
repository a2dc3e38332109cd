"""Random programs on the ranks, against one process that plays them all: FIRST_SEED COUNT.

A value is a list with an entry for each rank that the process plays. The ranks differ on purpose:
one may send a constant or drop a result, and may unroll a loop or inline a call that another keeps.
"""

import random
import sys

import numpy as np

import adjoin as aj
from adjoin import distributed as ranks
from support.checks import assert_close, sample

SIZE = ranks.size()


class Real:
    played = (ranks.rank(),)
    style = ranks.rank()

    def all_sum(self, x):
        return [ranks.all_sum(x[0])]

    def all_gather(self, x):
        return [ranks.all_gather(x[0])]

    def reduce_scatter(self, x):
        return [ranks.reduce_scatter(x[0])]

    def broadcast(self, x, root):
        return [ranks.broadcast(x[0], root)]

    def exchange(self, a, b, periodic):
        return [[side] for side in ranks.exchange(a[0], b[0], periodic=periodic)]


class Played:
    played = range(SIZE)
    style = 0

    def all_sum(self, x):
        return [sum(x)] * SIZE

    def all_gather(self, x):
        return [aj.stack(x)] * SIZE

    def reduce_scatter(self, x):
        return list(sum(x))

    def broadcast(self, x, root):
        return [x[root]] * SIZE

    def exchange(self, a, b, periodic):
        before, after = (b[-1], a[0]) if periodic else [aj.zeros_like(a[0])] * 2
        return [before, *b[:-1]], [*a[1:], after]


LOCAL = [
    lambda a, b: aj.sin(a) * b,
    lambda a, b: aj.tanh(a + 0.5 * b[::-1]),
    lambda a, b: a.at[1].set(aj.sin(a[2] * b[0])),
    lambda a, b: a * aj.cos(aj.max(b)),
    lambda a, b: a,
    lambda a, b: aj.stop_gradient(b),
    lambda a, b: aj.full_like(a, 0.3),
]


class Program:
    """Maps a pair of values to a pair. Every run with one seed makes the same choices."""

    def __init__(self, world, seed, depth):
        self.world, self.seed, self.depth = world, seed, depth

    def __call__(self, pair):
        choices = random.Random(self.seed)
        steps = [self.local, self.local, self.collective, self.collective]
        if self.depth:
            steps += [self.loop, self.branch, self.mapped, self.call, self.recursion, self.inner]
        a, b = pair
        for _ in range(choices.randint(2, 4)):
            b, a = choices.choice(steps)(choices, a, b)
        return a, b

    def each(self, f, *values):
        return [f(*parts) for parts in zip(self.world.played, *values, strict=True)]

    def part(self, choices):
        return Program(self.world, choices.random(), self.depth - 1)

    def own(self, choices, options):
        return choices.choices(options, k=SIZE)[self.world.style]

    def local(self, choices, a, b):
        ops = choices.choices(LOCAL, [3, 3, 2, 1, 1, 1, 1], k=SIZE)
        return self.each(lambda r, a, b: ops[r](a, b), a, b), b

    def collective(self, choices, a, b):
        world, weights = self.world, aj.linspace(0.2, 0.7, SIZE)
        match choices.randrange(6):
            case 0:
                return self.each(lambda _, x: x / SIZE, world.all_sum(a)), b
            case 1:
                return self.each(lambda r, x: weights @ x / (r + 1), world.all_gather(a)), b
            case 2:
                return world.reduce_scatter(self.each(lambda _, x: weights[:, None] * x, a)), b
            case 3:
                return world.broadcast(a, choices.randrange(SIZE)), b
            case 4:
                firsts = world.all_sum(self.each(lambda _, x: x[0], a))
                return self.each(lambda _, x, y: x.at[2].set(aj.sin(y)), a, firsts), b
        return world.exchange(a, b, choices.random() < 0.5)

    def loop(self, choices, a, b):
        body, count = self.part(choices), choices.choice([0, 2, 3, 5])
        match self.own(choices, ["for", "while", "scan", "bisected", "unrolled"]):
            case "unrolled" if count < 5:
                for _ in range(count):
                    a, b = body((a, b))
                return a, b
            case "while":
                step = lambda state: (state[0] + 1, body(state[1]))  # noqa: E731
                return aj.while_loop(lambda state: state[0] < count, step, (0, (a, b)))[1]
            case "scan":
                return aj.scan(lambda pair, _: (body(pair), None), (a, b), length=count)[0]
            case style:
                bisects = style == "bisected"
                return aj.fori_loop(0, count, lambda _, x: body(x), (a, b), checkpoint=bisects)

    def branch(self, choices, a, b):
        is_taken = self.world.broadcast(self.each(lambda _, x: x[0] > 0.1234, a), 0)[0]
        return aj.cond(is_taken, self.part(choices), self.part(choices), (a, b))

    def mapped(self, choices, a, b):
        body, scales = self.part(choices), aj.linspace(0.5, 1, choices.choice([2, 5]))

        def instance(scale):
            return body((self.each(lambda _, x: scale * x, a), b))

        if self.own(choices, ["map", "map", "scan"]) == "map":
            stacked = aj.vmap(instance)(scales)
        else:
            stacked = aj.scan(lambda s, x: (s * 1.0, instance(s * x)), a[0][0] * 0 + 1, scales)[1]
        return aj.tree.map(lambda rows: scales @ rows / len(scales), stacked)

    def call(self, choices, a, b):
        body = self.part(choices)
        wrap = self.own(choices, [aj.function, aj.checkpoint, lambda f: f])
        f = wrap(lambda a, b: body((a, b)))
        return f(*f(a, b))

    def recursion(self, choices, a, b):
        body = self.part(choices)

        @aj.function(result_like=lambda _, pair: pair)
        def descend(depth, pair):
            return aj.cond(depth > 0, lambda: body(descend(depth - 1, pair)), lambda: pair)

        return descend(2, (a, b))

    def inner(self, choices, a, b):
        body = self.part(choices)
        if choices.random() < 0.5:
            slopes = aj.jvp(lambda a: body((a, b))[0], (a,), (b,))[1]
        else:
            slopes = aj.vjp(lambda a: body((a, b))[0], a)[1](b)[0]
        return self.each(lambda _, x: aj.tanh(x), slopes), b


def derivatives(world, seed):
    """The program's results, and some derivatives of it, for the ranks that `world` plays."""
    choices = random.Random(seed)
    program = Program(world, seed, choices.choice([1, 2, 2]))
    length = choices.choice([3, 20])
    x, v = ([aj.asarray(sample(length, seed=r + k)) for r in world.played] for k in (0, 100))
    counts = [choices.random() < 0.8 for _ in range(SIZE)]

    def f(x):
        a, b = program((x, [aj.cos(part) for part in x]))
        return program.each(lambda r, a, b: aj.sum(a * b) if counts[r] else aj.zeros(()), a, b)

    def slope(x):
        return aj.grad(lambda x: sum(f(x)))(x)

    def tangent(x):
        return aj.jvp(f, (x,), (v,))[1]

    second = choices.choice(
        [
            lambda x: aj.jvp(slope, (x,), (v,))[1],
            aj.grad(lambda x: sum(map(aj.vecdot, slope(x), v))),
            aj.grad(lambda x: sum(tangent(x))),
        ]
    )
    transforms = [f, slope, tangent] + [second] * (program.depth == 1)
    if choices.random() < 0.7:
        return aj.jit(lambda x: [transform(x) for transform in transforms])(x)
    # Outside jit, tangents follow at the end of a jvp, unless that is in a loop's body.
    world.style = 0
    return [transform(x) for transform in transforms]


def main(first, count):
    largest = []
    for seed in range(first, first + count):
        try:
            real = aj.tree.map(ranks.all_gather, [own for (own,) in derivatives(Real(), seed)])
            largest.append(np.abs(real[1]).max())
            if seed % SIZE == ranks.rank():
                assert_close(real, list(map(aj.stack, derivatives(Played(), seed))), 1e-9)
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
    assert np.count_nonzero(largest) >= count // 2
    print(f"rank {ranks.rank()} of {SIZE} passed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
