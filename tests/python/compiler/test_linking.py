"""A large program is compiled in parts, which the system may map anywhere."""

import os
import subprocess
import sys

SCATTERED = """
import ctypes, mmap
import numpy as np
import adjoin as aj

def f(x):
    for k in range(12):
        x = aj.cumsum(aj.arctan(x[1:]) if k % 2 else aj.sin(x[1:])) / x.size
    return x

libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]

def reserve(size):
    return libc.mmap(None, size, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)

# Its loops run on threads, so that one part takes the address of another's task.
x = np.linspace(0, 1, 100_000)
alone = aj.jit(aj.grad(lambda x: f(x).sum()), threads=1)
expected = alone(x)
aj.jit(aj.sin, threads=2)(x)
# Once the old gaps are full, each new mapping takes the first of these gaps that fits it.
apart, gaps = 3 << 30, 128
start = reserve(apart * gaps)
for size in (1 << 30, 1 << 20, 4096):
    while reserve(size) > start:
        pass
for k in range(1, gaps):
    libc.munmap(start + apart * (gaps - k), 4096 * k)
in_parts = aj.jit(aj.grad(lambda x: f(x).sum()), threads=2)
np.testing.assert_array_equal(in_parts(x), expected)
"""


def test_parts_that_are_gigabytes_apart_can_call_each_other():
    environment = os.environ | {"ADJOIN_CACHE_MB": "0", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", SCATTERED], env=environment, check=True, timeout=300)
