"""Code that needs no runtime, run in this process. test_export.py has it as files."""

import os
import subprocess
import sys

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, fails, run_compiled, sample, source


def agrees(f, *args, tolerance=1e-10):
    assert_close(run_compiled(f, *args), aj.tree.leaves(aj.jit(f)(*args)), tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dots_are_generated(dtype):
    a, b, bias = (sample(*shape).astype(dtype) for shape in [(45, 37), (37, 51), (51,)])

    def layer(a, b, bias):
        return aj.sum(aj.tanh((a @ b + bias) / 8))

    both = aj.value_and_grad(layer, (0, 1, 2))
    assert " = dot " in aj.jit(both).ir(a, b, bias)
    agrees(both, a, b, bias, tolerance=1e4 * np.finfo(dtype).eps)


def test_convolutions_are_generated():
    x, weight = sample(2, 4, 9, 9).astype(np.float32), sample(6, 2, 3, 3).astype(np.float32)

    def response(x, weight):
        return aj.sum(aj.tanh(aj.nn.conv(x, weight, stride=2, padding=1, groups=2) / 8))

    agrees(aj.value_and_grad(response, (0, 1)), x, weight, tolerance=1e-4)


def rebuilt_from_svd(a, full):
    u, s, vh = aj.linalg.svd(a, full_matrices=full)
    k = s.shape[0]
    return s, (u[:, :k] * s) @ vh[:k], u.T @ u, vh @ vh.T, aj.linalg.svdvals(a)


def rebuilt_from_eigh(a):
    values, vectors = aj.linalg.eigh(a + a.T)
    return values, (vectors * values) @ vectors.T, vectors.T @ vectors, aj.linalg.eigvalsh(a + a.T)


def solves(a):
    b = a[:, :3]
    lower = aj.linalg.cholesky(a @ a.T + aj.eye(a.shape[0]))
    return aj.linalg.solve(a, b), aj.linalg.det(a), lower, aj.linalg.cho_solve((lower, True), b)


ROUTINES = {
    "solves": (solves, (11, 11)),
    "their gradient": (aj.grad(lambda a: sum(aj.sum(aj.sin(x)) for x in solves(a)[::2])), (9, 9)),
    "tall qr": (lambda a: aj.linalg.qr(a, mode="complete"), (12, 7)),
    "wide qr": (aj.linalg.qr, (7, 12)),
    "eigh": (rebuilt_from_eigh, (10, 10)),
    "tall svd": (lambda a: rebuilt_from_svd(a, True), (12, 7)),
    "wide svd": (lambda a: rebuilt_from_svd(a, False), (6, 9)),
    "sort": (lambda a: (aj.argsort(aj.round(a)), aj.sort(a, descending=True)), (2, 77)),
}


@pytest.mark.parametrize("name", ROUTINES)
def test_library_routines_become_loops(name):
    f, shape = ROUTINES[name]
    ordinary = aj.jit(f)
    compiled = ordinary.compile(sample(*shape))
    assert "routine_into" in ordinary.optimised_ir(sample(*shape))
    cases = [sample(*shape), np.eye(*shape), np.where(np.eye(*shape, 2), np.nan, sample(*shape))]
    if "solves" not in name and "gradient" not in name:
        cases += [np.zeros(shape), 1e150 * sample(*shape)]
    if "svd" in name or name == "eigh":
        cases.append(np.ones(shape))
    for a in cases:
        for got, wanted in zip(run_compiled(compiled, a), aj.tree.leaves(ordinary(a)), strict=True):
            scale = np.max(np.nan_to_num(np.abs(wanted)))
            np.testing.assert_allclose(got, wanted, rtol=1e-9, atol=1e-11 * scale)


def test_routines_take_run_time_sizes():
    compiled = aj.jit(aj.linalg.svdvals, dynamic_axes={0: (0, 1)}).compile(sample(3, 3))
    for shape in [(5, 2), (2, 5), (1, 1), (0, 3)]:
        a = sample(*shape)
        assert_close(run_compiled(compiled, *shape, a, sizes=2), [np.linalg.svdvals(a)])


def ragged(x):
    def row(i):
        prefix = aj.cumulative_sum(aj.tabulate(i + 1, lambda j: aj.sin(x[j])))
        return aj.sum(prefix * prefix[::-1])

    return aj.sum(aj.tabulate(x.shape[0], row))


def simulated(x):
    return aj.sum(aj.fori_loop(0, x.shape[0] // 2, lambda _, y: aj.sin(y) * y[::-1] + x, x) ** 2)


@pytest.mark.parametrize("f", [ragged, simulated])
def test_the_workspace_that_is_asked_for_is_enough_and_little_more(f):
    compiled = aj.jit(aj.grad(f), dynamic_axes={0: 0}).compile(sample(4))
    assert compiled.is_workspace_bounded()
    for n in (0, 1, 37, 300):
        x = sample(n) / 9
        assert_close(run_compiled(compiled, n, x, sizes=1), [aj.jit(aj.grad(f))(x)], 1e-9)
    with pytest.raises(aj.MemoryError, match=r"no room for \d+ more bytes"):
        compiled.run([300, x], [np.empty(300)], bytearray(compiled.workspace_bytes(300) // 2))


def test_a_tape_grows_within_the_workspace():
    def count_down(x):
        return aj.while_loop(lambda s: s[0] > 0, lambda s: (s[0] - 1, aj.sin(s[1])), (x, x))[1]

    compiled = aj.jit(aj.grad(count_down)).compile(0.0)
    assert not compiled.is_workspace_bounded()
    slope = np.empty(())
    with pytest.raises(aj.MemoryError, match="reverse mode saves of this loop"):
        compiled.run([1e6], [slope], bytearray(compiled.workspace_bytes()))
    compiled.run([1e6], [slope], bytearray(64 << 20))
    assert_close(slope, aj.jit(aj.grad(count_down))(1e6))


def test_runaway_recursion_is_an_error():
    @aj.function(result_like=0.0)
    def depth(x):
        return aj.cond(x > 0, lambda: aj.sin(depth(x - 1)) + 1, lambda: x)

    compiled = aj.jit(depth).compile(0.0)
    assert_close(run_compiled(compiled, 50.0), [aj.jit(depth)(50.0)])
    with pytest.raises(aj.MemoryError, match="nested too deeply"):
        run_compiled(compiled, 1e9)


def test_what_needs_the_host_is_refused_by_name():
    loader = aj.data.Loader(aj.data.from_arrays(np.arange(6.0)).batch(2))
    functions = {
        "io_callback": source(1),
        "Loader.next": lambda: loader.next().data,
        "random.Generator": lambda: aj.random.Generator(0).normal((2,)),
    }
    for name, f in functions.items():
        with pytest.raises(aj.ValueError, match=f"`{name}` calls back into the host"):
            aj.jit(f).compile()


def test_a_result_whose_shape_depends_on_values_is_refused():
    with pytest.raises(aj.ShapeError, match="the shape of result 0 depends on values"):
        aj.jit(lambda n: aj.tabulate(n, lambda i: i * 2.0)).compile(3)


def test_buffers_that_cannot_be_used_are_named():
    compiled = aj.jit(lambda x: 2 * x).compile(np.zeros((2, 3)))
    x, y = sample(3, 2).T, np.empty((2, 3))
    compiled.run([x], [y], bytearray())
    assert_close(y, 2 * x)
    with fails(aj.ValueError, "output 0 must be writable, dense and row-major"):
        compiled.run([y], [x], bytearray())
    with fails(aj.ValueError, "output 0 must be writable"):
        compiled.run([x], [aj.zeros((2, 3))], bytearray())
    with fails(aj.TypeError, "output 0 is a list"):
        compiled.run([x], [[0.0] * 6], bytearray())
    with fails(aj.ValueError, "buffer 1 must hold f64"):
        compiled.run([x], [y.astype(np.float32)], bytearray())
    with fails(aj.ValueError, "overlaps"):
        compiled.run([y], [y], bytearray())


def test_the_memory_limit_holds_and_the_process_goes_on():
    doubled = aj.jit(
        lambda n: aj.sum(aj.cumulative_sum(aj.tabulate(n, lambda i: i * 1.0))[::-1] ** 2)
    )
    try:
        aj.configure(max_memory_bytes=64 << 20)
        for too_much in (lambda: aj.zeros(10**7) + 1, lambda: doubled(10**7)):
            with pytest.raises(aj.MemoryError):
                too_much()
        for _ in range(20):
            assert doubled(10**6) > 0
    finally:
        aj.configure(max_memory_bytes=0)
    assert doubled(10**7) > 0
    with fails(aj.ValueError, "cannot be negative"):
        aj.configure(max_threads=-1)


def test_the_thread_limit_and_the_cache_folder_hold(tmp_path):
    script = f"""
import os, threading, adjoin as aj
# The thread sanitizer starts one of its own along with the first.
threading.Thread(target=threading.Event().wait, daemon=True).start()
def threads_started():
    before = len(os.listdir("/proc/self/task"))
    f = aj.jit(lambda x: aj.sum(aj.linalg.inv(aj.sin(x @ x) + aj.eye(400))), threads=3)
    f(aj.ones((400, 400)))
    return len(os.listdir("/proc/self/task")) - before
aj.configure(max_threads=1, cache_folder={str(tmp_path / "cache")!r})
assert threads_started() == 0
aj.configure(max_threads=0)
assert threads_started() == 2
"""
    settings = {**os.environ, "ADJOIN_VERIFY": "0", "OMP_NUM_THREADS": "3"}
    subprocess.run([sys.executable, "-c", script], check=True, env=settings)
    assert list((tmp_path / "cache").rglob("*.adjoin-code"))


@pytest.mark.parametrize(("dynamic_axes", "sizes"), [(None, []), ({0: 0}, [2])])
def test_a_buffer_has_its_shape_or_is_flat(dynamic_axes, sizes):
    x = np.arange(6.0).reshape(2, 3)
    compiled = aj.jit(lambda x: x.T, dynamic_axes=dynamic_axes).compile(x)
    assert compiled.size_count() == len(sizes)
    assert compiled.input_types(*sizes) == [(aj.float64, (2, 3))]
    out, workspace = np.empty((3, 2)), bytearray(compiled.workspace_bytes(*sizes))
    compiled.run([*sizes, x.ravel()], [out], workspace)
    np.testing.assert_array_equal(out, x.T)
    with fails(aj.ShapeError, rf"buffer {len(sizes)} must have the shape \(2, 3\), not \(3, 2\)"):
        compiled.run([*sizes, x.T], [out], workspace)
    with fails(aj.ShapeError, r"must have the shape \(3, 2\)"):
        compiled.run([*sizes, x], [np.empty((2, 3))], workspace)
