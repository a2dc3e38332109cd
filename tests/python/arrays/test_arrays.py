import copy
import ctypes
import operator
import pickle

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, fails, sample

ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and_ or_ xor lshift rshift"


@pytest.mark.parametrize("name", [*ARITHMETIC.split(), "eq", "ne", "lt", "le", "gt", "ge"])
def test_operators_take_numpy_arrays_on_either_side(name):
    apply = getattr(operator, name)
    a, b = np.array([[7, 2], [3, 9]]), np.array([[2, 2], [5, 1]])
    operands = [(aj.asarray(a), b), (a, aj.asarray(b))]
    for left, right in operands:
        assert isinstance(apply(left, right), aj.Array)
        assert_close(apply(left, right), apply(a, b))
    assert_close(aj.jit(lambda x: apply(a, x))(b), apply(a, b))
    if name != "matmul":
        for scalar in (3, np.int64(3)):
            assert_close(aj.jit(lambda x, s=scalar: apply(s, x))(b), apply(3, b))


def test_arrays_are_values():
    x = y = aj.ones(2)
    x += 1
    assert (x.tolist(), y.tolist()) == ([2, 2], [1, 1])
    with fails(aj.TypeError, r"x\.at\[i\]\.set"):
        x[0] = 1


def test_python_numbers_are_weak_and_numpys_are_not():
    x = aj.ones(2, aj.float32)
    assert (x * 2.0).dtype == (x * aj.sin(2.0)).dtype == aj.float32
    assert (x * np.float64(2)).dtype == (x * aj.asarray(2.0)).dtype == aj.float64
    with fails(aj.ValueError, "300 does not fit"):
        aj.ones(2, aj.uint8) + 300


def test_element_types_are_interchangeable_with_numpys():
    assert aj.float32 == np.float32 == aj.float32 == np.dtype("f4") == aj.float32 == "float32"
    assert aj.float64 == float and aj.float64 != aj.float32 and aj.float64 != None  # noqa: E711, E721
    assert {np.dtype("int8"): "found"}[aj.int8] == "found"
    assert np.zeros(1, aj.uint16).dtype == np.uint16
    assert isinstance(aj.ones(1).dtype, np.dtype) and aj.ones(1).dtype != aj.bfloat16
    assert [aj.zeros(1, t).dtype for t in (int, bool, "bfloat16")] == [
        aj.int64,
        aj.bool,
        aj.bfloat16,
    ]
    assert aj.finfo(aj.bfloat16).eps == 2**-7 and aj.iinfo(aj.ones(1, aj.uint64)).max == 2**64 - 1
    assert aj.result_type(aj.int8, np.uint8, 1) == aj.int16


KEYS = np.s_[
    1,
    -1,
    (),
    (1, 2),
    (np.int64(1), ...),
    (..., None, 1),
    (slice(None, None, -2), slice(1, 10**30)),
    [2, 0, 2],
    [],
    ([0, 1], slice(None), [[1], [3]]),
    np.array([True, False, True]),
    (slice(None), [True, False, False, True]),
    True,
]


@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_indexing_follows_numpy(run, key):
    x = sample(3, 4, 5)
    assert_close(run(lambda x: aj.asarray(x)[key], x), x[key])
    expected = x.copy()
    expected[key] = 7
    assert_close(run(lambda x: aj.asarray(x).at[key].set(7), x), expected)


@pytest.mark.parametrize(
    "name, ufunc",
    [
        ("add", np.add),
        ("subtract", np.subtract),
        ("multiply", np.multiply),
        ("min", np.minimum),
        ("max", np.maximum),
    ],
)
def test_updates_take_in_repeated_positions(run, name, ufunc):
    x, positions, values = sample(3), np.array([2, 0, 2]), sample(3, seed=1)
    result = run(lambda x, at: getattr(aj.asarray(x).at[at], name)(values), x, positions)
    ufunc.at(x, positions, values)
    assert_close(result, x)


