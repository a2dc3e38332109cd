"""Random numbers, which both libraries draw alike from one seed."""

import numpy as np

from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def draw(name: str, *arguments: object) -> Kernel:
    def function(xp: Library, seed: Array) -> Array:
        return getattr(xp.random, name)(xp.random.key(seed), *arguments)

    return Kernel(f"random_{name}", function, [lambda _: np.int64(1)], has_gradient=False)


KERNELS = [
    draw("normal", (500000,), np.float32),
    draw("uniform", (500000,), np.float64),
    draw("randint", (500000,), 0, 1000),
    draw("permutation", 50000),
]
