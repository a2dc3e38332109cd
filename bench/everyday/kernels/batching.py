"""Functions of one example, under `vmap`."""

from everyday.inputs import cast, f32, f64, weights
from everyday.kernel import Kernel
from everyday.layers import mlp, mlp_weights
from everyday.libraries import Array, Library


def matvecs(xp: Library, w: Array, x: Array) -> Array:
    return xp.vmap(lambda v: w @ v)(x)


def vecmats(xp: Library, w: Array, x: Array) -> Array:
    return xp.vmap(lambda v: v @ w)(x)


def mlps(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.vmap(lambda v: mlp(xp, a, b, c, v))(x)


def nested_mlps(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.vmap(xp.vmap(lambda v: mlp(xp, a, b, c, v)))(x)


def mlps_batched_by_hand(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.tanh(xp.tanh(x @ a.T) @ b.T) @ c.T


def per_example_gradients(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.vmap(lambda v: xp.grad(lambda b: xp.sum(mlp(xp, a, b, c, v) ** 2))(b))(x)


def convolutions(xp: Library, x: Array, w: Array) -> Array:
    return xp.vmap(lambda image: xp.conv(image[None], w)[0])(x)


def ensemble(xp: Library, a: Array, b: Array, x: Array) -> Array:
    return xp.vmap(lambda a, b: xp.tanh(x @ a) @ b)(a, b)


def layer_on_sequences(xp: Library, w: Array, x: Array) -> Array:
    return xp.vmap(lambda sequence: xp.tanh(sequence @ w))(x)


def neural_odes(xp: Library, a: Array, b: Array, starts: Array) -> Array:
    def step(y: Array, _: None) -> tuple[Array, None]:
        return y + 0.05 * (b @ xp.tanh(a @ y)), None

    return xp.vmap(lambda y: xp.scan(step, y, None, length=20)[0])(starts)


def covariance(xp: Library, x: Array) -> Array:
    return xp.mean(xp.vmap(lambda v: xp.outer(v, v))(x), axis=0)


def robots(xp: Library, poses: Array) -> Array:
    """A scalar loop and a small factorisation for each example."""

    def robot(q: Array) -> Array:
        angle = xp.fori_loop(0, 200, lambda _, x: x + 0.01 * xp.sin(x), q[0])
        mass = xp.outer(q, q) + (2 + angle**2) * xp.eye(len(q))
        return xp.cho_solve((xp.linalg.cholesky(mass), True), q)

    return xp.vmap(robot)(poses)


def checkpointed_loops(xp: Library, rates: Array) -> Array:
    def loop(rate: Array) -> Array:
        step = xp.checkpoint(lambda _, x: x + 0.01 * xp.sin(rate * x))
        return xp.fori_loop(0, 100, step, rate)

    return xp.vmap(loop)(rates)


KERNELS = [
    Kernel("vmap_matvec_512", matvecs, [weights(512, 512), f32(256, 512)]),
    Kernel("vmap_matvec_64_f64", matvecs, [f64(64, 64), f64(2048, 64)]),
    Kernel("vmap_vecmat_512", vecmats, [weights(512, 512), f32(256, 512)]),
    Kernel("vmap_mlp_32", mlps, [*mlp_weights(32, 8), f32(4096, 8)]),
    Kernel("vmap_mlp_256", mlps, [*mlp_weights(256), f32(256, 64)]),
    Kernel("vmap_mlp_512", mlps, [*mlp_weights(512), f32(256, 64)]),
    Kernel("vmap_mlp_1024", mlps, [*mlp_weights(1024, 784), f32(128, 784)]),
    Kernel("vmap_mlp_200_f64", mlps, [*(cast(w, float) for w in mlp_weights(200)), f64(256, 64)]),
    Kernel("vmap_vmap_mlp", nested_mlps, [*mlp_weights(256), f32(8, 32, 64)]),
    Kernel("batched_mlp_256", mlps_batched_by_hand, [*mlp_weights(256), f32(256, 64)]),
    Kernel(
        "per_example_grad",
        per_example_gradients,
        [*mlp_weights(128), f32(128, 64)],
        has_gradient=False,
    ),
    Kernel("vmap_conv", convolutions, [f32(32, 16, 16, 16), f32(32, 16, 3, 3)]),
    Kernel("ensemble_mlp", ensemble, [weights(8, 64, 128), weights(8, 128, 10), f32(256, 64)]),
    Kernel("vmap_seq_linear", layer_on_sequences, [weights(512, 512), f32(128, 4, 512)]),
    Kernel("vmap_neural_ode", neural_odes, [weights(256, 32), weights(32, 256), f32(128, 32)]),
    Kernel("cov_outer_vmap", covariance, [f64(2000, 64)]),
    *(Kernel(f"vmap_robot_{n}", robots, [f64(256, n)]) for n in (9, 27)),
    Kernel("vmap_checkpoint", checkpointed_loops, [f64(1024)]),
]