def test_windows_fills_and_masks(run):
    x = aj.arange(5.0)
    assert_close(run(lambda i: x[aj.window(i, 2)], 3), [3, 4])
    assert_close(run(lambda i: x.at[i].get(fill=-1), np.array([4, 5])), [4, -1])
    assert run(lambda i: x.at[i].get(mode="fill", fill_value=9), 7) == 9
    assert_close(run(aj.grad(lambda x: (x[x > 2] ** 2).sum()), x), [0, 0, 0, 6, 8])


def test_asarray_takes_nested_lists_of_anything(run):
    assert_close(run(lambda x: aj.array([[x, 1], (np.float64(2), x * x)]), 3.0), [[3, 1], [2, 9]])
    assert aj.asarray([2**64 - 1, 0], aj.uint64).tolist() == [2**64 - 1, 0]
    assert aj.asarray([10**30], float).tolist() == [1e30]
    assert aj.asarray(range(3)).dtype == aj.int64
    assert aj.asarray(bytearray([1, 2])).dtype == aj.uint8
    assert aj.asarray([1.5], aj.bfloat16).tolist() == [1.5]


def test_arrays_serve_as_python_values():
    three = aj.asarray(3)
    assert (int(three), float(three), bool(three), list(range(three))) == (3, 3, True, [0, 1, 2])
    assert [row.tolist() for row in aj.eye(2)] == [[1, 0], [0, 1]]
    assert f"{aj.asarray(aj.pi):.2f} {aj.arange(3)}" == "3.14 [0 1 2]"
    assert round(aj.asarray(2.567), 1) == 2.6
    assert (three == None) is False  # noqa: E711


def test_repr():
    assert repr(aj.eye(2, dtype="f4")) == "Array([[1., 0.],\n       [0., 1.]], dtype=float32)"
    assert repr(aj.negative(1)) == "Array(-1, dtype=int64, weak_type=True)"
    assert repr(aj.ones((0, 2))) == "Array([], shape=(0, 2), dtype=float64)"
    assert "..." in repr(aj.zeros(10_000))
    seen = []
    aj.jit(lambda x: seen.append(f"{x}"), dynamic_axes={0: 0})(np.ones((2, 3)))
    assert seen == ["Traced<float64[?,3]>"]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_keep_the_type(clone):
    for x in (
        aj.eye(2, dtype=aj.bfloat16),
        aj.negative(2.0),
        aj.broadcast_to(1.0, 3),
        aj.ones(0, bool),
    ):
        y = clone(x)
        assert (y.dtype, y.weak_type, y.tolist()) == (x.dtype, x.weak_type, x.tolist())


def test_methods_and_numpys_functions_on_arrays():
    values = sample(2, 3)
    x = aj.asarray(values)
    assert_close(
        (x.T, x.reshape(3, 2), x.reshape((6,))), (values.T, values.reshape(3, 2), values.ravel())
    )
    assert_close((x.transpose(1, 0), x.transpose((1, 0)), x.mT), (values.T,) * 3)
    for function in (np.sum, np.mean, np.std, np.max, np.argmax, np.any, np.cumsum, np.sort):
        np.testing.assert_allclose(function(x, axis=0), function(values, axis=0))
    for function in (np.round, np.transpose, np.squeeze, np.argsort, np.sin, np.trace, np.ravel):
        np.testing.assert_allclose(function(x), function(values))
    np.testing.assert_allclose(np.clip(x, 0, 1), np.clip(values, 0, 1))


def test_bad_input_is_an_error_at_the_users_line():
    x = aj.ones((2, 3))
    with fails(aj.ShapeError, r"\[2, 3\].*\[2\]"):
        x + np.ones(2)
    with fails(aj.IndexError, "out of range"):
        x[2]
    with fails(aj.IndexError, "axis 2"):
        x.sum(2)
    with fails(aj.TypeError, "as an index, not str"):
        x["a"]
    with fails(aj.TypeError, "list is not an operand"):
        [1, 2, 3] * x
    with fails(aj.TypeError, "an array or a number, not NoneType"):
        aj.sin(None)
    with fails(aj.TypeError, "an integer, not float"):
        aj.zeros(2.0)
    with fails(aj.ShapeError, "exactly one element"):
        bool(x)
    with fails(aj.ShapeError, "do not make an array"):
        aj.asarray([[1], [1, 2]])
    with fails(aj.ValueError, "out of bounds for uint8"):
        aj.asarray([300], aj.uint8)
    with fails(aj.TypeError, "only of numbers"):
        aj.asarray([None], float)
    with fails(aj.TypeError, "not an element type"):
        aj.asarray(["a"])
    with fails(aj.TypeError, "masked array"):
        aj.sum(np.ma.masked_array([1.0], [True]))
    with fails(aj.ValueError, "64 bits"):
        x + 2**64
    with fails(aj.MemoryError, "memory"):
        aj.zeros((2**40, 2**40))


