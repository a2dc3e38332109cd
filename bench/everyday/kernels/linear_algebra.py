"""Factorisations and solves: alone, in batches and in loops."""

import numpy as np

from everyday.inputs import Input, f64, mapped, positive_definite
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def factorisations(n: int, *batch: int) -> list[Kernel]:
    size = "x".join(map(str, (n, *batch)))
    matrices = positive_definite(*batch, n)
    return [
        Kernel(f"cholesky_{size}", lambda xp, a: xp.linalg.cholesky(a), [matrices]),
        Kernel(
            f"solve_{size}", lambda xp, a, b: xp.linalg.solve(a, b), [matrices, f64(*batch, n, 1)]
        ),
        Kernel(f"eigh_{size}", lambda xp, a: xp.linalg.eigh(a)[0], [matrices]),
    ]


def lower_triangle(n: int) -> Input:
    return mapped(np.linalg.cholesky, positive_definite(n))


def solves(xp: Library, a: Array, rows: Array) -> Array:
    return xp.vmap(lambda row: xp.linalg.solve(a, row))(rows)


def triangular_solves(xp: Library, a: Array, rows: Array) -> Array:
    return xp.vmap(lambda row: xp.solve_triangular(a, row, lower=True))(rows)


def repeated_solve(xp: Library, a: Array, start: Array) -> Array:
    def step(u: Array, _: None) -> tuple[Array, None]:
        return xp.solve_triangular(a, u, lower=True), None

    return xp.scan(step, start, None, length=30)[0]


def gaussian_process(xp: Library, parameters: Array, x: Array, y: Array) -> Array:
    """The negative log likelihood, less a constant."""
    distances = xp.sum((x[:, None] - x[None]) ** 2, -1)
    signal = parameters[0] * xp.exp(-distances / parameters[1])
    factor = xp.linalg.cholesky(signal + parameters[2] * xp.eye(len(y)))
    return 0.5 * y @ xp.cho_solve((factor, True), y) + xp.sum(xp.log(xp.diag(factor)))


KERNELS = [
    *(kernel for n in (10, 30, 100, 500) for kernel in factorisations(n)),
    *factorisations(10, 500),
    *factorisations(30, 100),
    *factorisations(100, 10),
    Kernel("inv_200", lambda xp, a: xp.linalg.inv(a), [positive_definite(200)]),
    Kernel("det_100", lambda xp, a: xp.linalg.det(a / 2), [positive_definite(100)]),
    Kernel("slogdet_200", lambda xp, a: xp.linalg.slogdet(a)[1], [positive_definite(200)]),
    Kernel("svd_100", lambda xp, a: xp.linalg.svd(a, full_matrices=False)[1], [f64(200, 100)]),
    Kernel("qr_200", lambda xp, a: xp.linalg.qr(a)[1], [f64(400, 100)]),
    Kernel("lstsq", lambda xp, a, b: xp.linalg.lstsq(a, b)[0], [f64(1000, 50), f64(1000)]),
    Kernel("vmap_solve_shared", solves, [positive_definite(200), f64(200, 200)]),
    Kernel("vmap_trisolve_shared", triangular_solves, [lower_triangle(50), f64(2000, 50)]),
    Kernel(
        "vmap_trisolve_1000",
        triangular_solves,
        [lower_triangle(1000), f64(200, 1000)],
        has_gradient=False,
    ),
    Kernel(
        "scan_trisolve_1000", repeated_solve, [lower_triangle(1000), f64(1000)], has_gradient=False
    ),
    Kernel("gp_400", gaussian_process, [lambda _: [1.0, 2.0, 0.1], f64(400, 3), f64(400)]),
]
