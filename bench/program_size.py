"""The first call of a gradient, tracing included, as its function grows to 100,000 ops."""

import os
import time
import warnings

import adjoin as aj


def unrolled(x: aj.Array, steps: int) -> aj.Array:
    """Five ops for each step."""
    a, b = x[0], x[1]
    for _ in range(steps):
        a, b = 0.999 * b + 1e-3 * a, a * b - a
    return a


def main() -> None:
    os.environ["ADJOIN_CACHE_MB"] = "0"
    warnings.simplefilter("ignore")  # Such a trace is just what Adjoin warns of.
    print(f"{'ops':>8}{'seconds':>10}{'us an op':>10}")
    for ops in (1000, 10_000, 100_000):
        gradient = aj.jit(aj.grad(unrolled), static_argnums=1)
        start = time.perf_counter()
        gradient(aj.asarray([0.1, 0.2]), ops // 5)
        seconds = time.perf_counter() - start
        print(f"{ops:>8}{seconds:>10.2f}{1e6 * seconds / ops:>10.0f}", flush=True)


if __name__ == "__main__":
    main()
