"""Random loops that update an array in place, beside plain Python.

Some have iterations that do not depend on each other, and so get lanes. The others miss that
narrowly. ADJOIN_TEST_SEEDS=first,count runs other programs.
"""

import os
from random import Random

import pytest

from support.twins import check_beside_numpy, repeated, written

FIRST, COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,40").split(","))
ROWS = 4


def draw_program(seed):
    random = Random(seed)
    count = random.choice([7, 16, 37, 64, 300, 5000])
    step = random.choice([1, 1, 1, 2, 3, -1, -2])
    length = 8 * count + 9
    is_flat, is_transposed, has_a_branch = (random.random() < 0.3 for _ in range(3))
    shape = (length, ROWS) if is_transposed else (ROWS, length)

    def draw_access():
        own_step = random.choice([step] * 10 + [0, -step, 1])
        shift = random.choice([0] * 6 + [1, -1, 2, count - 1, count])
        return random.choice([0, 0, 0, 1, 2]), own_step, 4 * count + shift

    reads = [draw_access() for _ in range(random.randint(0, 3))]
    writes = [draw_access() for _ in range(random.randint(1, 2))]
    adds = random.random() < 0.3

    def place(access, t, i):
        row, column = access[0] + t, access[1] * i + access[2]
        at = (column, row) if is_transposed else (row, column)
        return at[0] * shape[1] + at[1] if is_flat else at

    def program(xp, x):
        x = x.reshape(-1) if is_flat else x

        def sweep(t, table):
            def visit(i, table):
                value = xp.sin(x[place(writes[0], 0, i)] + t)
                value += sum(0.25 * xp.sin(table[place(read, t, i)]) for read in reads)
                for k, write in enumerate(writes):
                    at = place(write, t, i)
                    new = value / (k + 1) + (0.5 * table[at] if adds else 0)
                    if has_a_branch:
                        new = xp.where(i % 3 == k, table[at], new)
                    table = written(table, at, new)
                return table

            return repeated(xp, count, visit, table)

        return xp.sin(repeated(xp, 2, sweep, xp.cos(x))).reshape(shape)[::-1]

    return program, shape


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_values_and_gradients(seed):
    check_beside_numpy(*draw_program(seed))
