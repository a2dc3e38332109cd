"""For programs that are written once, and run both by Adjoin and as plain Python on NumPy."""

import numpy as np

import adjoin as aj
from support.checks import sample
from support.ways import assert_near


def written(table, at, value):
    """NumPy's array is changed in place."""
    if isinstance(table, aj.Array):
        return table.at[at].set(value)
    table[at] = value
    return table


def repeated(xp, count, step, state):
    if xp is aj:
        return aj.fori_loop(0, count, step, state)
    for i in range(count):
        state = step(i, state)
    return state


def check_beside_numpy(program, shape, tolerance=1e-9):
    """Compares the value and the gradient of `program(xp, x)`, which keeps the shape of `x`."""
    x, weights, direction = (sample(*shape, seed=k) for k in range(3))
    # A complex step has no cancellation.
    stepped = program(np, x + 1e-100j * direction)
    assert_near(aj.jit(lambda x: program(aj, x))(x), stepped.real, tolerance)
    gradient = aj.jit(aj.grad(lambda x: aj.sum(program(aj, x) * weights)))(x)
    change, terms = stepped.imag * 1e100 * weights, np.asarray(gradient) * direction
    assert abs(np.sum(terms) - np.sum(change)) <= tolerance * np.sum(abs(change) + abs(terms))
