"""Checks and times Adjoin on this machine's GPU.

Each stage goes on past a failure, and stops within eight minutes. The output folder gets its log,
and a line for each of its jobs in summary.txt.
"""

import argparse
import os
import shutil
import signal
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

KIT = Path(__file__).resolve().parents[2]
STAGE_SECONDS = 465
# Each process takes about half a gigabyte of the GPU for its context.
MOST_JOBS_AT_ONCE = 16
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
NOTHING_COLLECTED = 5


@dataclass(frozen=True)
class Job:
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)


def environment(cache: str) -> dict[str, str]:
    """NVIDIA's wheels, which PyTorch and JAX bring, may hold the machine's only cuBLAS."""
    folders = [str(lib) for at in site.getsitepackages() for lib in Path(at).glob("nvidia/*/lib")]
    return os.environ | {
        "ADJOIN_CACHE_DIR": cache,
        "ADJOIN_PROGRAM": str(KIT / "bin/adjoin"),
        "ADJOIN_TEST_GPU": "1",
        "LD_LIBRARY_PATH": ":".join(filter(None, [os.getenv("LD_LIBRARY_PATH"), *folders])),
        "PYTHONPATH": str(KIT / "python"),
        "PYTHONUNBUFFERED": "1",
    }


def cpp_tests(name: str, only: str, shards: int, *wrapper: str) -> list[Job]:
    command = [*wrapper, str(KIT / "bin/cuda_tests"), "--gtest_brief=1", f"--gtest_filter=*{only}*"]
    return [
        Job(
            f"{name}, part {k + 1}",
            command,
            {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(k)},
        )
        for k in range(shards)
    ]


def smoke(_: str, __: int) -> list[Job]:
    return [Job("smoke", [sys.executable, str(KIT / "scripts/gpu_kit/smoke.py")])]


def tests(only: str, processes: int) -> list[Job]:
    pytest = [sys.executable, "-m", "pytest", "-q", "-rs", "--tb=short", "-k", only]
    files = sorted(KIT.glob("tests/python/gpu/test_*.py"))
    python = [Job(file.stem, [*pytest, str(file)], {"OMP_NUM_THREADS": "2"}) for file in files]
    return python + cpp_tests("C++", only, processes)


def sanitizer(only: str, processes: int) -> list[Job]:
    if not shutil.which("compute-sanitizer"):
        return []
    # One test asks for too much memory on purpose.
    wrapper = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no", "--tool"]
    shards = max(1, processes // len(SANITIZER_TOOLS))
    return [
        job for tool in SANITIZER_TOOLS for job in cpp_tests(tool, only, shards, *wrapper, tool)
    ]


def benchmark(only: str, _: int) -> list[Job]:
    return [Job("benchmark", [sys.executable, str(KIT / "bench/on_gpu.py"), only])]


STAGES: dict[str, Callable[[str, int], list[Job]]] = {
    stage.__name__: stage for stage in (smoke, tests, sanitizer, benchmark)
}


def run_job(job: Job, deadline: float) -> tuple[str, str]:
    """Gives its outcome and its output."""
    with tempfile.TemporaryDirectory() as cache:
        process = subprocess.Popen(
            job.command,
            cwd=KIT,
            env={**environment(cache), **job.environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            process_group=0,
        )
        try:
            output = process.communicate(timeout=deadline - time.monotonic())[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return "FAILED: out of time", process.communicate()[0]
    if "pytest" in job.command and process.returncode == NOTHING_COLLECTED:
        return "no test was chosen", output
    return f"FAILED with status {process.returncode}" if process.returncode else "passed", output


def run_stage(name: str, only: str, folder: Path) -> bool:
    start = time.monotonic()
    processes = min(len(os.sched_getaffinity(0)), MOST_JOBS_AT_ONCE)
    jobs = STAGES[name](only, processes)
    lines = [] if jobs else [f"{name}: skipped, since its tool is not on the PATH"]
    with ThreadPoolExecutor(processes) as threads, (folder / f"{name}.log").open("w") as log:
        outcomes = threads.map(partial(run_job, deadline=start + STAGE_SECONDS), jobs)
        for job, (outcome, output) in zip(jobs, outcomes, strict=True):
            lines.append(f"{name}: {job.name}: {outcome}")
            print(f"==== {lines[-1]}", output, sep="\n", file=log, flush=True)
    lines.append(f"{name}: took {time.monotonic() - start:.0f} s")
    with (folder / "summary.txt").open("a") as summary:
        for file in (summary, sys.stdout):
            print(*lines, sep="\n", file=file, flush=True)
    return not any("FAILED" in line for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="run.py", description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"{', '.join(STAGES)} (all)")
    parser.add_argument("--output", type=Path, default="gpu-results", metavar="FOLDER")
    parser.add_argument("--only", default="", metavar="TEXT", help="what has this in its name")
    args = parser.parse_args()
    if unknown := [name for name in args.stages if name not in STAGES]:
        parser.error(f"'{unknown[0]}' is not one of {', '.join(STAGES)}")
    args.output.mkdir(parents=True, exist_ok=True)
    passed = [run_stage(name, args.only, args.output) for name in args.stages or STAGES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
