"""Random programs over the whole library, written once for Adjoin and for JAX.

A step takes a library and two matrices of one shape, and gives another. Steps are smooth almost
everywhere and keep their numbers near 1, so that rounding errors stay small.
"""

from random import Random

import numpy as np

import adjoin as aj


def with_jax():
    """JAX under Adjoin's names."""
    import jax
    from jax import lax
    from jax import numpy as jnp
    from jax.scipy import linalg, special

    jax.config.update("jax_enable_x64", True)

    class Names:
        def __init__(self, *modules, **names):
            self.modules = modules
            self.__dict__.update(names)

        def __getattr__(self, name):
            return next(getattr(each, name) for each in self.modules if hasattr(each, name))

    def while_loop(goes_on, body, state):
        # JAX reverses only a loop of known length.
        def step(_, state):
            return lax.cond(goes_on(state), body, lambda same: same, state)

        return lax.fori_loop(0, MOST_PASSES, step, state)

    def fixed_point(f, start):
        return lax.fori_loop(0, 50, lambda _, x: f(x), start)

    def layer_norm(x, axis, eps):
        return jax.nn.standardize(x - x.mean(axis, keepdims=True), axis, epsilon=eps)

    def conv(x, weight, padding, dilation):
        return lax.conv_general_dilated(
            x, weight, (1, 1), [(padding,) * 2] * 2, None, (dilation,) * 2
        )

    def average_pool(x, window, stride, padding):
        pads = [(0, 0)] * 2 + [(padding, padding)] * 2
        sums = lax.reduce_window(
            x, 0.0, lax.add, (1, 1, window, window), (1, 1, stride, stride), pads
        )
        return sums / window**2

    return Names(
        jnp,
        special,
        jax,
        lax,
        jax.nn,
        # JAX 0.10's own atan is wrong for large arrays on some processors.
        atan=lambda x: jnp.atan2(2 * x, 2.0),
        lgamma=special.gammaln,
        linalg=Names(jnp.linalg, linalg),
        nn=Names(
            jax.nn,
            layer_norm=layer_norm,
            conv=conv,
            average_pool=average_pool,
            gelu=lambda x: jax.nn.gelu(x, approximate=False),
        ),
        while_loop=while_loop,
        fixed_point=fixed_point,
        tabulate=lambda n, f: jax.vmap(f)(jnp.arange(n)),
        function=lambda f: f,
    )


MOST_PASSES = 6
ANYWHERE = [
    "sin",
    "cos",
    "tanh",
    "atan",
    "asinh",
    "erf",
    "erfc",
    "ndtr",
    "sigmoid",
    "square",
    "abs",
    "relu",
    "negative",
]
NEAR_ZERO = ["exp", "expm1", "log1p", "tan", "asin", "acos", "atanh", "sinh", "cosh"]
ABOVE_ONE = ["sqrt", "cbrt", "log", "log2", "log10", "acosh", "lgamma", "digamma", "reciprocal"]
BINARY = [
    "add",
    "subtract",
    "multiply",
    "atan2",
    "hypot",
    "logaddexp",
    "maximum",
    "minimum",
    "copysign",
]
ACTIVATIONS = [
    "leaky_relu",
    "elu",
    "gelu",
    "silu",
    "log_sigmoid",
    "softplus",
    "softmax",
    "log_softmax",
]
REDUCTIONS = ["sum", "prod", "mean", "var", "max", "min", "median", "logsumexp"]


def element_wise(random, _):
    def of(names, operand):
        name = random.choice(names)
        return lambda xp, a, b: getattr(xp, name)(operand(xp, a, b))

    binary, activation = random.choice(BINARY), random.choice(ACTIVATIONS)
    rounding = random.choice(["floor", "ceil", "round", "trunc", "sign"])
    return [
        of(ANYWHERE, lambda xp, a, b: a + b / 3 + 0.0371),
        of(NEAR_ZERO, lambda xp, a, b: 0.8 * xp.sin(a - b / 2)),
        of(ABOVE_ONE, lambda xp, a, b: 1.3 + a * a + b * b),
        lambda xp, a, b: getattr(xp, binary)(a + 0.0123, b * 0.7 - 0.0456),
        lambda xp, a, b: getattr(xp.nn, activation)(a + 0.0371) + b / 2,
        lambda xp, a, b: getattr(xp, rounding)(2.3 * a + 0.0371) * b,
        lambda xp, a, b: xp.pow(1.5 + xp.sin(a), b),
        lambda xp, a, b: xp.remainder(3 * a + 0.0371, 1.1 + b * b),
        lambda xp, a, b: xp.ndtri(0.5 + 0.45 * xp.sin(a + b)),
        lambda xp, a, b: xp.where(a > b + 0.0123, xp.sin(a), xp.clip(b, -0.4321, 0.6789)),
        lambda xp, a, b: xp.polyval(b[0, :3], a),
        lambda xp, a, b: xp.interp(a + 0.0371, xp.linspace(-1, 1, b.shape[1]), b[0]),
        lambda xp, a, b: a * xp.stop_gradient(b),
    ]


