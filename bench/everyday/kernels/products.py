"""Matrix products, batches of them, and einsum."""

from collections.abc import Callable

import numpy as np

from everyday.inputs import (
    cast,
    f32,
    f64,
    integers,
    weights,
)
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def product(xp: Library, a: Array, b: Array) -> Array:
    return a @ b


def einsum(subscripts: str) -> Callable[..., Array]:
    return lambda xp, *operands: xp.einsum(subscripts, *operands)


def quadratic_forms(xp: Library, x: Array, a: Array) -> Array:
    return xp.einsum("bi,ij,bj->b", x, a, x)


def change_of_basis(xp: Library, c: Array, tensor: Array) -> Array:
    return xp.einsum("pi,qj,ijkl,rk,sl->pqrs", c, c, tensor, c, c)


def product_then_permute(xp: Library, a: Array) -> Array:
    return xp.transpose(xp.tanh(a @ a), (0, 2, 3, 1))


def linear_then_transpose(xp: Library, w: Array, x: Array) -> Array:
    return xp.tanh(xp.transpose(xp.einsum("oi,bti->obt", w, x), (1, 2, 0)))


def one_hot_product(xp: Library, w: Array, labels: Array) -> Array:
    return (labels[:, None] == xp.arange(len(w))).astype(w.dtype) @ w


def squared_distances(xp: Library, a: Array, b: Array) -> Array:
    return xp.sum((a[:, None] - b[None]) ** 2, -1)


# For each size of matrix, how many there are.
BATCHES = {4: 20000, 8: 4000, 16: 1000, 32: 256, 64: 64, 128: 16, 256: 4}
KERNELS = [
    *(Kernel(f"bmm_{n}", product, [f32(batch, n, n)] * 2) for n, batch in BATCHES.items()),
    *(Kernel(f"bmm_{n}_f64", product, [f64(BATCHES[n], n, n)] * 2) for n in (16, 64)),
    Kernel("bmm_batch1_permute", product_then_permute, [weights(1, 3, 128, 128)]),
    Kernel("matmul_512_f64", product, [f64(512, 512)] * 2),
    Kernel("matvec_2000", product, [f64(2000, 2000), f64(2000)]),
    Kernel("matmul_thin", lambda xp, a, b: a.T @ b, [f32(100000, 8)] * 2),
    Kernel(
        "matmul_int32", product, [cast(integers(9, 256, 256), np.int32)] * 2, has_gradient=False
    ),
    Kernel("einsum_ij_jk_k", einsum("ij,jk,k->i"), [f64(400, 400), f64(400, 400), f64(400)]),
    Kernel(
        "einsum_bi_bj_ijk", einsum("bi,bj,ijk->bk"), [f32(256, 64), f32(256, 64), f32(64, 64, 16)]
    ),
    Kernel("einsum_quadratic", quadratic_forms, [f64(2000, 64), f64(64, 64)]),
    Kernel("einsum_4index", change_of_basis, [f64(16, 16), f64(16, 16, 16, 16)]),
    Kernel("einsum_heads", einsum("bqhd,bkhd->bhqk"), [f32(4, 128, 8, 32)] * 2),
    Kernel("linear_then_transpose", linear_then_transpose, [weights(512, 128), f32(8, 64, 128)]),
    Kernel("one_hot_matmul", one_hot_product, [f32(500, 64), integers(500, 2000)]),
    Kernel("pairwise_dist_128", squared_distances, [f32(400, 128)] * 2),
    Kernel("kron", lambda xp, a, b: xp.kron(a, b), [f64(30, 30)] * 2),
]
