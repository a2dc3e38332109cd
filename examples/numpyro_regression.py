"""Fits a line to data with outliers, by NumPyro's NUTS. Nothing in the code is Adjoin's:

python examples/numpyro_regression.py                 # compiled by XLA
python -m adjoin.jax examples/numpyro_regression.py   # compiled by Adjoin
"""

from typing import Any

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS

FREEDOM = 4


def model(x: Any, y: Any) -> None:
    intercept = numpyro.sample("intercept", dist.Normal(0, 10))
    slope = numpyro.sample("slope", dist.Normal(0, 10))
    noise = numpyro.sample("noise", dist.HalfNormal(5))
    numpyro.sample("y", dist.StudentT(FREEDOM, intercept + slope * x, noise), obs=y)


def observations() -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 200)
    return x, 1 + 2 * x + 0.5 * rng.standard_t(FREEDOM, len(x))


def main() -> None:
    numpyro.enable_x64()
    mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=2000, progress_bar=False)
    mcmc.run(jax.random.key(0), *observations())
    for name, draws in mcmc.get_samples().items():
        print(f"{name}: {np.mean(draws):.4f} +- {np.std(draws):.4f}")


if __name__ == "__main__":
    main()