def along_axes(random, shape):
    axis, reduction = random.randrange(2), random.choice(REDUCTIONS)
    rows, columns = shape
    # Ties would leave the derivative to each library's choice.
    apart = np.random.default_rng(random.getrandbits(32)).uniform(-0.1, 0.1, shape)
    return [
        lambda xp, a, b: b + getattr(xp, reduction)(a + apart, axis=axis, keepdims=True),
        lambda xp, a, b: b * xp.std(a + apart),
        lambda xp, a, b: xp.cumsum(a * b, axis=axis) / shape[axis],
        lambda xp, a, b: xp.cumprod(1 + a / shape[axis], axis=axis) * b,
        lambda xp, a, b: xp.sort(a + apart, axis=axis) * b,
        lambda xp, a, b: xp.take_along_axis(b, xp.argsort(a + apart, axis=axis), axis=axis) + a,
        lambda xp, a, b: a + b[xp.argmax(a[:, 0] + apart[:, 0])],
        lambda xp, a, b: a * xp.trapezoid(b, axis=0) / rows,
        lambda xp, a, b: xp.diff(xp.concat([a, b[:, :1]], axis=1), axis=1),
        lambda xp, a, b: xp.nn.layer_norm(a, axis=axis, eps=0.1) * b,
        lambda xp, a, b: xp.einsum("ij,kj,kl->il", a, b, a) / (rows * columns),
        lambda xp, a, b: a @ (b.T @ b) / (rows * columns),
        lambda xp, a, b: xp.outer(a[:, 0], b[-1]) + xp.vdot(a, b) / a.size,
    ]


def rearranging(random, shape):
    axis, shift = random.randrange(2), random.randint(-3, 3)
    mode = random.choice(["constant", "edge", "reflect", "wrap"])
    numbers = np.random.default_rng(random.getrandbits(32))
    ids, order = numbers.integers(-shape[0], shape[0], shape[0]), numbers.permutation(shape[0])
    seed, dilation = random.randrange(100), random.randint(1, 2)

    def convolved(xp, a, b):
        weight = xp.reshape(xp.tile(b[0, :3], 3), (1, 1, 3, 3)) / 3
        return xp.nn.conv(a[None, None], weight, padding=dilation, dilation=dilation)[0, 0]

    return [
        lambda xp, a, b: xp.roll(a, shift, axis=axis) * xp.flip(b, axis=1 - axis),
        lambda xp, a, b: xp.pad(a, ((2, 0), (0, 1)), mode=mode)[:-2, 1:] + b / 2,
        lambda xp, a, b: xp.reshape(a.T, shape) - xp.tril(b, k=shift),
        lambda xp, a, b: xp.repeat(a, 2, axis=0)[1 : 1 + shape[0]] * xp.triu(b),
        lambda xp, a, b: xp.stack([a, b], axis=2).reshape(shape[0], -1)[:, 1 : 1 + shape[1]],
        lambda xp, a, b: xp.kron(a[:, :1], b[:1]) + xp.trace(a) / shape[0],
        lambda xp, a, b: xp.take(a, ids, axis=0) * b,
        lambda xp, a, b: a.at[ids].add(b / 2),
        lambda xp, a, b: a.at[order[::2], 1:].set(b[::2, :-1]),
        lambda xp, a, b: a.at[ids, 0].max(b[:, 1] * 0.83 + 0.0123 * np.arange(1, shape[0] + 1)),
        lambda xp, a, b: a + b * xp.random.uniform(xp.random.PRNGKey(seed), shape),
        lambda xp, a, b: xp.nn.average_pool(a[None, None], 3, 1, 1)[0, 0] - b / 2,
        convolved,
    ]


def linear_algebra(random, shape):
    side = min(shape[0], random.choice([2, 3, 5, 10]))
    spread = np.diag(1.0 + np.arange(side))

    def through(f):
        """f takes a positive definite matrix with distinct eigenvalues, and rows of numbers."""

        def step(xp, a, b):
            matrix = spread + a[:side] @ a[:side].T / (4 * shape[1])
            return a.at[:side].add(f(xp, matrix, b[:side]))

        return step

    def from_eigenvectors(xp, matrix, rows):
        values, vectors = xp.linalg.eigh(matrix)
        return (vectors / values) @ vectors.T @ rows

    def from_singular_vectors(xp, matrix, rows):
        u, values, vt = xp.linalg.svd(xp.tril(matrix), full_matrices=False)
        return (u / values) @ vt @ rows

    def from_qr(xp, matrix, rows):
        q, r = xp.linalg.qr(matrix)
        return (q / xp.diagonal(r)) @ rows

    steps = [
        lambda xp, m, rows: xp.linalg.solve(xp.flip(m, axis=0), rows),
        lambda xp, m, rows: xp.linalg.inv(m) @ rows,
        lambda xp, m, rows: xp.linalg.cholesky(m) @ rows / side,
        lambda xp, m, rows: xp.linalg.solve_triangular(m, rows, lower=True),
        lambda xp, m, rows: xp.linalg.det(m / side) * rows,
        lambda xp, m, rows: xp.linalg.slogdet(m)[1] * rows / side,
        lambda xp, m, rows: xp.linalg.matrix_power(m / side, 3) @ rows,
        from_eigenvectors,
        from_singular_vectors,
        from_qr,
    ]
    return [through(step) for step in steps]


