"""Arrays on the GPU: moving, sharing and loading them, and what goes wrong."""

import copy
import os
import pickle
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

import adjoin as aj
from support import ROOT
from support.checks import Counted, assert_close, fails, sample
from support.doc_code import code_blocks, promised_output
from support.gpu import IS_REAL, counting


def on_gpu(*shape, seed=0):
    return aj.asarray(sample(*shape, seed=seed), device="cuda")


def test_the_manuals_example(capsys):
    blocks = code_blocks(ROOT / "docs/gpu.md", "python")
    exec("\n".join(blocks), {})
    assert capsys.readouterr().out.splitlines() == promised_output(blocks)


def test_arrays_move_and_say_where_they_are():
    x = on_gpu(2, 3)
    assert x.device == "cuda" and "device='cuda'" in repr(x)
    assert x.to_device("cuda") is x and x.to_device("cpu").device == "cpu"
    for same in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x), x + 0, aj.asarray(x)):
        assert same.device == "cuda"
        assert_close(same, sample(2, 3), 0)
    made = [aj.zeros(3, device="cuda"), aj.arange(3, device="cuda"), aj.ones_like(x), x[0], x.T]
    assert {each.device for each in made} == {"cuda"}
    assert float(x[1, 2]) == sample(2, 3)[1, 2] and bool(aj.all(x == x))
    assert aj.__array_namespace_info__().devices() == ["cpu", "cuda"]


def test_transforms_run_where_the_arguments_are(run):
    def derivatives(x):
        def f(x):
            return aj.sum(aj.tanh(x) * x[::-1])

        y, pullback = aj.vjp(aj.sin, x)
        return aj.grad(f)(x), aj.hessian(f)(x), aj.jvp(f, (x,), (x,)), pullback(y)

    results = run(derivatives, on_gpu(5))
    assert {leaf.device for leaf in aj.tree.leaves(results)} == {"cuda"}
    assert_close(results, derivatives(aj.asarray(sample(5))))


def test_complex_numbers_and_their_transforms(run):
    def both(z):
        def loss(z):
            return aj.sum(aj.abs(aj.fft.fft2(z / (2 + z))) ** 3)

        return aj.exp(z) @ z.T, aj.grad(loss)(z)

    z = sample(6, 24) + 1j * sample(6, 24)[::-1]
    results = run(both, aj.asarray(z, device="cuda"))
    assert {leaf.device for leaf in results} == {"cuda"}
    assert_close(results, both(aj.asarray(z)))


def test_each_device_has_its_own_code():
    f = Counted(lambda x, scale: x * scale)
    compiled = aj.jit(f, dynamic_axes={0: 0})
    for size in (3, 40, 0):
        assert_close(compiled(on_gpu(size), 2.0), 2 * sample(size))
        assert compiled(sample(size), 2.0).device == "cpu"
    assert f.calls == 2
    assert_close(compiled(on_gpu(3), aj.asarray(2.0, device="cuda")), 2 * sample(3))


def test_a_captured_array_decides_the_device():
    weights = on_gpu(4)
    result = aj.jit(lambda scale: weights * scale)(3.0)
    assert result.device == "cuda"
    assert_close(result, 3 * sample(4))


def test_a_call_neither_waits_nor_copies():
    step = aj.jit(lambda w, x: w - 0.1 * aj.tanh(x) * aj.sum(w), donate_argnums=0)
    x = on_gpu(50)
    old = step(on_gpu(50), x)
    with counting(waits=0, copies_in=0, copies_out=0, copies_within=0):
        new = step(old, x)
    with counting(waits=1):
        new.block_until_ready()
    with pytest.raises(aj.Error, match="donated"):
        old + 1


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x + np.ones(3),
        lambda x: aj.jit(aj.add)(x, aj.eye(3)),
        lambda x: x[[0, 2]].at[np.array([True, False])].set(1.0),
        aj.grad(lambda x: aj.sum(x * aj.asarray([1.0, 2.0, 3.0])) ** 2),
        lambda x: aj.random.permutation(aj.random.key(0), x),
        # These make arrays of their own.
        lambda x: aj.nn.one_hot(aj.argmax(x, axis=1), 3),
        lambda x: aj.linspace(x[0, 0], x[0, 1], 5),
        lambda x: aj.percentile(x, [10, 90]),
        aj.linalg.pinv,
    ],
)
def test_arrays_on_the_cpu_follow_one_on_the_gpu(f):
    x = on_gpu(3, 3)
    assert f(x).device == "cuda"
    assert_close(f(x), f(x.to_device("cpu")))


