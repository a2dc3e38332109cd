"""Times complex128 transforms under Adjoin and ducc0 in turns, and prints a table: SECONDS."""

import os
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial

import ducc0
import numpy as np

import adjoin as aj
from report import digits, line, titled

# A shape, and how many of its last axes are transformed.
CASES = [
    *(((2**k,), 1) for k in range(6, 21)),
    *(((n,), 1) for n in (1000, 1009, 100_000)),
    *((shape, 1) for shape in ((2000, 64), (1000, 128), (256, 1024), (64, 16384))),
    *(((n, n), 2) for n in (64, 128, 256, 500, 512, 1024)),
]
TURNS = 10


def fastest(calls: list[Callable[[], object]], seconds: float) -> list[float]:
    timers = [timeit.Timer(call) for call in calls]
    count = max(1, round(seconds / TURNS / min(timers[0].repeat(3, 1))))
    turns = [[timer.timeit(count) / count for timer in timers] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def main(seconds: str) -> None:
    print(titled(["Transform", "ducc0, µs", "Ours", "Our time over ducc0's"]))
    generator = np.random.default_rng(0)
    ratios = []
    for shape, rank in CASES:
        z = generator.normal(size=shape) + 1j * generator.normal(size=shape)
        axes = tuple(range(len(shape) - rank, len(shape)))
        ours = partial(aj.jit(partial(aj.fft.fftn, axes=axes)), aj.asarray(z))
        # Our results come from a pool, so ducc0 gets memory that is mapped already too.
        threads = int(os.environ["OMP_NUM_THREADS"])
        theirs = partial(ducc0.fft.c2c, z, axes=axes, out=np.empty_like(z), nthreads=threads)
        np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=1e-13 * z.size**0.5)
        peer, own = fastest([theirs, ours], float(seconds))
        ratios.append(own / peer)
        name = (" x " if rank == 2 else " rows of ").join(map(str, shape))
        print(line([name, digits(1e6 * peer), digits(1e6 * own), digits(ratios[-1])]), flush=True)
    print(line(["Geometric mean", "", "", digits(statistics.geometric_mean(ratios))]))
    print(line(["Worst", "", "", digits(max(ratios))]))


if __name__ == "__main__":
    main(*sys.argv[1:])
