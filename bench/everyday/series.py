"""Kernels at a range of sizes, for the sweep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from everyday.inputs import Input, f32, f64, positive_definite, weights
from everyday.kernel import Kernel
from everyday.libraries import Array


@dataclass(frozen=True)
class Series:
    name: str
    function: Callable[..., Array]
    inputs: Callable[[int], Sequence[Input]]
    # Proportional to the arithmetic or the memory traffic. A lower-order term stands for the loads
    # and functions that outweigh the multiplications at small sizes.
    work: Callable[[int], float]
    sizes: Sequence[int]

    def at(self, size: int) -> Kernel:
        return Kernel(f"{self.name}_{size}", self.function, self.inputs(size))


def around_powers_of_two(least: int, most: int) -> list[int]:
    """Each power with both neighbours, since strides and thresholds bite there, and the midpoints.

    The least size must make a call long enough to hide its fixed cost.
    """
    powers = [2**k for k in range(most.bit_length()) if 2**k >= least]
    near = {power + step for power in powers for step in (-1, 0, 1)}
    return sorted(near | {3 * power // 2 for power in powers[:-1]})


SERIES = [
    Series(
        "square_product",
        lambda xp, a, b: a @ b,
        lambda n: [f32(n, n), f32(n, n)],
        lambda n: n**3,
        around_powers_of_two(64, 1024),
    ),
    Series(
        "square_product_f64",
        lambda xp, a, b: a @ b,
        lambda n: [f64(n, n), f64(n, n)],
        lambda n: n**3,
        around_powers_of_two(64, 512),
    ),
    Series(
        "batched_product",
        lambda xp, a, b: a @ b,
        lambda n: [f32(256, n, n), f32(256, n, n)],
        lambda n: n**3 + 8 * n**2,
        around_powers_of_two(8, 64),
    ),
    Series(
        "transpose",
        lambda xp, a: a.T + 1,
        lambda n: [f32(n, n)],
        lambda n: n**2,
        around_powers_of_two(128, 2048),
    ),
    Series(
        "row_sums",
        lambda xp, a: xp.sum(a, axis=1),
        lambda n: [f32(4096, n)],
        lambda n: n,
        around_powers_of_two(8, 1024),
    ),
    Series(
        "batched_solve",
        lambda xp, a, b: xp.linalg.solve(a, b),
        lambda n: [positive_definite(128, n), f64(128, n, 1)],
        lambda n: n**3 + 8 * n**2,
        around_powers_of_two(8, 128),
    ),
    Series(
        "vmap_layer",
        lambda xp, w, x: xp.vmap(lambda v: xp.tanh(w @ v))(x),
        lambda n: [weights(n, n), f32(256, n)],
        lambda n: n**2 + 16 * n,
        around_powers_of_two(16, 1024),
    ),
]
KERNELS = [series.at(size) for series in SERIES for size in series.sizes]
