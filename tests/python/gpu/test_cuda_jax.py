"""JAX's programs on a real GPU, compiled by us and by XLA."""

import os
import subprocess
import sys

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, sample
from support.gpu import IS_REAL

pytestmark = [
    pytest.mark.skipif(not IS_REAL, reason="./dev gpu runs it"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


@pytest.fixture(scope="module")
def jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    module = pytest.importorskip("jax")
    module.config.update("jax_enable_x64", True)
    if module.default_backend() != "gpu":
        pytest.skip("this JAX is not for CUDA")
    return module


@pytest.fixture(scope="module")
def ours(jax):
    return pytest.importorskip("adjoin.jax")


def as_numpy(jax, tree):
    return [np.asarray(leaf) for leaf in jax.tree.leaves(tree)]


def test_jit_runs_our_kernels_on_xlas_arrays(jax, ours):
    def f(x, scale, key):
        y = jax.lax.fori_loop(0, 5, lambda _, y: jax.numpy.tanh(y @ x) * scale, x)
        return y.sum(), jax.numpy.fft.fft(y), x > 0, jax.random.normal(key, (9,))

    args = jax.numpy.asarray(sample(80, 80)), 0.5, jax.random.key(1)
    compiled = ours.jit(f)
    assert "@adjoin" in compiled.lower(*args).as_text()
    assert compiled(*args)[1].device.platform == "gpu"
    assert_close(as_numpy(jax, compiled(*args)), as_numpy(jax, f(*args)))


def test_our_work_keeps_its_place_in_xlas_stream(jax, ours):
    doubled = ours.to_jax(lambda x: 2 * aj.sqrt(x))

    def f(x):
        return jax.numpy.sum(doubled(jax.numpy.sort(x) ** 2) + x)

    x = jax.numpy.arange(1.0, 2**22)
    value, gradient = jax.jit(jax.value_and_grad(f))(x)
    assert_close([float(value), np.asarray(gradient)], [3 * float(x.sum()), np.full(x.shape, 3.0)])


def test_a_converted_function_runs_where_our_arrays_are(jax, ours):
    def root(x):
        return jax.lax.while_loop(lambda y: abs(y * y - x) > 1e-12, lambda y: (y + x / y) / 2, x)

    x = np.linspace(2, 9, 500)
    slopes = aj.jit(aj.vmap(aj.grad(ours.convert(root))))(aj.asarray(x, device="cuda"))
    assert slopes.device == "cuda"
    assert_close(slopes, 0.5 / np.sqrt(x), 1e-8)


def test_an_error_keeps_its_message(jax, ours):
    def checked(x):
        aj.debug.check(aj.all(x > 0), "only positive numbers")
        return aj.log(x)

    with pytest.raises(Exception, match="only positive numbers"):
        ours.to_jax(checked)(jax.numpy.asarray([1.0, -1.0])).block_until_ready()


def test_an_unchanged_script(jax, ours, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import jax\nprint(jax.jit(lambda x: (x * x).sum())(jax.numpy.arange(4.0)))")
    command = [sys.executable, "-m", "adjoin.jax", script]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert process.stdout == "14.0\n" and "1 compiled by Adjoin, 0 left" in process.stderr
