"""What a kernel is, and how a file of them is read."""

import re
import runpy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from everyday.inputs import Input
from measure import BenchmarkError

# By the bytes in the narrowest float argument.
TOLERANCES = {2: 1e-2, 4: 2e-3, 8: 1e-7}


@dataclass(frozen=True)
class Kernel:
    """`function` takes a library, and then an array for each input.

    Its gradient is that of the sum of its squared result, in every float argument.
    """

    name: str
    function: Callable[..., Any]
    inputs: Sequence[Input]
    has_gradient: bool = True

    def arguments(self) -> list[Any]:
        """The same in every process."""
        generator = np.random.default_rng(0)
        return [np.asarray(draw(generator)) for draw in self.inputs]

    def tolerance(self) -> float:
        widths = [x.dtype.itemsize for x in self.arguments() if x.dtype.kind == "f"]
        return TOLERANCES[min(widths, default=4)]


@dataclass(frozen=True)
class Case:
    kernel: Kernel
    is_gradient: bool

    @property
    def name(self) -> str:
        return self.kernel.name + ("/grad" if self.is_gradient else "")


def load_cases(files: Iterable[Path]) -> dict[str, Case]:
    """Each file has a list named KERNELS."""
    cases: dict[str, Case] = {}
    for file in files:
        kernels = runpy.run_path(str(file)).get("KERNELS")
        if kernels is None:
            raise BenchmarkError(f"{file} has no list named KERNELS")
        for kernel in kernels:
            if kernel.name in cases:
                raise BenchmarkError(f"two kernels are named {kernel.name}")
            for is_gradient in (False, True) if kernel.has_gradient else (False,):
                case = Case(kernel, is_gradient)
                cases[case.name] = case
    return cases


def select(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The names that start with a match of any pattern, or all of them if there is no pattern."""
    found = [name for name in names if any(re.match(each, name) for each in patterns or [""])]
    if not found:
        raise BenchmarkError(f"no case matches '{' '.join(patterns)}'")
    return found


def digest(arrays: Iterable[Any]) -> list[float]:
    """Sums that change with the elements' sizes, places and signs, to stand for a large result."""
    flat = np.concatenate([np.asarray(array).astype(np.float64).ravel() for array in arrays])
    # Uneven, so that places matter, and with a mean of 1, so that the sums share a scale.
    weights = 5 * np.random.default_rng(0).random(flat.size) ** 4
    return [float(terms.sum()) for terms in (abs(flat), abs(flat) * weights, flat * weights)]