def test_a_request_for_a_device_that_cannot_be_met():
    x = on_gpu(3)
    with fails(aj.ValueError, 'is to run on the device "cpu"'):
        aj.jit(aj.sin, device="cpu")(x)
    with fails(aj.ValueError, "both the devices"):
        aj.jit(aj.jit(aj.sin, device="cpu"), device="cuda")(x)
    with fails(aj.ValueError, "CUDA_VISIBLE_DEVICES"):
        x.to_device("cuda:1")


def test_what_needs_the_interpreter_is_refused():
    x = on_gpu(3)
    with fails(aj.TraceError, "on the GPU it has no value"):
        aj.grad(lambda x: x[0] if x[1] > 0 else x[2])(x)
    with aj.debug.nans(), pytest.raises(aj.ValueError, match="needs the interpreter"):
        aj.sin(x)
    with fails(aj.ValueError, "are for the CPU"):
        aj.jit(aj.sin, device="cuda").compile(sample(3))


@pytest.mark.parametrize("count", [1, 5000])
def test_a_failure_in_a_kernel_names_its_line(count):
    x, indices = on_gpu(4), np.zeros(count, np.int64)
    indices[-1] = -9
    with fails(aj.IndexError, "-9.* 4"):
        aj.jit(lambda i: aj.sum(x[i]), device="cuda")(indices)
    with fails(aj.ValueError, "by zero"):
        aj.jit(lambda i: 1 // (i + 9), device="cuda")(indices)
    assert_close(x[aj.asarray([3], device="cuda")], sample(4)[3:])


def test_effects_keep_their_order_and_stop_at_a_failure():
    seen = []

    def double(value):
        seen.append(float(value))
        return 2 * value

    def f(x, count):
        return aj.fori_loop(0, count, lambda i, y: y + aj.io_callback(double, 0.0, x[i]), 0.0)

    assert_close(aj.jit(f)(on_gpu(3), 3), 2 * sample(3).sum())
    with pytest.raises(aj.IndexError):
        aj.jit(f)(on_gpu(3), 5)
    assert seen == 2 * sample(3).tolist()


def test_too_little_memory_leaves_the_gpu_usable():
    with fails(aj.MemoryError, r"the GPU has too little memory to hold .* f64\[1099511627776\]"):
        aj.jit(lambda x: aj.full(2**40, x), device="cuda")(1.0)
    with fails(aj.MemoryError, "scratch and tapes"):
        aj.jit(aj.vmap(lambda n: aj.sort(aj.arange(n) % 3)[0]), device="cuda")(np.full(99, 2**40))
    assert_close(on_gpu(3) * 2, 2 * sample(3))


def in_new_process(code, has_gpu=True):
    head = f"import os, {'support.gpu, ' * has_gpu}adjoin as aj\n"
    variables = {"PYTHONPATH": os.pathsep.join(sys.path)}
    if not has_gpu:
        variables["CUDA_VISIBLE_DEVICES"] = ""
    return subprocess.check_output([sys.executable, "-c", head + code], env=os.environ | variables)


def test_without_a_gpu_nothing_runs_on_the_cpu_instead():
    code = """
data = aj.data.from_arrays(aj.ones(3))
for use in (lambda: aj.jit(aj.sin, device="cuda")(1.0), lambda: aj.ones(3).to_device("cuda"),
            lambda: aj.data.Loader(data, device="cuda")):
    try:
        use()
    except aj.DeviceError as error:
        print(error)
assert aj.__array_namespace_info__().devices() == ["cpu"]
"""
    assert in_new_process(code, False).count(b'"cuda" cannot be used: NVIDIA\'s driver') == 3


def test_the_child_of_a_fork_is_told():
    code = """
x = aj.ones(3, device="cuda")
if os.fork() == 0:
    try:
        x + 1
    except aj.DeviceError as error:
        print(error)
else:
    os.wait()
"""
    assert b"does not survive a fork" in in_new_process(code)


def test_ptx_is_kept_in_the_compile_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ADJOIN_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("ADJOIN_CACHE_MB", raising=False)
    monkeypatch.delenv("ADJOIN_VERIFY")
    code = "print(float(aj.jit(lambda x: {} * x, device='cuda')(2.0)))"
    assert in_new_process(code.format(3)) == b"6.0\n"
    [file] = (file for file in tmp_path.glob("*/*") if b".entry" in file.read_bytes())
    written = file.stat().st_ino
    assert in_new_process(code.format(3)) == b"6.0\n" and file.stat().st_ino == written
    assert in_new_process(code.format(4)) == b"8.0\n"
    file.write_bytes(file.read_bytes().replace(b"mul", b"add"))
    assert in_new_process(code.format(3)) == b"6.0\n"


def test_dlpack_shares_the_gpus_memory():
    x = on_gpu(2, 3) * 2
    assert x.__dlpack_device__() == (2, 0)
    with counting(copies_in=0, copies_out=0, copies_within=0, events=1):
        shared = aj.from_dlpack(x)
    del x
    assert shared.device == "cuda"
    assert_close(aj.jit(lambda x: x.at[0].add(1), donate_argnums=0)(shared)[1], 2 * sample(2, 3)[1])
    assert_close(shared, 2 * sample(2, 3))
    assert_close(aj.asarray(np.from_dlpack(shared, device="cpu")), 2 * sample(2, 3))
    with pytest.raises(BufferError, match="not a CUDA stream"):
        shared.__dlpack__(stream=0)
    with pytest.raises(aj.ValueError, match="cannot share"):
        np.asarray(shared, copy=False)


@pytest.mark.skipif(not IS_REAL, reason="./dev gpu runs it")
def test_dlpack_with_pytorch():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.arange(2.0**24, device="cuda").sqrt()
        ours = aj.from_dlpack(theirs)
        assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
        assert torch.equal(torch.from_dlpack(ours * 2), theirs * 2)
    assert torch.equal(torch.from_dlpack(aj.from_dlpack(theirs[1:-3]) * 2), theirs[1:-3] * 2)
    with pytest.raises(aj.ValueError, match="contiguous"):
        aj.from_dlpack(theirs[::2])


@pytest.mark.parametrize("threads", [0, 2])
def test_batches_come_through_pinned_memory(threads):
    rows = sample(12, 3)
    batches = aj.data.from_arrays(rows).batch(4)
    # Reading past the end would start the next epoch, whose batches threads fetch ahead.
    with counting(pinned_copies=3, copies_in=0):
        taken = list(islice(aj.data.Loader(batches, threads=threads, device="cuda"), 3))
    assert {batch.device for batch in taken} == {"cuda"}
    assert_close(aj.concat(taken), rows, 0)

    with counting(pinned_copies=3):
        loader = aj.data.Loader(batches, threads=threads, device="cuda")
        total = aj.jit(
            lambda: aj.fori_loop(0, 3, lambda _, y: y + loader.next().data, aj.zeros((4, 3)))
        )()
    assert total.device == "cuda"
    assert_close(total, rows.reshape(3, 4, 3).sum(0))


def test_files_take_arrays_from_the_gpu(tmp_path):
    aj.save(tmp_path / "w.safetensors", {"w": on_gpu(3, 2)})
    assert_close(aj.load(tmp_path / "w.safetensors")["w"], sample(3, 2), 0)
