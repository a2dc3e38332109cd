"""Times the benchmark's programs with and without a profile being taken.

./dev build adjoin-python && ./dev exec python bench/profile_overhead.py
"""

import statistics
import timeit
from functools import partial

import adjoin as aj
from programs import PROGRAMS

PASSES = 9
SECONDS = 0.05


def overhead(name: str) -> float:
    """The time of some calls in a profile over their time outside one."""
    function, arguments = PROGRAMS[name]()
    timer = timeit.Timer(partial(aj.jit(function), *aj.tree.map(aj.asarray, arguments)))
    timer.timeit(1)
    calls = max(1, round(SECONDS / timer.timeit(1)))
    plain, profiled = [], []
    for _ in range(PASSES):
        plain.append(timer.timeit(calls))
        with aj.profile():
            profiled.append(timer.timeit(calls))
    return min(profiled) / min(plain)


def main() -> None:
    ratios = []
    for name in PROGRAMS:
        ratios.append(overhead(name))
        print(f"{name:20}{ratios[-1]:6.3f}", flush=True)
    print(f"mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
