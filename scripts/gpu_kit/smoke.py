"""The first thing to run on a GPU: one kernel and one product, and what was loaded for them."""

from pathlib import Path

import numpy as np

import adjoin as aj


def main() -> None:
    x = np.linspace(0, 1, 90_000).reshape(300, 300)
    there = aj.asarray(x, device="cuda")
    np.testing.assert_allclose(aj.jit(aj.grad(lambda x: aj.sum(aj.sin(x))))(there), np.cos(x))
    print("A kernel gives the right numbers.", flush=True)
    np.testing.assert_allclose(there @ there, x @ x)
    print("So does cuBLAS. These libraries were loaded:")
    mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    print(*sorted(path for path in mapped if "adjoin" in path or "libcu" in path), sep="\n")


if __name__ == "__main__":
    main()
