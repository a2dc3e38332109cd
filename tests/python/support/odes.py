"""Standard initial value problems, which SciPy can run too."""

import numpy as np
import pytest

import adjoin as aj

EXPLICIT = ["RK23", "RK45", "DOP853", "Tsit5"]
STIFF = ["Radau", "Rodas5P"]
each_method = pytest.mark.parametrize("method", EXPLICIT + STIFF)
each_stiff_method = pytest.mark.parametrize("method", STIFF)
each_family = pytest.mark.parametrize("method", ["Tsit5", *STIFF])
TIGHT = {"rtol": 1e-10, "atol": 1e-12}

RATES = np.array([1.5, 1.0, 3.0, 1.0])
ROBERTSON_RATES = np.array([0.04, 3e7, 1e4])
HIRES_RATES = np.array([280, 1.71, 1.81])
HIRES_START = [1, 0, 0, 0, 0, 0, 0, 0.0057]
BRUSSELATOR_RATES = np.array([1, 3, 0.02])


def lotka_volterra(t, y, p):
    return [y[0] * (p[0] - p[1] * y[1]), y[1] * (p[3] * y[0] - p[2])]


def robertson(t, y, p):
    slow, fast, back = p[0] * y[0], p[1] * y[1] ** 2, p[2] * y[1] * y[2]
    return [back - slow, slow - back - fast, fast]


def hires(t, y, p):
    binding = p[0] * y[5] * y[7]
    return [
        -p[1] * y[0] + 0.43 * y[1] + 8.32 * y[2] + 0.0007,
        p[1] * y[0] - 8.75 * y[1],
        -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4],
        8.32 * y[1] + p[1] * y[2] - 1.12 * y[3],
        -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6],
        -binding + 0.69 * y[3] + p[1] * y[4] - 0.43 * y[5] + 0.69 * y[6],
        binding - p[2] * y[6],
        p[2] * y[6] - binding,
    ]


def brusselator(t, y, p):
    xp = aj if isinstance(y, aj.Array) else np
    n = len(y) // 2
    u, v = y[:n], y[n:]

    def diffusion(w, edge):
        padded = xp.concat([xp.full(1, edge), w, xp.full(1, edge)])
        return p[2] * (n + 1) ** 2 * (padded[:-2] - 2 * w + padded[2:])

    reaction = u * u * v - p[1] * u
    return xp.concat([p[0] - u + reaction + diffusion(u, 1.0), diffusion(v, 3.0) - reaction])


def brusselator_start(unknowns):
    x = np.arange(1, unknowns // 2 + 1) / (unknowns // 2 + 1)
    return np.concat([1 + np.sin(2 * np.pi * x), np.full_like(x, 3)])


def event(function, **attributes):
    vars(function).update(attributes)
    return function
