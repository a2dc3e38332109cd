"""Seeded sparse programs, whose patterns and values are checked against dense derivatives.

The pattern is found once, and must hold at inputs that take different branches and indices.
"""

import os
from random import Random

import numpy as np
import pytest

import adjoin as aj

FIRST_SEED, SEED_COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,60").split(","))
INPUTS = 12


def fixed_steps(random, n):
    """Functions of two vectors and a parameter, whose indices do not depend on any of them."""
    numbers = np.random.default_rng(random.randrange(1 << 30))
    shift, place, cut = random.randint(1, 3), random.randrange(n), random.randrange(1, n)
    width = random.choice([w for w in (2, 3, 4, 6, 18) if n % w == 0])
    picks, order = numbers.integers(0, n, n), numbers.permutation(n)
    mask = numbers.integers(0, 2, n).astype(float)
    matrix = numbers.normal(size=(n, n)) * (numbers.uniform(size=(n, n)) < 2 / n)

    def by_rows(f, *vectors):
        return aj.vmap(f)(*(aj.reshape(v, (-1, width)) for v in vectors)).reshape(-1)

    def piecewise(row, other):
        return aj.cond(row[0] > 0, lambda: other, lambda: aj.sin(row[::-1]) * other[-1])

    def edges(a, b):
        def element(i):
            return aj.cond(i % 3 == 0, lambda: a[i], lambda: a[i - 1] * b[(i * shift) % n])

        return aj.tabulate(n, element)

    def sometimes_summed(a, b):
        def row(i):
            def total():
                return aj.sum(aj.tabulate(17, lambda j: a[(i + j) % n]))

            return aj.cond(b[i] > 0, total, lambda: b[i])

        return aj.tabulate(n, row) / 4

    return [
        lambda a, b, p: aj.tanh(a * b + p),
        lambda a, b, p: a / (2 + aj.cos(b)) - aj.roll(b, shift),
        lambda a, b, p: aj.concat([b[:shift], a[:-shift] * b[shift:]]),
        lambda a, b, p: aj.concat([aj.sin(a[cut:]), b[:cut]]),
        lambda a, b, p: aj.pad(a[shift:] - a[:-shift], (shift - 1, 1)) * b,
        lambda a, b, p: a.at[place].set(b[place - 1] * a[0]),
        lambda a, b, p: a.at[place].set(aj.sin(aj.sum(b * a)) * b[0]),
        lambda a, b, p: a[picks] * b,
        lambda a, b, p: a.at[picks].add(b * b[order]),
        lambda a, b, p: a * mask + aj.sin(b) * (1 - mask),
        lambda a, b, p: aj.where(mask > 0, a, b[::-1] ** 2),
        lambda a, b, p: aj.where(a > p, a * a, b[order]),
        lambda a, b, p: aj.maximum(a, aj.roll(b, 1)),
        lambda a, b, p: aj.stop_gradient(aj.asarray(p)) * a + aj.floor(b),
        lambda a, b, p: a * b[place],
        lambda a, b, p: aj.sin(matrix @ a),
        lambda a, b, p: aj.reshape(a, (width, -1)).T.reshape(-1) * b,
        lambda a, b, p: by_rows(lambda row: row * aj.mean(row), a),
        lambda a, b, p: by_rows(piecewise, a, b),
        lambda a, b, p: by_rows(lambda row: aj.cumulative_sum(row) * row / width, a),
        lambda a, b, p: edges(a, b),
        lambda a, b, p: sometimes_summed(a, b),
    ]