def with_custom_rule(xp, a, b):
    """The rule is not the true derivative, so that using it shows."""

    @xp.custom_jvp
    def f(x):
        return xp.sin(x)

    f.defjvp(lambda x, dx: (f(x[0]), dx[0] * xp.tanh(x[0])))
    return f(a) * b


def control(random, shape, depth):
    first, second = draw_chain(random, shape, depth), draw_chain(random, shape, depth)
    passes, reverse = random.randint(0, 3), random.random() < 0.5

    def scan(xp, a, b):
        def step(state, row):
            state = xp.sin(state * row + 0.3)
            return state, state + row

        last, rows = xp.scan(step, b[0], first(xp, a, b), reverse=reverse)
        return rows * last

    def until_small(xp, a, b):
        def goes_on(state):
            return (state[0] < MOST_PASSES) & (xp.abs(state[1][0, 0]) > 0.2345)

        return xp.while_loop(goes_on, lambda s: (s[0] + 1, first(xp, s[1], b) / 2), (0, a))[1]

    def by_elements(xp, a, b):
        def step(i, x):
            return x.at[i, i % shape[1]].set(xp.sin(x[i - 1, 0] + b[i, -1]))

        return xp.fori_loop(1, shape[0], step, first(xp, a, b))

    def called_twice(xp, a, b):
        f = xp.function(lambda x: first(xp, x, b))
        return f(f(a))

    def branches(xp, a, b):
        return [lambda: first(xp, a, b), lambda: second(xp, b, a), lambda: a]

    return [
        lambda xp, a, b: xp.cond(a[0, 0] > 0.0123, *branches(xp, a, b)[:2]),
        lambda xp, a, b: xp.switch(xp.astype(3.1 * b[0, 1] + 1.1, int), branches(xp, a, b)),
        lambda xp, a, b: xp.fori_loop(0, passes, lambda _, x: first(xp, x, b), a),
        lambda xp, a, b: xp.mean(xp.vmap(lambda x: first(xp, x, b))(xp.stack([a, b, -a])), axis=0),
        lambda xp, a, b: xp.tabulate(shape[0], lambda i: a[i] * b[(i * i) % shape[0]]),
        lambda xp, a, b: xp.checkpoint(lambda x: first(xp, x, b))(a),
        lambda xp, a, b: xp.grad(lambda x: xp.mean(xp.sin(x * b) * xp.cumsum(x, axis=1)))(a) + a,
        lambda xp, a, b: xp.jvp(lambda x: first(xp, x, b), (a,), (b,))[1],
        lambda xp, a, b: xp.fixed_point(lambda x: a + xp.sin(x * xp.tanh(b)) / 4, a),
        lambda xp, a, b: with_custom_rule(xp, first(xp, a, b), b),
        scan,
        until_small,
        by_elements,
        called_twice,
    ]


def draw_chain(random, shape, depth):
    kinds = [element_wise, element_wise, along_axes, along_axes, rearranging, rearranging]
    steps = []
    for k in range(random.randint(1, 2) if depth else random.randint(2, 5)):
        if depth < 2 and random.random() < 0.25:
            choices = control(random, shape, depth + 1)
        else:
            choices = random.choice([*kinds, linear_algebra])(random, shape)
        steps.append((random.choice(choices), random.randrange(k + 2)))

    def run(xp, a, b):
        arrays = [b, a]
        for step, other in steps:
            arrays.append(xp.sin(step(xp, arrays[-1], arrays[other])))
        return arrays[-1]

    return run


class Program:
    def __init__(self, seed):
        random = Random(seed)
        shape = random.choice([3, 4, 7, 12, 33]), random.choice([3, 4, 9, 17, 70])
        self.chain = draw_chain(random, shape, 0)
        numbers = np.random.default_rng(seed).uniform(-1, 1, (5, *shape))
        self.point, self.direction, self.weights = (
            tuple(numbers[:2]),
            tuple(numbers[2:4]),
            numbers[4],
        )

    def value(self, xp=aj):
        return lambda a, b: xp.sum(self.chain(xp, xp.asarray(a), xp.asarray(b)) * self.weights)
