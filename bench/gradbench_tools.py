"""Runs one GradBench call in a fresh process, on Adjoin or on the hand-written C++."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A child's peak memory starts at its parent's, so the parent must be smaller than this script is.
MEASURE_MEMORY = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Call:
    module: str
    function: str
    input_file: Path


@dataclass(frozen=True)
class Measurement:
    seconds: float
    compile_seconds: float
    peak_bytes: int

    def best_with(self, other: "Measurement") -> "Measurement":
        return Measurement(
            min(self.seconds, other.seconds),
            min(self.compile_seconds, other.compile_seconds),
            max(self.peak_bytes, other.peak_bytes),
        )


def run(command: list[str], text: str, threads: int) -> tuple[list[Any], int]:
    """The JSON lines that a command prints, and its peak resident bytes."""
    result = subprocess.run(
        [sys.executable, "-I", "-S", "-c", MEASURE_MEMORY, *command],
        input=text,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": str(threads)},
        check=False,
    )
    if result.returncode != 0:
        raise BenchmarkError(f"{command[0]} ended with status {result.returncode}")
    *lines, kibibytes = map(json.loads, result.stdout.splitlines())
    return lines, 1024 * kibibytes


def summarise(timings: list[dict[str, Any]], peak_bytes: int) -> Measurement:
    def fastest(name: str) -> float:
        return min((t["nanoseconds"] / 1e9 for t in timings if t["name"] == name), default=0.0)

    return Measurement(fastest("evaluate"), fastest("compile"), peak_bytes)


@dataclass(frozen=True)
class Adjoin:
    threads: int

    def evaluate(self, call: Call) -> tuple[Any, Measurement]:
        header = {"id": 0, "kind": "evaluate", "module": call.module, "function": call.function}
        message = f'{json.dumps(header)[:-1]}, "input": {call.input_file.read_text()}}}\n'
        [reply], peak_bytes = run(["adjoin-gradbench"], message, self.threads)
        if not reply["success"]:
            raise BenchmarkError(reply["error"])
        return reply["output"], summarise(reply["timings"], peak_bytes)


@dataclass(frozen=True)
class Manual:
    folder: Path

    def evaluate(self, call: Call) -> tuple[Any, Measurement]:
        command = [str(self.folder / call.module), str(call.input_file), call.function]
        [output, *timings], peak_bytes = run(command, "", 1)
        return output, summarise(timings, peak_bytes)


Tool = Adjoin | Manual