def varying_steps(random, n):
    """Those whose course depends on the values."""
    shift, place = random.randint(1, 3), random.randrange(n)
    width = random.choice([2, 3])

    def by_rows(f, a):
        return aj.vmap(f)(aj.reshape(a, (-1, width))).reshape(-1)

    def pick(x, count):
        return aj.astype(aj.floor(aj.abs(x) * 7), aj.int64) % count

    def shrink(row):
        return aj.while_loop(lambda r: r[0] ** 2 > 0.1, lambda r: aj.sin(aj.roll(r, 1)) / 2, row)

    def rotate(a, count):
        return aj.fori_loop(0, count, lambda _, v: v.at[:6].set(aj.roll(v[:6], 1) * v[0]), a)

    def relax(a, b):
        def step(i, v):
            return aj.cond(b[i] > 0, lambda: v.at[i].set(v[i] * a[i - shift]), lambda: v)

        return aj.fori_loop(0, n, step, a)

    def delay(a, b):
        return aj.scan(lambda last, x: (x[0], aj.sin(last) * x[1]), b[0], (a, b))[1]

    def solve(row):
        return aj.linalg.solve(aj.outer(row, row) + 2 * aj.eye(width), row)

    @aj.function(result_like=0.0)
    def power(x, k):
        return aj.cond(k <= 0, lambda: x, lambda: aj.sin(x) * power(x, k - 1))

    smooth = aj.checkpoint(lambda a, b: a * aj.roll(b, shift))
    return [
        lambda a, b, p: a * b[pick(a[place], n)],
        lambda a, b, p: a.at[pick(p, n)].set(b[place] ** 2),
        lambda a, b, p: a.at[pick(b[:2], n)].add(a[:2] * b[3]),
        lambda a, b, p: by_rows(lambda row: row * row[pick(row[0], width)], a),
        lambda a, b, p: by_rows(lambda row: row.at[pick(row[1], width)].set(row[0] ** 2), a),
        lambda a, b, p: by_rows(lambda row: aj.sort(row) * aj.max(row), a),
        lambda a, b, p: aj.cond(p > 0, lambda: aj.roll(a, shift), lambda: a * b),
        lambda a, b, p: by_rows(shrink, a),
        lambda a, b, p: by_rows(solve, a),
        lambda a, b, p: rotate(a, pick(p, 4)),
        lambda a, b, p: relax(a, b),
        lambda a, b, p: delay(a, b),
        lambda a, b, p: a.at[place].set(aj.sum(b[:6][a[:6] > 0] ** 2)),
        lambda a, b, p: aj.vmap(lambda x, y: power(x, pick(y, 3)))(a, b),
        lambda a, b, p: smooth(a, b),
    ]


def draw_program(random, n):
    is_fixed = random.random() < 0.5
    chain = []
    for k in range(random.randint(1, 3)):
        draw = fixed_steps if is_fixed or random.random() < 0.4 else varying_steps
        chain.append((random.choice(draw(random, n)), random.randrange(k + 2)))

    def program(x, p):
        arrays = [x[n:], x[:n]]
        for step, other in chain:
            arrays.append(step(arrays[-1], arrays[other], p))
        return arrays[-1]

    return program


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEED_COUNT))
def test_sparse_derivatives_match_dense_ones(seed):
    random, numbers = Random(seed), np.random.default_rng(seed)
    n = random.choice([12, 36, 108])
    program, form = draw_program(random, n), random.choice(["csr", "csc", "coo"])

    def draw():
        return numbers.uniform(-1, 1, 2 * n), numbers.uniform(-1, 1), numbers.uniform(-1, 1, n)

    if seed % 2:
        f, make = lambda x, p, weights: program(x, p), aj.sparse.jacobian
        dense = aj.jit(aj.jacfwd(f))
    else:
        f, make = lambda x, p, weights: weights @ program(x, p), aj.sparse.hessian
        dense = aj.jit(aj.hessian(f))
    derivatives = [make(f, *draw(), format=form, method="colours")]
    try:
        derivatives.append(make(f, *draw(), format=form, method="direct"))
    except aj.ValueError as error:
        assert "does not suit" in str(error)
    compiled = [aj.jit(derivative) for derivative in derivatives]
    pattern = derivatives[0].pattern
    for _ in range(INPUTS):
        arguments = draw()
        expected = np.asarray(dense(*arguments))
        assert not np.any(expected[~pattern.to_scipy().toarray()])
        for values in compiled:
            actual = pattern.to_scipy(values(*arguments)).toarray()
            np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-11)
