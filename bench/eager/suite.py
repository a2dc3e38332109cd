"""Operations beside NumPy, gradients beside PyTorch, and the first operations beside JAX."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from eager import gradients, operations
from measure import LAUNCHER, TUNED_MALLOC, BenchmarkError, Tool, environment_of
from report import digits, line, titled
from suites import BENCH, JAX_PYTHON, Settings


def run_worker(python: list[str], threads: int, *arguments: object) -> list[Any]:
    """Both sides get the tuned `malloc`, which spares the peers their page faults."""
    with tempfile.TemporaryDirectory() as cache:
        environment = (
            environment_of(Tool("", threads, [])) | TUNED_MALLOC | {"ADJOIN_CACHE_DIR": cache}
        )
        environment["PYTHONPATH"] += f":{BENCH}"
        command = [*python, "-m", "eager.worker", *map(str, arguments)]
        process = subprocess.run(
            [sys.executable, "-I", "-S", "-c", LAUNCHER, *command],
            stdout=subprocess.PIPE,
            env=environment,
            check=False,
        )
    if process.returncode != 0:
        raise BenchmarkError(f"the eager suite's worker ended with status {process.returncode}")
    return [json.loads(row) for row in process.stdout.splitlines()[:-1]]


def ratios(title: str, sizes: list[int], rows: list[Any]) -> Iterator[str]:
    by_name: dict[str, list[float]] = {}
    for name, _, ours, theirs in rows:
        by_name.setdefault(name, []).append(ours / theirs)
    yield from ("", titled([title, *(f"{size:,}" for size in sizes)]))
    for name, each in by_name.items():
        yield line([f"`{name}`", *(digits(ratio, 2) for ratio in each)])
    means = map(statistics.geometric_mean, zip(*by_name.values(), strict=True))
    yield line(["Geometric mean", *(digits(mean, 2) for mean in means)])
    every = [ratio for each in by_name.values() for ratio in each]
    mean, median, worst = statistics.geometric_mean(every), statistics.median(every), max(every)
    yield from ("", f"{len(every)} cases: mean {mean:.2f}, median {median:.2f}, worst {worst:.2f}")


def table(settings: Settings) -> Iterator[str]:
    timing = settings.seconds / 100, 3 * settings.passes
    for threads in settings.threads:
        rows = run_worker([sys.executable], threads, "numpy", *timing)
        yield from ratios(f"Our time over NumPy's, threads: {threads}", operations.SIZES, rows)
        if settings.has_peers:
            rows = run_worker(JAX_PYTHON, threads, "torch", *timing)
            yield from ratios(f"Our time over PyTorch's, threads: {threads}", gradients.SIZES, rows)
    if settings.has_peers:
        turns = [
            [
                run_worker(JAX_PYTHON, max(settings.threads), "first", name)[0]
                for name in ("jax.numpy", "adjoin")
            ]
            for _ in range(settings.passes)
        ]
        yield from ("", titled(["The first 50 operations", "JAX", "Ours"]))
        yield line(["With empty caches", *(digits(1e3 * min(t)) for t in zip(*turns, strict=True))])
