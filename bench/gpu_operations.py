"""Times large operations on a GPU, under the library that BENCH_LIBRARY names: SECONDS NAME...

They share one process, since starting it takes longer than any of them does.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from network_inputs import summarise
from programs import Array, Case, kalman, lib, xp
from run_program import waiting_call
from timing import report


def draw(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def with_gradient(f: Callable[..., Array]) -> Callable[..., Any]:
    def both(cotangent: Array, *arguments: Array) -> Any:
        y, pullback = lib.vjp(f, *arguments)
        return y, pullback(cotangent)

    return both


def normalise(x: Array, scale: Array, bias: Array) -> Array:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred**2, axis=-1, keepdims=True) + 1e-5) * scale + bias


def attend(query: Array, key: Array, value: Array) -> Array:
    def heads(x: Array) -> Array:
        return xp.transpose(xp.reshape(x, (*x.shape[:2], 12, 64)), (0, 2, 1, 3))

    scores = heads(query) @ xp.swapaxes(heads(key), 2, 3) / 8
    mixed = lib.nn.softmax(scores, axis=-1) @ heads(value)
    return xp.reshape(xp.transpose(mixed, (0, 2, 1, 3)), query.shape)


def embedding_gradient() -> Case:
    tokens = np.random.default_rng(0).integers(50_257, size=1024)
    gradient = lib.grad(lambda table, tokens: xp.sum(xp.tanh(table[tokens])))
    return gradient, (draw(50_257, 768), tokens)


def cholesky() -> Case:
    a = draw(2048, 2048).astype(np.float64)
    return xp.linalg.cholesky, (a @ a.T + 2048 * np.eye(2048),)


def kalman_filters() -> Case:
    gradient, (model, readings) = kalman()
    batch = np.random.default_rng(0).normal(size=(20_000, 100, readings.shape[1]))
    return lib.vmap(gradient, (None, 0)), (model, batch)


def predation(_: Array, y: Array, rates: Array) -> Array:
    meetings = y[0] * y[1]
    return xp.stack([rates[0] * y[0] - rates[1] * meetings, rates[2] * meetings - rates[3] * y[1]])


def last_prey(rates: Array) -> Array:
    """Of Lotka-Volterra, by about 80 adaptive steps of Tsit5."""
    if lib.__name__ != "jax":
        solve = lib.integrate.solve_ivp
        return solve(
            predation, (0, 10), xp.ones(2), "Tsit5", args=(rates,), rtol=1e-6, atol=1e-6
        ).y[0, -1]
    diffrax = import_module("diffrax")
    # Room for every step spares Diffrax its recomputation.
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(predation), diffrax.Tsit5(), 0.0, 10.0, None, xp.ones(2), rates,
        stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-6),
        adjoint=diffrax.RecursiveCheckpointAdjoint(checkpoints=MOST_STEPS), max_steps=MOST_STEPS,
    )  # fmt: skip
    return solution.ys[-1, 0]


def ode_ensemble() -> Case:
    spread = np.random.default_rng(0).uniform(0.9, 1.1, (100_000, 4))
    return lib.vmap(lib.value_and_grad(last_prey)), (spread * [1.5, 1.0, 1.0, 3.0],)


MOST_STEPS = 160
ROWS = (32_768, 768)
SQUARE = (8192, 8192)
OPERATIONS: dict[str, Callable[[], Case]] = {
    "add": lambda: (lambda x, y: 2 * x + y, (draw(*ROWS), draw(*ROWS, seed=1))),
    "transpose": lambda: (lambda x: x.T, (draw(*SQUARE),)),
    "sum_of_squares": lambda: (lambda x: xp.sum(x * x), (draw(*SQUARE),)),
    "column_sums": lambda: (partial(xp.sum, axis=0), (draw(*ROWS),)),
    "softmax": lambda: (lib.nn.softmax, (draw(*ROWS),)),
    "long_softmax": lambda: (lib.nn.softmax, (draw(*SQUARE),)),
    "normalise": lambda: (normalise, (draw(*ROWS), draw(768), draw(768, seed=1))),
    "normalise_gradient": lambda: (
        with_gradient(normalise),
        (draw(*ROWS, seed=1), draw(*ROWS), draw(768), draw(768, seed=1)),
    ),
    "matrix_vector": lambda: (xp.matmul, (draw(*SQUARE), draw(8192))),
    "vector_matrix": lambda: (xp.matmul, (draw(8192), draw(*SQUARE))),
    "attention_gradient": lambda: (
        with_gradient(attend),
        tuple(draw(32, 128, 768, seed=seed) for seed in range(4)),
    ),
    "embedding_gradient": embedding_gradient,
    "cumsum": lambda: (xp.cumsum, (draw(2**24),)),
    "sort": lambda: (xp.sort, (draw(2**22),)),
    "cholesky": cholesky,
    "fft": lambda: (lambda x: xp.abs(xp.fft.fft(x)), (draw(4096, 1024),)),
    "kalman_filters": kalman_filters,
    # Last, since Diffrax may be missing.
    "ode_ensemble": ode_ensemble,
}


def main(seconds: str, *names: str) -> None:
    for name in names:
        run = waiting_call(*OPERATIONS[name]())
        report(run, lambda result: [summarise(x) for x in lib.tree.leaves(result)], float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
