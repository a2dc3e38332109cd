"""Runs tools in fresh processes and in turn, compares their results, and keeps their best times."""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from jax_settings import XLA_FLAGS

TOLERANCE = 1e-8
F32_TOLERANCE = 5e-3
# A child's peak memory starts at its parent's, so the parent must be smaller than this script is.
LAUNCHER = """
import os, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(os.environ["OMP_NUM_THREADS"])])
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""
# Without this malloc, page faults can be most of their time.
TUNED_PEERS = ("JAX", "PyTorch", "torch.compile")
TUNED_MALLOC = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "17179869184",
    "MALLOC_ARENA_MAX": "1",
}
# JAX's best is the faster of these, for each case.
JAX_TUNINGS = {name: TUNED_MALLOC | {"XLA_FLAGS": flags} for name, flags in XLA_FLAGS.items()}


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Tool:
    """A command that prints its result and timings as lines of JSON, and then ends."""

    name: str
    threads: int
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    message: str = ""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    first_call_seconds: float
    peak_bytes: int
    # Adjoin's first call in a new process that finds its code in the cache.
    cached_call_seconds: float | None = None

    def best_with(self, other: "Measurement") -> "Measurement":
        return Measurement(
            min(self.seconds, other.seconds),
            min(self.first_call_seconds, other.first_call_seconds),
            min(self.peak_bytes, other.peak_bytes),
        )


Results = dict[tuple[str, int], Measurement]


def environment_of(tool: Tool) -> dict[str, str]:
    """Leaves out an inherited choice of OpenBLAS's kernels, which would slow either side."""
    inherited = {k: value for k, value in os.environ.items() if not k.startswith("OPENBLAS_")}
    return inherited | tool.environment | {"OMP_NUM_THREADS": str(tool.threads)}


def tunings(tool: Tool, number: int) -> list[dict[str, str]]:
    """The settings of each process that a tool gets in the pass of this number."""
    if tool.name == "JAX" and tool.environment.get("JAX_PLATFORMS") == "cpu":
        # The tuned malloc never returns memory, so one run without it gives a fair peak.
        return [*JAX_TUNINGS.values(), *([{}] if number == 0 else [])]
    return [TUNED_MALLOC if tool.name in TUNED_PEERS and number % 2 == 0 else {}]


def run(tool: Tool, environment: dict[str, str]) -> tuple[Any, Measurement]:
    environment = environment_of(tool) | environment
    process = subprocess.run(
        [sys.executable, "-I", "-S", "-c", LAUNCHER, *tool.command],
        input=tool.message,
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
        check=False,
    )
    if process.returncode != 0:
        raise BenchmarkError(f"{tool.name} ended with status {process.returncode}")
    output, *timings, kibibytes = map(json.loads, process.stdout.splitlines())
    if tool.message:  # The reply is in GradBench's protocol.
        if not output["success"]:
            raise BenchmarkError(output["error"])
        output, timings = output["output"], output["timings"]

    def fastest(name: str) -> float:
        return min((t["nanoseconds"] / 1e9 for t in timings if t["name"] == name), default=0.0)

    seconds = fastest("evaluate")
    return output, Measurement(seconds, seconds + fastest("compile"), 1024 * kibibytes)


def numbers(value: Any) -> list[float]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [math.nan if value is None else value]


def require_agreement(
    name: str, expected: list[float], actual: list[float], tolerance: float, slack: float
) -> None:
    """Measures against the largest element, since GradBench's own test passes tiny gradients."""
    if len(expected) != len(actual):
        raise BenchmarkError(f"{name} gave {len(actual)} numbers, not {len(expected)}")
    allowed = tolerance * max(map(abs, expected)) + slack
    for position, (a, b) in enumerate(zip(expected, actual, strict=True)):
        if not abs(a - b) <= allowed:
            raise BenchmarkError(f"{name} differs at element {position}: {b}, not {a}")


def measure(tools: list[Tool], passes: int, slack: float = 0, is_f32: bool = False) -> Results:
    """Results in f32 are a list of arrays, each of which is compared on its own scale."""

    def compare(name: str, expected: Any, actual: Any) -> None:
        tolerance = F32_TOLERANCE if is_f32 else TOLERANCE
        for theirs, ours in zip(expected, actual, strict=True) if is_f32 else [(expected, actual)]:
            require_agreement(name, numbers(theirs), numbers(ours), tolerance, slack)

    return take_turns(tools, passes, compare)


def take_turns(tools: list[Tool], passes: int, compare: Callable[[str, Any, Any], None]) -> Results:
    """Gives each tool's best over all passes and tunings. Each process has empty compile caches.

    `compare` takes a tool's name, the first tool's result and its own, and raises if they differ.
    """
    results: Results = {}
    expected = None
    for number in range(passes):
        turns = [(tool, tuning) for tool in tools for tuning in tunings(tool, number)]
        for tool, tuning in turns:
            with tempfile.TemporaryDirectory() as cache:
                environment = {"ADJOIN_CACHE_DIR": cache, "TORCHINDUCTOR_CACHE_DIR": cache}
                output, measured = run(tool, environment | tuning)
                if number == 0:
                    expected = output if expected is None else expected
                    compare(tool.name, expected, output)
                best = measured.best_with(results.get((tool.name, tool.threads), measured))
                if tool.name == "Adjoin" and tool is tools[-1] and number == passes - 1:
                    cached = run(tool, environment)[1].first_call_seconds
                    best = replace(best, cached_call_seconds=cached)
                results[tool.name, tool.threads] = best
    return results
