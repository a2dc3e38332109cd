"""Random nests that fill a table cell by cell, beside plain Python.

They are large enough to be skewed into wavefronts where that is right, and to be padded.
ADJOIN_TEST_SEEDS=first,count runs other programs.
"""

import os
from random import Random

import pytest

from support.twins import check_beside_numpy, repeated, written

FIRST, COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,30").split(","))
MARGIN = 2


def draw_program(seed):
    random = Random(seed)
    rows, columns = random.choice([(16, 36), (21, 70), (40, 33), (35, 124), (124, 36), (50, 100)])
    shape = rows + 2 * MARGIN, columns + 2 * MARGIN
    reach = random.choice([1, 1, MARGIN])
    reads = [
        (random.randint(-reach, reach), random.randint(-reach, reach), random.uniform(-0.3, 0.3))
        for _ in range(random.randint(1, 4))
    ]
    upwards, leftwards, by_columns, carries, sums, is_flat = (
        random.random() < 0.3 for _ in range(6)
    )
    extra = random.choice([None] * 4 + ["edge", "neighbour", "mirror", "corner"])

    def place(i, j):
        i, j = (j, i) if by_columns else (i, j)
        return i * shape[1] + j if is_flat else (i, j)

    outer, inner = (columns, rows) if by_columns else (rows, columns)

    def program(xp, x):
        x = x.reshape(-1) if is_flat else x

        def fill_row(step, state):
            i = MARGIN + (outer - 1 - step if upwards else step)
            scale = xp.cos(x[place(i, 0)])
            table, total = state
            if extra == "edge":
                table = written(table, place(i, 1), xp.sin(table[place(i - 1, inner)]))

            def fill_cell(step, state):
                j = MARGIN + (inner - 1 - step if leftwards else step)
                table, carried = state
                cell = sum(w * table[place(i + di, j + dj)] for di, dj, w in reads)
                if extra == "mirror":
                    cell += 0.1 * table[place(i - 1, inner + 3 - j)]
                if extra == "corner":
                    cell += 0.1 * table[place(MARGIN, MARGIN)]
                cell = 0.8 * xp.sin(cell + scale * x[place(i, j)] + 0.2 * carried)
                if extra == "neighbour":
                    table = written(table, place(i + 1, j - 1), 0.5 * cell)
                return written(table, place(i, j), cell), cell if carries else carried

            table, last = repeated(xp, inner, fill_cell, (table, scale))
            return table, total + last if sums else total

        table, total = repeated(xp, outer, fill_row, (xp.cos(x), 0.0))
        # Flipped, so that the table is scratch and not the result itself.
        return xp.sin(table).reshape(shape)[::-1] + 0.01 * total

    return program, shape


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_values_and_gradients(seed):
    program, shape = draw_program(seed)
    check_beside_numpy(program, shape)
