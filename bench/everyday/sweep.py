"""Times Adjoin alone over a range of sizes, to find those at which it is suddenly slow."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from everyday import series
from everyday.kernel import Case, select
from everyday.race import SHARE_OF_A_TURN
from everyday.workers import Worker, adjoin_worker
from report import digits, line, titled
from suites import Settings

JUMP = 2
TITLES = ("Sweep", "Size", "Ours", "Cost for its work, x the least", "Jump")


def jumps(costs: Mapping[int, float]) -> dict[int, float]:
    """The sizes that cost over JUMP times as much as a neighbour, each with that factor.

    One neighbour is enough, or a cost that rises and then stays high would pass.
    """
    sizes = sorted(costs)
    factors = {
        size: costs[size] / min(costs[near] for near in sizes[max(k - 1, 0) : k + 2])
        for k, size in enumerate(sizes)
    }
    return {size: factor for size, factor in factors.items() if factor > JUMP}


def time_sizes(worker: Worker, cases: Mapping[int, Case], settings: Settings) -> dict[int, float]:
    """Each pass goes through all sizes, so that a burst of noise cannot pass for a jump."""
    times: dict[int, list[float]] = {size: [] for size in cases}
    for _ in range(settings.passes):
        for size, case in cases.items():
            worker.compile(case.name)
            times[size].append(worker.time(SHARE_OF_A_TURN * settings.seconds))
    return {size: min(each) for size, each in times.items()}


def table(settings: Settings) -> Iterator[str]:
    sweeps = {
        each.name + suffix: (each, bool(suffix))
        for each in series.SERIES
        for suffix in ("", "/grad")
    }
    names = select(sweeps, settings.cases)
    for threads in settings.threads:
        yield from ("", f"Sweeps over sizes; threads: {threads}", "", titled(TITLES))
        flagged = []
        with closing(adjoin_worker([Path(series.__file__)], threads)) as worker:
            for name in names:
                each, is_gradient = sweeps[name]
                cases = {size: Case(each.at(size), is_gradient) for size in each.sizes}
                times = time_sizes(worker, cases, settings)
                costs = {size: seconds / each.work(size) for size, seconds in times.items()}
                found = jumps(costs)
                flagged += [f"{name} at {size}" for size in found]
                for size, seconds in times.items():
                    cost = digits(costs[size] / min(costs.values()), 2)
                    jump = digits(found.get(size), 2)
                    yield line([name, str(size), digits(1e3 * seconds), cost, jump])
        yield from ("", f"Jumps of over {JUMP}x: {', '.join(flagged) or 'none'}")
