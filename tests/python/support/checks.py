"""Checks that the Python tests share."""

import contextlib
import os
import re
import sys

import numpy as np
import pytest

import adjoin as aj

#: "asan" or "tsan" under `./dev sanitize`.
SANITIZER = next((name for name in ("asan", "tsan") if name in os.getenv("LD_PRELOAD", "")), None)
starts_threads_after_fork = pytest.mark.skipif(
    SANITIZER == "tsan", reason="the thread sanitizer cannot start threads after a fork"
)


def assert_close(actual, expected, tolerance=1e-12):
    """Compares trees of arrays, shapes included. A list of numbers in `expected` is one array."""

    def compare(got, wanted):
        assert got.shape == np.shape(wanted)
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)

    assert aj.tree.leaves(actual)
    aj.tree.map(compare, actual, expected)


def sample(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def complex_sample(*shape, seed=0):
    return sample(*shape, seed=seed) + 1j * sample(*shape, seed=seed + 100)


@contextlib.contextmanager
def fails(kind, pattern):
    """The first line of the block must raise, and the message must start with that line."""
    caller = sys._getframe(2)
    place = f"{caller.f_code.co_filename}:{caller.f_lineno + 1}: "
    with pytest.raises(kind, match=pattern) as caught:
        yield
    assert isinstance(caught.value, aj.Error)
    assert str(caught.value).startswith(place)
    assert "aj::" not in str(caught.value)


class Counted:
    """A function that counts its calls, which under `jit` are its traces."""

    def __init__(self, function):
        self.function = function
        self.calls = 0

    def __call__(self, *args, **kwargs):
        self.calls += 1
        return self.function(*args, **kwargs)


def source(*values):
    """A function that reads the next of the values, also from compiled code."""
    remaining = iter(values)
    return lambda: aj.io_callback(lambda: float(next(remaining)), 0.0)


def kernels(f, *args, **options):
    """The names of the outermost loops and library calls that `jit` makes of `f`, in order."""
    text = aj.jit(f, **options).optimised_ir(*args)
    return re.findall(r"^  (?:\S[^=]* = )?(for|dot_into|convolve_into) ", text, re.MULTILINE)


def run_compiled(f, *args, sizes=0):
    """The leaves that a real-time call gives, in a workspace that is just as large as it asks."""
    compiled = f if isinstance(f, aj.Compiled) else aj.jit(f).compile(*args)
    types = compiled.output_types(*args[:sizes])
    outputs = [np.full(shape, 77, np.asarray(aj.zeros((), dtype)).dtype) for dtype, shape in types]
    length = compiled.workspace_bytes(*args[:sizes])
    # It starts just after a boundary, which wastes the most, and lies between guards.
    memory = np.full(length + 256, 0xFF, np.uint8)
    start = 65 - memory.ctypes.data % 64
    compiled.run(aj.tree.leaves(args), outputs, memory[start : start + length])
    assert (memory[:start] == 0xFF).all()
    assert (memory[start + length :] == 0xFF).all()
    return outputs
