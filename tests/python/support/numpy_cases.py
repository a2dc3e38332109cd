"""Compares functions with those of the same name in NumPy, in every way to run them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
import scipy

import adjoin as aj
from support.checks import run_compiled
from support.ways import batched, compiled, eagerly, with_dynamic_axes


def exported(f, *args):
    return run_compiled(f, *args)


ALL_WAYS = (eagerly, compiled, batched, with_dynamic_axes, exported)
#: For a result whose size depends on the data.
UNBATCHED = (eagerly, compiled, with_dynamic_axes)
#: For a result whose rank, or whose number of arrays, depends on a size.
STATIC = (eagerly, compiled, batched, exported)


def mutated(function, x, *args, **kwargs):
    """The array that one of NumPy's in-place functions leaves."""
    function(x, *args, **kwargs)
    return x


HELPERS = {"np": np, "scipy": scipy, "mutated": mutated}


@dataclass
class Case:
    #: An expression in the arguments `a`, `b` and `c`, with `xp` for the package.
    code: str
    args: tuple[Any, ...]
    ways: tuple[Callable[..., Any], ...]
    #: The same for NumPy, if that is spelled differently.
    reference: str
    is_smooth: bool

    def function(self, xp, code):
        def f(*args):
            return eval(code, {"xp": xp, **HELPERS, **dict(zip("abc", args, strict=False))})

        return f

    def expected(self):
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return self.function(np, self.reference)(*map(np.copy, self.args))


def case(code, *args, ways=ALL_WAYS, reference=None):
    return Case(code, tuple(map(np.asarray, args)), ways, reference or code, is_smooth=False)


def smooth(code, *args, **options):
    """A case whose derivatives are checked too, in all its float and complex arguments."""
    made = case(code, *args, **options)
    made.is_smooth = True
    return made


def edge(code, *args, reference=None):
    """A case for special values or sizes, which need not be compiled in every way again."""
    return case(code, *args, ways=(eagerly, compiled), reference=reference)


def each_case(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.code)


def assert_matches(actual, expected, note=""):
    """The same types, shapes and values, to rounding."""
    for got, wanted in zip(aj.tree.leaves(actual), aj.tree.leaves(expected), strict=True):
        ours, theirs = np.asarray(got), np.asarray(wanted)
        if theirs.dtype.kind not in "fc":
            np.testing.assert_array_equal(ours, theirs, note, strict=True)
            continue
        tolerance = np.finfo(theirs.dtype).eps * (2 if theirs.dtype == np.float16 else 200)
        sizes = np.abs(theirs[np.isfinite(theirs)])
        floor = tolerance * min(sizes.max(initial=0), 1)
        np.testing.assert_allclose(ours, theirs, tolerance, floor, err_msg=note, strict=True)


def check_values(case):
    f, expected = case.function(aj, case.code), case.expected()
    for way in case.ways if case.args else (eagerly, compiled):
        assert_matches(way(f, *map(aj.asarray, case.args)), expected, way.__name__)


def check_derivatives(case):
    varied = [k for k, x in enumerate(case.args) if x.dtype.kind in "fc"]

    def f(*floats):
        args = dict(enumerate(map(aj.asarray, case.args))) | dict(zip(varied, floats, strict=True))
        results = aj.tree.leaves(case.function(aj, case.code)(*args.values()))
        return [result for result in results if result.dtype.kind in "fc"]

    aj.debug.check_grads(f, [case.args[k] for k in varied], order=2)
