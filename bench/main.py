"""Times Adjoin beside hand-written C++, JAX and PyTorch, and writes a table and a chart.

The tools take turns in each pass, their results are compared before any time is believed, and each
time is the fastest run of all passes. Times are in milliseconds, and a ratio above 1 means that
Adjoin is faster. Peak memory is that of the whole process.
"""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path

import eigen_code
import report
import sparse_solve
import suites
import waves
from branching import suite as branching
from collocation import suite as collocation
from data_parallel import suite as data_parallel
from eager import suite as eager
from everyday import suite as everyday
from everyday import sweep
from gradbench_inputs import PROBLEMS, SIZES
from jax_programs import suite as jax_programs
from measure import BenchmarkError
from network_inputs import WORKLOADS
from odes import suite as odes
from suites import DESCENTS, MODES, PROGRAMS, Row, Settings

# Each of these gives the lines of a table of its own.
TABLES: dict[str, Callable[[Settings], Iterable[str]]] = {
    "branching": branching.table,
    "collocation": collocation.table,
    "data_parallel": data_parallel.table,
    "eager": eager.table,
    "eigen": eigen_code.table,
    "everyday": everyday.table,
    "odes": odes.table,
    "sparse_solve": sparse_solve.table,
    "sweep": sweep.table,
    "waves": waves.table,
    "jax": jax_programs.table,
}
NAMES = [*PROBLEMS, *DESCENTS, *PROGRAMS, *WORKLOADS, *TABLES]


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else "no AVX2"
    cores = len(os.sched_getaffinity(0))
    return f"{name[1] if name else 'An unknown processor'}, {vectors}, {cores} cores"


class Log:
    """Prints each line as it comes, since a whole run takes many minutes."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.has_failed = False

    def say(self, *lines: str) -> None:
        self.lines += lines
        print(*lines, sep="\n", flush=True)

    def copy(self, table: Iterable[str]) -> None:
        try:
            for line in table:
                self.say(line)
        except BenchmarkError as error:
            self.say(report.line([f"FAILED: {error}"]))
            self.has_failed = True

    def run(self, columns: list[report.Column], cases: list[partial[Row]]) -> list[Row]:
        rows = []
        if cases:
            self.say("", report.heading(columns))
        for case in cases:
            try:
                rows.append(case())
                self.say(report.table_row(columns, rows[-1]))
            except BenchmarkError as error:
                self.say(report.line([" ".join(case.args), f"FAILED: {error}"]))
                self.has_failed = True
        return rows


def run_all(args: argparse.Namespace) -> bool:
    settings = Settings(
        args.manual,
        not args.no_peers,
        args.threads,
        args.passes,
        args.seconds,
        args.cases,
        args.kernels,
        args.output,
        args.xad,
    )
    problems: list[partial[Row]] = []
    programs: list[partial[Row]] = []
    networks: list[partial[Row]] = []
    for name in args.only:
        if name in PROBLEMS:
            problems += [
                partial(suites.run_gradbench, name, size, settings=settings) for size in args.sizes
            ]
        elif name in DESCENTS:
            problems += [
                partial(suites.run_descent, name, mode, settings=settings) for mode in MODES
            ]
        elif name in WORKLOADS:
            networks += [partial(suites.run_network, name, settings=settings)]
        elif name in PROGRAMS:
            programs += [partial(suites.run_program, name, settings=settings)]

    log = Log()
    log.say(f"{processor()}; the fastest run of {args.passes} passes")
    rows = log.run(report.GRADBENCH, problems), log.run(report.PROGRAMS, programs)
    log.run(report.network_columns(1e9 * args.bandwidth, 1e9 * args.gflops), networks)
    for name in args.only:
        if name in TABLES:
            log.copy(TABLES[name](settings))
    if any(rows):
        log.say("", *report.summary(*rows))
    if args.output:
        args.output.mkdir(parents=True, exist_ok=True)
        (args.output / "results.md").write_text("\n".join(log.lines) + "\n")
        report.draw_chart(*rows, args.output / "results.svg")
    return not log.has_failed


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


def pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression: {error}") from None
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--manual", type=Path, metavar="DIR", help="the built programs of GradBench's tools/manual")
    add("--xad", type=Path, metavar="DIR", help="a checkout of XAD that is built in DIR/build")
    add("--no-peers", action="store_true", help="leave out the peers, and do not install them")
    add("--only", type=names_from(NAMES), help=",".join(NAMES))
    add("--sizes", type=names_from(SIZES), default=SIZES, help=",".join(SIZES))
    add(
        "--cases",
        type=pattern,
        nargs="+",
        default=[],
        metavar="PATTERN",
        help="the everyday kernels, sweeps or JAX programs whose names start with a match",
    )
    add(
        "--kernels",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="files of kernels to time in place of the everyday ones",
    )
    add("--threads", type=counts, default=[1, 2], help="Adjoin's thread counts (default 1,2)")
    add("--passes", type=count, default=2, help="processes for each time (default 2)")
    add("--seconds", type=float, default=0.2, help="least time in each process (default 0.2)")
    add("--bandwidth", type=count, default=42, help="GB/s, for the networks' floors (default 42)")
    add("--gflops", type=count, default=178, help="f32 GFLOP/s, for the same (default 178)")
    add("--quick", action="store_true", help="one pass of 0.05 seconds")
    add("--output", type=Path, metavar="DIR", help="where results.md and the charts go")
    args = parser.parse_args()
    args.only = args.only or (["everyday"] if args.cases or args.kernels else NAMES)
    for file in args.kernels:
        if not file.is_file():
            parser.error(f"there is no file {file}")
    if args.quick:
        args.passes, args.seconds = 1, 0.05
    if not shutil.which("adjoin-gradbench"):
        parser.error("adjoin-gradbench is not on the PATH; run this through ./dev bench")
    if args.xad and not (args.xad / "build/lib/libxad.a").is_file():
        parser.error(f"{args.xad} has no build/lib/libxad.a; build XAD there with CMake")
    if args.manual:
        args.manual = args.manual.resolve()
        if (args.manual / "bin").is_dir():
            args.manual /= "bin"
        for module in args.only:
            if module in PROBLEMS and not (args.manual / module).is_file():
                parser.error(f"{args.manual} has no program named {module}; build it with make")
    return args


if __name__ == "__main__":
    sys.exit(0 if run_all(parse_arguments()) else 1)
