"""Joining, splitting, editing, positions and sets."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, sample
from support.numpy_cases import (
    UNBATCHED,
    case,
    check_derivatives,
    check_values,
    each_case,
    edge,
    smooth,
)
from support.ways import each_mode

nan, inf = np.nan, np.inf
V, W, M, T = sample(7), sample(7, seed=1), sample(4, 5, seed=2), sample(2, 3, 4, seed=3)
Z = M + 1j * sample(4, 5, seed=4)
INTS = np.array([[3, -1, 4, 1], [5, 9, -2, 6], [5, 3, 5, 0]])
NONE = np.zeros(0)
SPARSE = np.array([[0, 0, 0, 0], [0, 2.5, 0, -1], [0, 0, 3, 0], [0, 0, 0, 0]])
REPEATS = np.array([2.0, nan, -1, 2, 0, nan, -0.0, 7])
OTHERS = np.array([7.0, 3, nan, 2, 3])
ROWS = np.array([[2, 1], [0, 5], [2, 1], [2, 0], [0, 5]])
COMPLEX = np.array([1 + 2j, 1 - 1j, nan, 1 + 2j, -3j, complex(1, nan)])


def in_place(make, name, arguments, *args):
    return make(
        f"xp.{name}(a, {arguments})", *args, reference=f"mutated(np.{name}, a, {arguments})"
    )


CASES = [
    smooth("xp.append(a, b), xp.append(a, a[:1], -2)", M, V),
    smooth("xp.column_stack([a[:, 0], a]), xp.dstack([a, a]), xp.dstack([a[0], a[1]])", Z),
    edge("xp.atleast_3d(a), xp.atleast_3d(a[0]), xp.atleast_3d(a[0, 0]), xp.atleast_3d(b)", M, T),
    smooth("xp.block([[a, a[:, :1]], [a[0], b]])", M, 2.0),
    edge("xp.block(a), xp.block([a, 1]), xp.block([[[a]], [[a]]])", INTS[0]),
    smooth("xp.array_split(a, 3, 1), xp.array_split(a, [1, 9]), xp.array_split(a, 5)", M),
    case("xp.vsplit(a, 2), xp.hsplit(a, [1]), xp.dsplit(a, 2), xp.hsplit(a[0, 0], 2)", T),
    case("xp.zeros(xp.broadcast_shapes(a.shape, (2, 1, 1), a.shape[1]))", M),
    smooth("xp.resize(a, (3, 9)), xp.resize(a, 2), xp.resize(a[:0], 2)", Z),
    smooth("xp.fliplr(a), xp.flipud(a), [xp.rot90(a, k, (-1, 1)) for k in (-1, 0, 1, 6)]", T),
    edge("[xp.rollaxis(a, k, start) for k in (0, -1) for start in (-3, -1, 1, 3)]", T),
    smooth("xp.diagflat(a, -1), xp.tri(*a.shape, 1), xp.tri(2, dtype=bool)", M[:2, :3]),
    smooth("xp.select([a > 1, a > 0], [a * a, b], -a)", M, V[:5]),
    smooth("xp.piecewise(a, [a < 0, a < -1], [lambda x: x * x, 3, xp.sin])", M),
    edge(
        "xp.piecewise(a[0], a[0] > 3, [lambda x, k: x / k], 2), "
        "xp.piecewise(a[0, 0], [False, True], [1, 2])",
        INTS,
    ),
    smooth("xp.choose(a, b), xp.choose(a[:, None], [b[0], 1.0, b[1], b[2]])", [0, 3, 1, 1, 2], M),
    edge("xp.choose(a, b, mode='wrap'), xp.choose(a, [5, 6], mode='clip')", INTS, Z[:, :4]),
    smooth(
        "xp.compress(b, a, 1), xp.compress(b, a), xp.extract(a > 0, a)",
        M,
        [0, 2, 1],
        ways=UNBATCHED,
    ),
    smooth(
        "xp.compress(b, a, 0, size=3, fill_value=9), xp.extract(a > 0, a, size=2)",
        M,
        [0, 1, 0, 1],
        reference="np.vstack([a[1::2], np.full(5, 9)]), a[a > 0][:2]",
    ),
    case(
        "xp.trim_zeros(a), xp.trim_zeros(a, 'f', 1), xp.trim_zeros(a[2], 'b')",
        SPARSE,
        ways=UNBATCHED,
    ),
    edge("[xp.trim_zeros(x, end) for x in (a, a[:0]) for end in ('f', 'b', 'fb')]", np.zeros(3)),
    smooth("xp.delete(a, b, 1), xp.delete(a, slice(1, None, 2), 0), xp.delete(a, b)", M, -2),
    case(
        "xp.delete(a, b, -1), xp.delete(a, a[:, 0] > 0, 0), xp.delete(a, [])",
        M,
        [3, -2, 0],
        ways=UNBATCHED,
    ),
    case("xp.delete(a, b, assume_unique_indices=True)", V, [3, 0], reference="np.delete(a, b)"),
    smooth("xp.insert(a, b, c, 1), xp.insert(a, b, c), xp.insert(a, [4], 7, 0)", M, -1, V[:4]),
    smooth("xp.insert(a, b, c, 1)", Z, [5, 1, -4, 0], V[:4]),
    edge(
        "xp.insert(a, slice(1, 3), 0, 0), xp.insert(a, [1], a[:, :2], 1), xp.insert(a, [], 1)", INTS
    ),
    in_place(smooth, "put", "b, c", M, [[3, -1], [3, 7]], V[:3]),
    *(in_place(edge, "put", f"b, 8, {mode!r}", INTS, [-2, 13]) for mode in ["wrap", "clip"]),
    in_place(smooth, "place", "a > 0, b", M, V[:3]),
    in_place(edge, "place", "a > 9, b", M, NONE),
    in_place(smooth, "put_along_axis", "b, c, -1", M, [[0, 2], [4, 4], [1, -1], [3, 0]], V[:2]),
    in_place(edge, "put_along_axis", "b, 1j, None", Z, [7, 0]),
    in_place(smooth, "fill_diagonal", "b", Z, V[:3]),
    in_place(case, "fill_diagonal", "b, True", sample(8, 2), V),
    in_place(edge, "fill_diagonal", "4", np.zeros((2, 2, 2), int)),
    case(
        "xp.argwhere(a), xp.flatnonzero(a), xp.where(a), xp.argwhere(a[1, 1])",
        SPARSE,
        ways=UNBATCHED,
    ),
    case(
        "xp.argwhere(a, size=4, fill_value=-1), xp.flatnonzero(a, size=2), xp.where(a[1], size=3)",
        SPARSE,
        reference="np.vstack([np.argwhere(a), [-1, -1]]), np.array([5, 7]), np.array([1, 3, 0])",
    ),
    case("xp.indices(a.shape), xp.indices(a.shape, np.int8, sparse=True), xp.indices(())", M),
    edge("a[xp.ix_([2, 0], a[0] > 0)], xp.ix_([], [1])", INTS),
    case("xp.diag_indices_from(a), xp.diag_indices(2, 3)", SPARSE),
    case("xp.tril_indices_from(a, 1), xp.triu_indices_from(a, -1)", M),
    edge(
        "[f(n, k, 3) for f in (xp.tril_indices, xp.triu_indices) "
        "for n, k in [(0, 0), (2, -5), (2, 5), (5, -1), (5, 2)]]"
    ),
    edge("xp.mask_indices(4, xp.triu, 1), xp.tril_indices(3)"),
    case(
        "xp.ravel_multi_index((a, b), (6, 10), ('wrap', 'clip'), 'F'), "
        "xp.ravel_multi_index((1, b), (2, 5))",
        INTS,
        [0, 4, 2, 1],
    ),
    case("xp.unravel_index(a, (2, 3, 4)), xp.unravel_index(a, (6, 4), 'F')", [[23, 0], [7, 12]]),
    case("xp.unique(a, True, True, True), xp.unique(a, equal_nan=False)", REPEATS, ways=UNBATCHED),
    case("xp.unique(a, True, True, True, 0), xp.unique(a.T, axis=-1)", ROWS, ways=UNBATCHED),
    edge(
        "xp.unique(a, return_counts=True), xp.unique(b, return_inverse=True), xp.unique(b > 3)",
        COMPLEX,
        INTS,
    ),
    edge(
        "xp.unique(a, True, True, True), xp.union1d(a, a), xp.setxor1d(a, a), xp.isin(1, a)", NONE
    ),
    case(
        "xp.unique(a, True, False, True, size=5), xp.unique(a, return_counts=True, size=2)",
        ROWS,
        reference="[np.array(x) for x in ([0, "
        "1, 2, 5, 0], [2, 1, 0, 3, 2], [3, 2, 3, 2, 0], [0, 1], [3, 2])]",
    ),
    smooth(
        "xp.unique(a, axis=0, size=5, fill_value=9)",
        M,
        reference="np.vstack([np.unique(a, axis=0), np.full(5, 9)])",
    ),
    case("xp.isin(a, b), xp.isin(b, a, invert=True)", REPEATS, OTHERS),
    edge("xp.isin(a, a[1:4]), xp.isin(b, [5.5, 3]), xp.intersect1d(a, a[3:])", COMPLEX, INTS),
    case(
        "xp.intersect1d(a, b, return_indices=True), xp.union1d(a, b)",
        REPEATS,
        OTHERS,
        ways=UNBATCHED,
    ),
    case(
        "xp.setdiff1d(a, b), xp.setxor1d(a, b), xp.setdiff1d(b[:2], a[:3], True)",
        REPEATS,
        OTHERS,
        ways=UNBATCHED,
    ),
    case(
        "xp.intersect1d(a, b, size=3), xp.setdiff1d(a, b, size=3, fill_value=-7), "
        "xp.setxor1d(a, b, size=2), xp.union1d(a, b, size=1)",
        ROWS,
        [5, 4, 1],
        reference="[np.array(x) for x in ([1, 5, 1], [0, 2, -7], [0, 2], [0])]",
    ),
    smooth("xp.union1d(a, b), xp.setdiff1d(a, b)", V, W, ways=UNBATCHED),
    smooth(
        "xp.partition(a, (1, -1), 0)[1::2], "
        "xp.partition(a, 7, None)[7], xp.argpartition(a, 2)[:, 2]",
        M,
    ),
]


@each_case(CASES)
def test_values(case):
    check_values(case)


@each_case([case for case in CASES if case.is_smooth])
def test_derivatives(case):
    check_derivatives(case)


def test_sizes_from_concrete_data_are_constants_under_jit():
    def lengths(x):
        results = [
            aj.delete(x, [1, 1]),
            aj.compress([1, 0, 1], x),
            aj.extract(SPARSE[1:3, 1:], x),
            aj.unique(ROWS),
            aj.argwhere(SPARSE),
            aj.flatnonzero(SPARSE),
            aj.trim_zeros(SPARSE),
            aj.setxor1d(ROWS, [1]),
            aj.triu_indices(4, 1)[0],
        ]
        return aj.asarray([len(result) for result in results])

    assert aj.jit(lengths)(V).tolist() == [6, 2, 3, 4, 3, 3, 2, 3, 6]


@each_mode
def test_a_piece_that_is_not_taken_contributes_zero(d):
    slopes = d(lambda x: aj.sum(aj.piecewise(x, [x > 0], [aj.sqrt])))(np.array([-1.0, 0, 4]))
    assert_close(slopes, [0, 0, 0.25])


def holding_itself():
    blocks = [V]
    blocks[0] = blocks
    return blocks


ERRORS = [
    (lambda: aj.block([[V], V]), aj.ValueError, "nested to different depths"),
    (lambda: aj.block([[V], []]), aj.ValueError, "an empty list"),
    (lambda: aj.block([(V, V)]), aj.TypeError, "not tuples"),
    (lambda: aj.block(holding_itself()), aj.ValueError, "nested too deeply"),
    (lambda: aj.broadcast_shapes((2, 3), (4,)), aj.ShapeError, "broadcast_shapes"),
    (lambda: aj.array_split(V, 0), aj.ValueError, "cannot make 0 parts"),
    (lambda: aj.dsplit(M, 1), aj.ShapeError, "dsplit takes an array of rank 3 or more"),
    (lambda: aj.resize(V, (2, -1)), aj.ValueError, "resize has a negative size"),
    (lambda: aj.rot90(M, 1, (0, -2)), aj.ValueError, "is repeated"),
    (lambda: aj.select([V > 0], [V, V]), aj.ValueError, "1 conditions and 2 choices"),
    (lambda: aj.piecewise(V, [V > 0], [1, 2, 3]), aj.ValueError, "at most one more"),
    (lambda: aj.choose([-1], [V[0], V[1]]), aj.ValueError, "an index with no choice"),
    (lambda: aj.compress([0, 0, 1], V[:2], size=1), aj.ValueError, "beyond the end of the axis"),
    (lambda: aj.delete(V, 7), aj.IndexError, "out of range"),
    (lambda: aj.delete(V, [1, 1], assume_unique_indices=True), aj.ValueError, "one repeats"),
    (lambda: aj.insert(V, 8, 0), aj.ValueError, "beyond the ends"),
    (lambda: aj.insert(INTS, 0, 0.5), aj.TypeError, "insert cannot put f64 values"),
    (lambda: aj.put(V, 0, 1, inplace=True), aj.ValueError, "immutable; write x = aj.put"),
    (lambda: aj.put(V, 0, []), aj.ValueError, "put has no values"),
    (lambda: aj.put(NONE, 0, 1, "clip"), aj.ValueError, "no position to wrap or clip to"),
    (lambda: aj.place(V, V > 0, []), aj.ValueError, "place has no values"),
    (lambda: aj.fill_diagonal(T, 0), aj.ValueError, "axes have one size"),
    (lambda: aj.where(V > 0, V), aj.TypeError, "with both sides"),
    (lambda: aj.ravel_multi_index((2, 0), (2, 3)), aj.ValueError, "use the mode clip or wrap"),
    (lambda: aj.ravel_multi_index((0, 0), (2**40, 2**40)), aj.ValueError, "do not fit in 64 bits"),
    (lambda: aj.unravel_index(6, (2, 3)), aj.ValueError, "outside the shape"),
    (lambda: aj.partition(V, 7), aj.ValueError, "kth beyond the end"),
    (lambda: aj.argpartition(Z, 0), aj.TypeError, "needs an order"),
]


@pytest.mark.parametrize(("call", "kind", "pattern"), ERRORS, ids=[row[2] for row in ERRORS])
def test_errors(call, kind, pattern):
    for run in (call, aj.jit(call)):
        with pytest.raises(kind, match=f"^{__file__}:.*{pattern}"):
            run()
