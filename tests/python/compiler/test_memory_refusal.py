"""When the system refuses memory, as under `ulimit -v`, the process lives on."""

import os
import subprocess
import sys

import pytest

from support.checks import SANITIZER

# Tries the work with ever more room, from none at all, in a process that has not done it before.
SCRIPT = """
import resource, sys
import adjoin as aj

a = aj.eye(300) + 1
narrow = aj.astype(a, aj.float32)
def long_chain(x):
    for k in range(300):
        x = aj.tanh(x) + k
    return aj.sum(aj.tabulate(10**6, lambda i: aj.sin(x + i)))
work = {
    "compile": lambda: aj.jit(aj.grad(long_chain), threads=4)(1.0),
    "product": lambda: aj.jit(lambda a: a @ a, threads=2)(a),
    "narrow product": lambda: aj.jit(lambda a: a @ a, threads=2)(narrow),
    "factorise": lambda: aj.jit(aj.linalg.eigh, threads=4)(a),
}[sys.argv[1]]

with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
for refusals, megabytes in enumerate(range(1, 1000, 6)):
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), resource.RLIM_INFINITY))
    try:
        work()
    except MemoryError:
        continue
    print(refusals)
    break
"""


@pytest.mark.skipif(SANITIZER is not None, reason="a sanitizer needs terabytes of addresses")
@pytest.mark.parametrize("work", ["compile", "product", "narrow product", "factorise"])
def test_it_is_a_memory_error(work):
    environment = os.environ | {"ADJOIN_CACHE_MB": "0"}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, work], env=environment)
    assert int(output) > 0
