"""Loops in which each step needs the one before."""

from everyday.inputs import f32, f64, positive_definite, weights
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def rnn(xp: Library, w: Array, u: Array, xs: Array) -> Array:
    def step(h: Array, x: Array) -> tuple[Array, Array]:
        h = xp.tanh(h @ w + x @ u)
        return h, h

    return xp.scan(step, xp.zeros_like(xs[0]), xs)[1]


def gru(xp: Library, w: Array, u: Array, xs: Array) -> Array:
    def step(h: Array, x: Array) -> tuple[Array, Array]:
        a, b = xp.split(x @ u, 3, axis=-1), xp.split(h @ w, 3, axis=-1)
        update, reset = xp.sigmoid(a[0] + b[0]), xp.sigmoid(a[1] + b[1])
        h = (1 - update) * h + update * xp.tanh(a[2] + reset * b[2])
        return h, h

    return xp.scan(step, xp.zeros_like(xs[0]), xs)[1]


def grus(xp: Library, w: Array, u: Array, sequences: Array) -> Array:
    return xp.vmap(lambda xs: gru(xp, w, u, xs))(sequences)


def richardson(xp: Library, a: Array, b: Array) -> Array:
    return xp.fori_loop(0, 30, lambda _, x: x + 0.1 * (b - a @ x), b)


def hidden_markov(xp: Library, transitions: Array, emissions: Array) -> Array:
    def step(state: Array, emission: Array) -> tuple[Array, None]:
        return xp.logsumexp(state[:, None] + transitions, axis=0) + emission, None

    return xp.scan(step, emissions[0], emissions)[0]


def garch(xp: Library, p: Array, returns: Array) -> Array:
    def step(variance: Array, r: Array) -> tuple[Array, Array]:
        following = p[0] ** 2 + 0.1 * r * r + 0.8 * variance * xp.sigmoid(p[1])
        return following, xp.log(variance) + (r - p[2]) ** 2 / variance

    return xp.sum(xp.scan(step, p[0] ** 2 + 1, returns)[1])


def add_one_hot_rows(xp: Library, x: Array) -> Array:
    def step(i: Array, total: Array) -> Array:
        return total + xp.zeros_like(total).at[i].add(x[i])

    return xp.fori_loop(0, len(x), step, xp.zeros_like(x))


def write_chosen_rows(xp: Library, x: Array) -> Array:
    def step(i: Array, rows: Array) -> Array:
        return xp.where(x[i, 0] > 0, rows.at[i].set(x[i]), rows)

    return xp.fori_loop(0, len(x), step, xp.zeros_like(x))


KERNELS = [
    Kernel("rnn_128_b1", rnn, [weights(128, 128), weights(128, 128), f32(500, 128)]),
    Kernel("rnn_128_b32", rnn, [weights(128, 128), weights(128, 128), f32(100, 32, 128)]),
    Kernel("gru_128_b32", gru, [weights(128, 384), weights(128, 384), f32(50, 32, 128)]),
    Kernel("gru_128_vmap32", grus, [weights(128, 384), weights(128, 384), f32(32, 50, 128)]),
    Kernel("cg_dense", richardson, [positive_definite(500), f64(500)]),
    Kernel("hmm_forward", hidden_markov, [f64(50, 50), f64(300, 50)]),
    Kernel("garch", garch, [f64(3), f64(20000)]),
    Kernel("loop_one_hot_add", add_one_hot_rows, [f64(2000, 8)], has_gradient=False),
    Kernel("loop_masked_write", write_chosen_rows, [f64(2000, 8)], has_gradient=False),
]
