"""Sharing memory with other libraries."""

import gc
import hashlib
import weakref

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import minimize

import adjoin as aj
from support.checks import assert_close, fails, sample

DTYPES = ["bool", "i1", "i2", "i4", "i8", "q", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def layouts():
    x = sample(4, 6)
    packed = np.zeros(4, [("flag", "u1"), ("value", "f8")])
    packed["value"] = x[:, 0]
    yield from (x, x.T, x[::-1, 1::2], np.broadcast_to(x[0], (3, 6)), x[:0], np.array(x[1, 1]))
    yield from (x.astype(">f8"), packed["value"], x.view(np.recarray))


@pytest.mark.parametrize("x", list(layouts()))
def test_numpy_arrays_of_any_layout_are_accepted(run, x):
    assert_close(run(aj.sin, x), np.sin(x))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("there", [aj.view, aj.from_dlpack])
@pytest.mark.parametrize("back", [np.asarray, np.from_dlpack, lambda x: np.asarray(memoryview(x))])
def test_a_round_trip_shares_memory(dtype, there, back):
    source = np.arange(12).reshape(3, 4).astype(dtype)[::-1, ::2]
    result = back(there(source))
    assert result.dtype == source.dtype and np.array_equal(result, source)
    assert np.shares_memory(result, source)
    assert not result.flags.writeable


def test_constructors_and_results_do_not_share_memory():
    source = np.ones(3)
    copies = [aj.asarray(source), aj.array(aj.view(source)), aj.from_dlpack(source, copy=True)]
    identities = [aj.positive, aj.stop_gradient, aj.real, aj.ravel, aj.squeeze, aj.jit(lambda x: x)]
    copies += [f(source) for f in identities]
    borrowed = aj.view(source)
    source[:] = 2
    assert [x.tolist() for x in copies] == [[1, 1, 1]] * len(copies)
    assert borrowed.tolist() == [2, 2, 2]
    with fails(aj.ValueError, "without a copy"):
        aj.asarray(source, aj.float32, copy=False)
    with fails(aj.ValueError, "without a copy"):
        aj.view(source.astype(">f8"))


def test_an_exported_copy_can_be_written_to():
    x = aj.ones(2)
    for exported in (np.array(x), np.from_dlpack(x, copy=True)):
        exported[0] = 5
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("borrow", [aj.view, aj.from_dlpack])
def test_memory_lives_as_long_as_its_last_user(borrow):
    source = np.arange(3.0)
    alive = weakref.ref(source)
    exported = np.from_dlpack(borrow(source))
    borrow(source).__dlpack__()
    aj.jit(aj.sum)(source)
    del source
    gc.collect()
    assert alive() is not None and exported.tolist() == [0, 1, 2]
    del exported
    assert alive() is None


def test_buffers_keep_their_promises():
    x = aj.asarray([[1, 2], [3, 4]], aj.uint8)
    assert bytes(memoryview(x)) == b"\1\2\3\4"
    assert hashlib.sha256(x).digest() == hashlib.sha256(b"\1\2\3\4").digest()
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.sha256(aj.view(np.ones((2, 2)).T))
    with pytest.raises(TypeError, match="read-only"):
        memoryview(x)[0, 0] = 9


def test_bfloat16_goes_through_dlpack():
    assert aj.from_dlpack(aj.asarray([1.5], aj.bfloat16)).dtype == aj.bfloat16


def test_a_traced_array_has_no_memory():
    with fails(aj.TraceError, "used as a NumPy array"):
        aj.jit(np.asarray)(1.0)
    with fails(aj.TraceError, "another library's array"):
        aj.jit(aj.from_dlpack)(1.0)


def test_dates_are_not_numbers():
    for date in (np.timedelta64(1, "s"), np.datetime64("2020"), np.zeros(2, "M8[s]")):
        with fails(aj.TypeError, "not an element type"):
            aj.sin(date)


@pytest.mark.parametrize("peer", ["torch", "jax.dlpack"])
@pytest.mark.filterwarnings("ignore")
def test_peers_share_memory_both_ways(peer, oracle):
    x = aj.arange(6, dtype=aj.float32).reshape(2, 3)
    theirs = oracle(peer).from_dlpack(x)
    assert np.shares_memory(aj.from_dlpack(theirs), x)
    assert_close(aj.jit(aj.sum)(theirs.T), 15)


@pytest.mark.parametrize("peer", ["torch", "jax.numpy"])
@pytest.mark.filterwarnings("ignore")
def test_peers_convert_our_arrays(peer, oracle):
    theirs = oracle(peer).asarray(aj.asarray([1.5, 2], aj.float32))
    assert theirs.tolist() == [1.5, 2]


@pytest.mark.parametrize("method", ["L-BFGS-B", "BFGS", "SLSQP", "trust-exact"])
def test_scipy_minimises_with_our_derivatives(method):
    def rosenbrock(x):
        return aj.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    both = aj.jit(aj.value_and_grad(rosenbrock))
    hessian = aj.jit(aj.hessian(rosenbrock)) if method == "trust-exact" else None
    found = minimize(both, aj.zeros(3), method=method, jac=True, hess=hessian, tol=1e-12)
    np.testing.assert_allclose(found.x, np.ones(3), rtol=1e-4)


def test_scipy_integrates_a_compiled_function():
    solution = solve_ivp(aj.jit(lambda t, y: -y), (0, 1), aj.ones(1), rtol=1e-9)
    assert solution.y[0, -1] == pytest.approx(np.exp(-1), rel=1e-5)
