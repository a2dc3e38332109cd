"""Jacobians, Hessians, and networks that are trained on their own derivatives."""

from functools import partial

from everyday.inputs import f32, f64, integers, positive_definite, scaled
from everyday.kernel import Kernel
from everyday.layers import mlp, mlp_weights
from everyday.libraries import Array, Library


def forward_jacobian(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.jacfwd(lambda v: mlp(xp, a, b, c, v))(x)


def reverse_jacobian(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.jacrev(lambda v: mlp(xp, a, b, c, v))(x)


def jacobian_in_weights(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.jacrev(lambda b: xp.vmap(lambda v: mlp(xp, a, b, c, v)[0])(x))(b)


def jacobian_of_residuals(xp: Library, w: Array, x: Array) -> Array:
    return xp.jacfwd(lambda w: xp.tanh(x @ w))(w)


def jacobian_of_solve(xp: Library, a: Array, b: Array) -> Array:
    return xp.jacfwd(lambda b: xp.linalg.solve(a, xp.sin(b)))(b)


def chemistry_sensitivities(
    xp: Library, stoichiometry: Array, log_rates: Array, first: Array, second: Array
) -> Array:
    """Of linearly implicit Euler steps, for reactions between pairs of species."""
    species = len(stoichiometry)

    def history(log_rates: Array) -> Array:
        def slope(y: Array) -> Array:
            return stoichiometry @ (xp.exp(log_rates) * y[first] * y[second])

        def step(y: Array, _: None) -> tuple[Array, Array]:
            y = y + xp.linalg.solve(xp.eye(species) - 0.01 * xp.jacfwd(slope)(y), 0.01 * slope(y))
            return y, y[0]

        return xp.scan(step, xp.ones(species), None, length=200)[1]

    return xp.jacfwd(history)(log_rates)


def mlp_hessian(xp: Library, a: Array, b: Array, c: Array, x: Array) -> Array:
    return xp.hessian(lambda v: xp.sum(mlp(xp, a, b, c, v) ** 2))(x)


def logistic_hessian(xp: Library, w: Array, x: Array) -> Array:
    return xp.hessian(lambda w: xp.sum(xp.logaddexp(0, x @ w)))(w)


def rosenbrock_hessian(xp: Library, x: Array) -> Array:
    return xp.hessian(lambda x: xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2))(x)


def laplacians(xp: Library, a: Array, b: Array, c: Array, points: Array) -> Array:
    hessian = xp.hessian(lambda v: mlp(xp, a, b, c, v)[0])
    return xp.vmap(lambda point: xp.trace(hessian(point)))(points)


def burgers_residuals(xp: Library, a: Array, b: Array, c: Array, points: Array) -> Array:
    def u(t: Array, x: Array) -> Array:
        return mlp(xp, a, b, c, xp.stack([t, x]))[0]

    def residual(t: Array, x: Array) -> Array:
        u_t, u_x = xp.grad(u, 0), xp.grad(u, 1)
        return u_t(t, x) + u(t, x) * u_x(t, x) - 0.01 * xp.grad(u_x, 1)(t, x)

    return xp.vmap(residual)(points[:, 0], points[:, 1])


# These are derivatives already, and their gradients are rarely wanted.
derivative = partial(Kernel, has_gradient=False)
REACTIONS = [scaled(f64(20, 25), 1 / 20), scaled(f64(25), 1 / 3), *[integers(20, 25)] * 2]
KERNELS = [
    derivative("jacfwd_mlp", forward_jacobian, [*mlp_weights(256, 128, 128), f32(128)]),
    derivative("jacrev_mlp", reverse_jacobian, [*mlp_weights(256, 128, 128), f32(128)]),
    derivative("jacrev_params", jacobian_in_weights, [*mlp_weights(32, 8), f32(300, 8)]),
    derivative("jacfwd_residuals", jacobian_of_residuals, [scaled(f64(200), 0.1), f64(2000, 200)]),
    derivative("jacfwd_solve", jacobian_of_solve, [positive_definite(200), f64(200)]),
    derivative("jacfwd_stiff_chemistry", chemistry_sensitivities, REACTIONS),
    derivative("hessian_mlp_x", mlp_hessian, [*mlp_weights(256, 128), f32(128)]),
    derivative("hessian_logreg", logistic_hessian, [scaled(f64(100), 0.1), f64(2000, 100)]),
    derivative("hessian_rosenbrock", rosenbrock_hessian, [f64(500)]),
    Kernel("pinn_laplacian", laplacians, [*mlp_weights(64, 2, 1), f32(1024, 2)]),
    Kernel("pinn_burgers", burgers_residuals, [*mlp_weights(128, 2, 1), f32(2048, 2)]),
]
