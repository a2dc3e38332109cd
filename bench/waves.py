"""Fourier transforms beside ducc0, and programs of complex numbers beside JAX."""

import subprocess
from collections.abc import Iterator

import report
from measure import BenchmarkError, Tool, environment_of
from suites import BENCH, JAX_PYTHON, Settings, run_program

PROGRAMS = ("split_step", "phase_retrieval", "circuit")


def table(settings: Settings) -> Iterator[str]:
    yield from ("", report.heading(report.PROGRAMS))
    for name in PROGRAMS:
        yield report.table_row(report.PROGRAMS, run_program(name, settings))
    if not settings.has_peers:
        return
    for threads in settings.threads:
        seconds = settings.seconds * settings.passes
        tool = Tool("ducc0", threads, [*JAX_PYTHON, str(BENCH / "run_ffts.py"), str(seconds)])
        finished = subprocess.run(
            tool.command, env=environment_of(tool), stdout=subprocess.PIPE, text=True, check=False
        )
        yield from (
            "",
            f"Fourier transforms; threads: {threads}",
            "",
            *finished.stdout.splitlines(),
        )
        if finished.returncode != 0:
            raise BenchmarkError(f"the Fourier transforms ended with status {finished.returncode}")
