"""Importing this puts the simulator in the driver's place, unless ADJOIN_TEST_GPU is set."""

import contextlib
import ctypes
import os

import pytest

import adjoin as aj
from support.checks import assert_close

IS_REAL = "ADJOIN_TEST_GPU" in os.environ
if not IS_REAL and "ADJOIN_SIMULATOR" not in os.environ:
    pytest.skip("./dev test builds the simulator", allow_module_level=True)
SIMULATOR = None if IS_REAL else ctypes.CDLL(os.environ["ADJOIN_SIMULATOR"])


@contextlib.contextmanager
def counting(**expected):
    """The simulator must count so many more of each kind. `pinned_copies` is "pinned copies"."""

    def counts():
        return {
            kind: SIMULATOR.simulator_count(kind.replace("_", " ").encode()) for kind in expected
        }

    before = SIMULATOR and counts()
    yield
    if SIMULATOR:
        assert {kind: count - before[kind] for kind, count in counts().items()} == expected


def check(f, *args, tolerance=1e-10, **counts):
    """Compares the GPU with the CPU. `counts` are those of a second call."""
    moved = aj.tree.map(lambda x: aj.asarray(x, device="cuda"), args)
    compiled = aj.jit(f)
    compiled(*moved)
    with counting(**counts):
        results = compiled(*moved)
    assert {leaf.device for leaf in aj.tree.leaves(results)} == {"cuda"}
    assert_close(results, compiled(*args), tolerance)