def test_errors_are_built_in_exceptions_too():
    for name in ("TypeError", "IndexError", "ValueError", "MemoryError"):
        assert issubclass(getattr(aj, name), __builtins__[name])
    assert issubclass(aj.ShapeError, ValueError) and issubclass(aj.TraceError, TypeError)
    assert pickle.loads(pickle.dumps(aj.ShapeError("why"))).args == ("why",)


def test_is_an_array_api_namespace():
    assert aj.ones(1).__array_namespace__(api_version="2024.12") is aj
    info = aj.__array_namespace_info__()
    assert info.default_dtypes()["real floating"] == aj.float64
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]
    assert aj.ones(1).to_device(info.default_device()).device in info.devices()


@pytest.mark.parametrize("own", ["f8", "i8", "u1"])
@pytest.mark.parametrize("given", ["u1", "u4", "i1"])
def test_subtracting_at_places_does_not_wrap_in_the_type_of_the_values(run, own, given):
    subtract = lambda x, values: x.at[np.array([1, 1, 0])].subtract(values).at[0].subtract(1)  # noqa: E731
    x = aj.asarray(np.array([10, 10], own))
    assert_close(run(subtract, x, np.array([1, 2, 5], given)), [4, 7])


def test_a_traced_integer_must_fit_the_type_that_it_meets():
    pixels = np.array([0, 1, 255], "u1")
    below = aj.jit(lambda x, limit: x < limit)
    assert_close(below(pixels, 255), [True, True, False])
    for x, limit in [(pixels, 256), (pixels, -1), (np.int32(5), 2**31), (np.uint64(5), -1)]:
        with pytest.raises(aj.ValueError, match=f"integer {limit} does not fit"):
            below(x, limit)
    assert below(np.int8(-128), -128).item() is False
    assert aj.tabulate(256, lambda limit: aj.sum(pixels < limit))[-1] == 2
    with pytest.raises(aj.ValueError, match="integer 256 does not fit"):
        aj.tabulate(257, lambda limit: aj.sum(pixels < limit))
    with pytest.raises(aj.ValueError, match="integer 256 does not fit"):
        aj.tabulate(257, lambda i: i) // np.uint8(1)
    assert aj.jit(lambda n: aj.astype(n, aj.uint8))(257) == 1


def test_a_traced_integer_wraps_in_a_hash(run):
    def scrambled(start):
        return aj.fori_loop(0, 5, lambda i, h: h ^ (i * 0x9E3779B9), start)

    assert run(scrambled, np.array([1, 2], "u4")).tolist() == [2228485, 2228486]


def test_remedies_for_indexing_are_spelled_in_python():
    table = np.array([1.0, 2.0, 3.0])
    with fails(aj.TraceError, r"write aj.asarray\(table\)\[i\]"):
        aj.fori_loop(0, 3, lambda i, total: total + table[i], 0.0)
    with fails(aj.IndexError, r"x.at\[i\].get\(fill=...\)"):
        aj.asarray(table)[5]


def test_pickling_does_not_drop_a_derivative():
    with pytest.raises(aj.TraceError):
        aj.grad(lambda x: pickle.loads(pickle.dumps(x)) * x)(3.0)


def test_a_ctypes_array_is_a_buffer():
    assert_close(aj.asarray((ctypes.c_double * 2)(1, 2)), [1, 2])


def test_a_star_import_leaves_the_built_in_exceptions():
    names = {}
    exec("from adjoin import *", names)
    assert {"jit", "ShapeError"} <= names.keys()
    assert "ValueError" not in names
