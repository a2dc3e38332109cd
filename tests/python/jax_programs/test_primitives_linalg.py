"""Where signs are free, what is compared does not depend on them."""

import numpy as np

from support.jax_cases import close, exact, normal, same_gradients, same_values

TYPES = ("float32 without x64", "complex128")


def adjoint(x):
    return x.conj().mT


def positive(dtype):
    """With junk above the diagonal, which must not be read."""
    x = normal(dtype, 2, 4, 4)
    return x @ adjoint(x) + np.eye(4, dtype=dtype) + np.triu(x, 1)


def solves(jax, dtype):
    linalg, a, b = jax.lax.linalg, positive(dtype), normal(dtype, 2, 4, 4, seed=1)
    names = ("left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal")
    for bits in (0, 7, 13, 26):
        options = {name: bool(bits >> k & 1) for k, name in enumerate(names)}
        yield close(linalg.triangular_solve, a, b, slack=10, **options)
    yield close(linalg.cholesky, a, slack=10)
    yield close(jax.numpy.linalg.solve, a, b, slack=10)
    for shape in ((2, 3, 4), (4, 3)):
        yield close(linalg.lu, normal(dtype, *shape), slack=10)
    bands = normal(dtype, 3, 2, 4)
    yield close(linalg.tridiagonal_solve, *bands, b, slack=10)


def spectra(jax, dtype):
    linalg = jax.lax.linalg

    def eigh(x, **options):
        vectors, values = linalg.eigh(x, **options)
        return values, abs(vectors)

    def svd(x):
        u, s, vh = linalg.svd(x, full_matrices=False)
        return s, u @ vh

    yield close(eigh, positive(dtype), slack=10)
    for shape in ((2, 3, 4),):
        yield close(svd, normal(dtype, *shape), slack=10)
    yield close(linalg.svd, normal(dtype, 4, 3), compute_uv=False)
    yield close(linalg.qr, normal(dtype, 2, 5, 3), full_matrices=False, slack=10)


@same_values(*TYPES)
def test_solves(jax, dtype):
    linalg, a = jax.lax.linalg, positive(dtype)
    yield from solves(jax, dtype)
    yield close(linalg.cholesky, a, symmetrize_input=False, slack=10)
    yield close(
        lambda a: linalg.cholesky(a).real, a * np.array([1, -1], dtype)[:, None, None], slack=10
    )
    yield close(linalg.lu, np.array([[0, 1, 2], [0, 2, 4], [0, 4, 8]], dtype))
    yield close(linalg.lu, a[:, :0])
    yield close(linalg.cholesky, a[:, :0, :0])
    yield exact(
        linalg.lu_pivots_to_permutation,
        np.array([[2, 2, 3], [0, 3, 2]], "int32"),
        permutation_size=4,
    )
    if a.dtype.kind == "f":
        yield close(linalg.cholesky_update, np.triu(a[0]), a[1, 0], slack=10)
        yield close(linalg.symmetric_product, a, a, alpha=2.0, beta=0.5, symmetrize_output=True)


@same_values(*TYPES)
def test_spectra(jax, dtype):
    linalg, jnp, x = jax.lax.linalg, jax.numpy, normal(dtype, 4, 4)
    yield from spectra(jax, dtype)

    def eig(x):
        values, left, right = linalg.eig(x)
        order = jnp.argsort(values.real + values.imag / 7)
        return values[order], abs(left[:, order]), abs(right[:, order])

    yield close(eig, x, slack=10)
    yield close(jnp.linalg.eigvals, np.array([[1, -2], [2, 1]], x.real.dtype))
    for lower in (False, True):
        yield close(
            lambda x, **how: linalg.eigh(x, **how)[1],
            x,
            lower=lower,
            symmetrize_input=False,
            slack=10,
        )
    yield close(lambda x: [abs(part) for part in linalg.svd(x)], x[:3], slack=10)
    yield close(linalg.svd, x[:0])
    yield close(lambda x: (jnp.linalg.eigvalsh(x), jnp.linalg.svdvals(x)), x * np.nan)


@same_values(*TYPES)
def test_reflectors(jax, dtype):
    linalg, x = jax.lax.linalg, normal(dtype, 2, 4, 4)
    for a in (x[:, :3], x[0, :, :2], np.triu(x[0]), x[0, :0]):
        yield close(linalg.qr, a, slack=10)
    yield close(linalg.qr, x, pivoting=True, slack=10)
    yield close(linalg.hessenberg, x, slack=10)
    yield close(linalg.householder_product, x[..., :3], x[:, 0, :2], slack=10)
    for first in (False, True):
        yield close(linalg.tridiagonal, x, lower=first, slack=10)
        for second in (False, True):
            yield close(linalg.ormqr, x, x[:, 0], x[::-1], left=first, transpose=second, slack=10)


@same_gradients("float64")
def test_slopes(jax, dtype):
    yield from solves(jax, dtype)
    yield from spectra(jax, dtype)
    yield close(lambda x: abs(jax.numpy.linalg.eigvals(x)).sum(), normal(dtype, 3, 3))
    yield close(lambda x: jax.lax.linalg.eigh(x, symmetrize_input=False)[1], positive(dtype))
