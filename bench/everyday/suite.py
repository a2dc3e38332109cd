"""The table of everyday kernels beside JAX's best, once for each number of threads."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from everyday import summary
from everyday.kernel import Case, load_cases, select
from everyday.race import race
from everyday.workers import Worker, adjoin_worker, jax_workers
from measure import BenchmarkError
from report import line, titled
from suites import Settings, jax_version

FILES = sorted((Path(__file__).parent / "kernels").glob("[!_]*.py"))


def rows(
    cases: Sequence[Case], ours: Worker, peers: Sequence[Worker], settings: Settings
) -> Generator[str, None, int]:
    """Returns the number of failures."""
    outcomes = []
    yield titled(summary.TITLES)
    for case in cases:
        try:
            outcomes.append(race(case, ours, peers, settings))
            yield summary.row(outcomes[-1])
        except BenchmarkError as error:
            yield line([case.name, f"FAILED: {error}"])
    failures = len(cases) - len(outcomes)
    yield from ("", titled(["Summary", ""]))
    yield from map(line, summary.summary(outcomes, failures).items())
    return failures


def table(settings: Settings) -> Iterator[str]:
    files = settings.kernels or FILES
    known = load_cases(files)
    cases = [known[name] for name in select(known, settings.cases)]
    beside = f", beside JAX {jax_version()}" if settings.has_peers else ""
    failures = 0
    for threads in settings.threads:
        yield from ("", f"Everyday kernels{beside}; threads: {threads}", "")
        ours = adjoin_worker(files, threads)
        peers = jax_workers(files, threads) if settings.has_peers else []
        try:
            failures += yield from rows(cases, ours, peers, settings)
        finally:
            for worker in (ours, *peers):
                worker.close()
    if failures:
        raise BenchmarkError(f"{failures} of the everyday cases")
