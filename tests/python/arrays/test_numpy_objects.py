"""NumPy's functions that are about Python's objects and calling conventions."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import fails, sample
from support.numpy_cases import (
    assert_matches,
    check_derivatives,
    check_values,
    each_case,
    edge,
    smooth,
)

nan, inf = np.nan, np.inf
V, W, M, T = sample(7), sample(7, seed=1), sample(4, 5, seed=2), sample(2, 3, 4, seed=3)
Z = M + 1j * sample(4, 5, seed=4)
INTS = np.array([[3, -1, 4, 1], [5, 9, -2, 6], [5, 3, 5, 0]])
NONE = np.zeros(0)

CASES = [
    smooth("xp.vectorize(lambda x, y: (x * y, xp.sin(x)))(a[:, None], b)", V, M[0]),
    smooth("xp.vectorize(xp.matmul, signature='(m,n), (n) -> (m)')(a, b[:, None, :4])", T, M),
    edge("xp.vectorize(lambda p, x, k: p[k] * x, excluded={0, 'k'})([2, 3], x=a, k=1)", M),
    edge("xp.vectorize(lambda x, y: x + y)(a[:1, :1], 2), xp.vectorize(xp.sin)(a[0, 0])", M),
    smooth("xp.apply_along_axis(lambda v, k: xp.outer(v, v[:k]), -2, a, 2)", T),
    edge("xp.apply_along_axis(xp.sum, 0, a), xp.apply_along_axis(xp.sort, 0, a[0, 0])", T),
    smooth("xp.apply_over_axes(xp.sum, a, [0, -1]), xp.apply_over_axes(xp.cumsum, a, 1)", T),
    edge(
        "xp.fromfunction(lambda i, j, k: i * k + j, (2, 3), k=10), "
        "xp.fromfunction(xp.negative, (2,), dtype=int)"
    ),
    edge(
        "xp.frombuffer(bytes(range(9)), "
        "xp.uint16, 2, 1), xp.fromiter(iter(range(5)), xp.float32, 3)"
    ),
    edge(
        "[f(x) for f in (xp.iscomplexobj, xp.isrealobj, xp.iterable) "
        "for x in (a, a.real, 1j, [2])]",
        Z,
    ),
]


@each_case(CASES)
def test_values(case):
    check_values(case)


@each_case([case for case in CASES if case.is_smooth])
def test_derivatives(case):
    check_derivatives(case)


def test_questions_about_types():
    assert all(map(aj.isscalar, [1, 2.0, 1j, "a", np.float32(1), aj.sum(V)]))
    assert not any(map(aj.isscalar, [[1], aj.ones(1), None]))
    assert not aj.iterable(aj.sum(V))
    for dtype in (aj.float32, aj.bfloat16, "float16", aj.ones(1).dtype):
        assert aj.issubdtype(dtype, np.floating)
        assert aj.issubdtype(dtype, dtype)
        assert not aj.issubdtype(dtype, np.integer)
    assert not aj.issubdtype(aj.float16, aj.bfloat16)
    assert aj.promote_types(aj.int8, "uint8") == aj.int16
    assert aj.promote_types(aj.complex64, float) == aj.complex128


def test_printing():
    x = aj.asarray([1.23456, 1e-9])
    assert aj.array_str(x, precision=2, suppress_small=True) == "[1.23 0.  ]"
    assert aj.array_repr(x, None, 1, True) == "Array([1.2, 0. ], dtype=float64)"
    assert aj.array_repr(x) == repr(x)


def test_savez_writes_what_numpy_reads(tmp_path):
    aj.savez(tmp_path / "arrays", V, [1, 2], z=Z)
    with np.load(tmp_path / "arrays.npz") as read:
        assert_matches(dict(read), {"arr_0": V, "arr_1": np.array([1, 2]), "z": Z})
    with fails(aj.ValueError, "two arrays named arr_0"):
        aj.savez(tmp_path / "arrays.npz", V, arr_0=V)


ERRORS = [
    (lambda: aj.vectorize(aj.sum, signature="(n)"), aj.ValueError, "is not a signature"),
    (lambda: aj.vectorize(aj.dot, signature="(n),(n)->()")(M, V), aj.ShapeError, "does not fit"),
    (lambda: aj.vectorize(aj.sum, signature="(n)->(n)")(M), aj.ShapeError, "the result of shape"),
    (lambda: aj.vectorize(aj.sum, signature="(n)->()")(M, M), aj.TypeError, "1 arguments, but"),
    (lambda: aj.vectorize(aj.add)(M, V), aj.ShapeError, "broadcast"),
    (lambda: aj.apply_along_axis(aj.sum, 2, M), aj.IndexError, "axis 2 is out of range"),
    (lambda: aj.apply_over_axes(lambda x, _: aj.sum(x), M, 0), aj.ShapeError, "took rank 2 to 0"),
    (lambda: aj.frombuffer(bytes(3)), aj.ValueError, "frombuffer cannot read this"),
]


@pytest.mark.parametrize(("call", "kind", "pattern"), ERRORS, ids=[row[2] for row in ERRORS])
def test_errors(call, kind, pattern):
    for run in (call, aj.jit(call)):
        with pytest.raises(kind, match=f"^{__file__}:.*{pattern}"):
            run()
