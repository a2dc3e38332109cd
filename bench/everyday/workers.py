"""Processes that stay for a whole suite, since starting one takes longer than most kernels do."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from measure import JAX_TUNINGS, BenchmarkError, Tool, environment_of
from suites import BENCH, jax_tool

SECONDS_FOR_A_REPLY = 120


class Worker:
    """Talks to `run_kernels.py`, and starts it again if a case has ended it."""

    def __init__(self, tool: Tool) -> None:
        self.tool = tool
        self.process: subprocess.Popen[str] | None = None

    def compile(self, case: str) -> tuple[float, list[float]]:
        """Gives the seconds of the first call, and the digest of its result."""
        reply = self.ask({"case": case})
        return reply["seconds"], reply["digest"]

    def time(self, seconds: float) -> float:
        """Gives the fastest call of the case that was compiled last."""
        return float(self.ask({"seconds": seconds})["seconds"])

    def ask(self, request: dict[str, object]) -> Any:
        process = self.process = self.process or self.start()
        assert process.stdout
        print(json.dumps(request), file=process.stdin, flush=True)
        has_answered = select.select([process.stdout], [], [], SECONDS_FOR_A_REPLY)[0]
        if not (line := process.stdout.readline() if has_answered else ""):
            self.close()
            fault = "ended" if has_answered else f"took over {SECONDS_FOR_A_REPLY} seconds"
            raise BenchmarkError(f"{self.tool.name} {fault}")
        reply = json.loads(line)
        if "error" in reply:
            raise BenchmarkError(f"{self.tool.name}: {reply['error']}")
        return reply

    def start(self) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            self.tool.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment_of(self.tool),
        )
        # JAX starts a thread for each core that it may use.
        os.sched_setaffinity(process.pid, sorted(os.sched_getaffinity(0))[: self.tool.threads])
        return process

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


def script(files: Sequence[Path]) -> list[str]:
    return [str(path) for path in (BENCH / "run_kernels.py", *files)]


def adjoin_worker(files: Sequence[Path], threads: int) -> Worker:
    """It has no compile cache, so that each first call compiles."""
    command = [sys.executable, *script(files)]
    return Worker(Tool("Adjoin", threads, command, {"ADJOIN_CACHE_MB": "0"}))


def jax_workers(files: Sequence[Path], threads: int) -> list[Worker]:
    tool = jax_tool(threads, script(files))
    return [
        Worker(replace(tool, name=f"JAX with {name}", environment=tool.environment | tuning))
        for name, tuning in JAX_TUNINGS.items()
    ]
