"""Times GradBench's problems, beside its hand-written C++ if given that.

The tools take turns in each pass, their results are compared before any time is believed, and each
time is the fastest run of all passes. Peak memory is that of the whole process that computes the
derivative, with its JSON and, for Adjoin, the compiler. A ratio above 1 means Adjoin is faster.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from gradbench_inputs import PROBLEMS, SIZES
from gradbench_tools import Adjoin, BenchmarkError, Call, Manual, Measurement, Tool

TOLERANCE = 1e-8
# The hand-written ode gradient is a formula for the exact solution; it never runs the solver.
CLOSED_FORMS = {"ode"}
ROW = "{:<7}{:<26}{:<10}{:>12}{:>7}{:>15}{:>8}{:>12}{:>9}"

Results = dict[Tool, Measurement]


def numbers(value: Any) -> list[float]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [math.nan if value is None else value]


def require_agreement(call: Call, expected: list[float], actual: list[float]) -> None:
    """Measures against the largest element, since GradBench's own test passes tiny gradients."""
    if len(expected) != len(actual):
        raise BenchmarkError(f"{call.function} gave {len(actual)} numbers, not {len(expected)}")
    allowed = TOLERANCE * max(map(abs, expected))
    for position, (a, b) in enumerate(zip(expected, actual, strict=True)):
        if not abs(a - b) <= allowed:
            raise BenchmarkError(f"the tools differ at {call.function}[{position}]: {a} and {b}")


def measure(call: Call, tools: list[Tool], passes: int) -> Results:
    results: Results = {}
    expected = None
    for tool in tools:
        output, results[tool] = tool.evaluate(call)
        if expected is None:
            expected = numbers(output)
        else:
            require_agreement(call, expected, numbers(output))
    for _ in range(passes - 1):
        for tool in tools:
            results[tool] = results[tool].best_with(tool.evaluate(call)[1])
    return results


def measure_case(
    module: str, size: str, tools: list[Tool], args: argparse.Namespace
) -> tuple[Results, Results]:
    problem = PROBLEMS[module]
    repeats = {"min_runs": 2, "min_seconds": args.seconds}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input.json"
        file.write_text(json.dumps(problem.input(size) | repeats))
        return (
            measure(Call(module, problem.function, file), tools, args.passes),
            measure(Call(module, problem.derivative, file), tools, args.passes),
        )


def label(tool: Tool) -> str:
    if isinstance(tool, Manual):
        return "manual"
    return "1 thread" if tool.threads == 1 else f"{tool.threads} threads"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{max(0, -math.floor(math.log10(seconds)) - 1)}f}"


def speed_ratio(results: Results, tool: Tool, manual: Manual | None) -> float | None:
    if manual is None or tool == manual:
        return None
    return results[manual].seconds / results[tool].seconds


def ratio_text(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}"


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else "no AVX2"
    cores = len(os.sched_getaffinity(0))
    return f"{name[1] if name else 'An unknown processor'}, {vectors}, {cores} cores"


def run_all(args: argparse.Namespace) -> bool:
    manual = Manual(args.manual) if args.manual else None
    tools: list[Tool] = [manual] if manual else []
    tools += [Adjoin(threads) for threads in args.threads]
    print(f"{processor()}; the fastest run of {args.passes} passes")
    titles = ("function ms", "ratio", "derivative ms", "ratio", "compile ms", "peak MB")
    print(ROW.format("", "size", "", *titles))

    ratios: dict[Tool, list[float]] = defaultdict(list)
    all_ran = True
    for module, size in ((module, size) for module in args.only for size in args.sizes):
        heading = (module, PROBLEMS[module].describe(size))
        try:
            function, derivative = measure_case(module, size, tools, args)
        except BenchmarkError as error:
            print(f"{heading[0]:<7}{heading[1]:<26}FAILED: {error}", flush=True)
            all_ran = False
            continue
        for tool in tools:
            ratio = None if module in CLOSED_FORMS else speed_ratio(derivative, tool, manual)
            if ratio is not None:
                ratios[tool].append(ratio)
            columns = (
                milliseconds(function[tool].seconds),
                ratio_text(speed_ratio(function, tool, manual)),
                milliseconds(derivative[tool].seconds),
                ratio_text(ratio),
                "" if tool == manual else f"{derivative[tool].compile_seconds * 1e3:.0f}",
                f"{derivative[tool].peak_bytes / 1e6:.0f}",
            )
            print(ROW.format(*heading, label(tool), *columns), flush=True)
            heading = ("", "")

    for tool, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"Geometric mean of {len(values)} derivative ratios on {label(tool)}: {mean:.2f}")
    if manual and CLOSED_FORMS.intersection(args.only):
        print("ode's derivative has no ratio: the hand-written one is a closed form.")
    return all_ran


def names_from(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in text.split(","):
            if name not in choices:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(choices)}")
        return text.split(",")

    return parse


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive integer")
    return int(text)


def counts(text: str) -> list[int]:
    return [count(part) for part in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--manual", type=Path, metavar="DIR", help="the built programs of GradBench's tools/manual")
    add("--only", type=names_from(PROBLEMS), default=list(PROBLEMS), help=",".join(PROBLEMS))
    add("--sizes", type=names_from(SIZES), default=SIZES, help=",".join(SIZES))
    add("--threads", type=counts, default=[1, 2], help="Adjoin's thread counts (default 1,2)")
    add("--passes", type=count, default=3, help="processes for each time (default 3)")
    add("--seconds", type=float, default=0.2, help="least time in each process (default 0.2)")
    add("--quick", action="store_true", help="one pass of 0.05 seconds")
    args = parser.parse_args()
    if args.quick:
        args.passes, args.seconds = 1, 0.05
    if not shutil.which("adjoin-gradbench"):
        parser.error("adjoin-gradbench is not on the PATH; run this through ./dev bench")
    if args.manual:
        args.manual = args.manual.resolve()
        if (args.manual / "bin").is_dir():
            args.manual /= "bin"
        for module in args.only:
            if not (args.manual / module).is_file():
                parser.error(f"{args.manual} has no program named {module}; build it with make")
    return args


if __name__ == "__main__":
    sys.exit(0 if run_all(parse_arguments()) else 1)
