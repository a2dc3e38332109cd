"""NumPyro's log densities with their gradients, and whole runs of NUTS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .common import Program, use_f64

WARM_UP, DRAWS = 200, 500


def density(model: Callable[..., None], *data: Any) -> Program:
    """What a sampler evaluates at each step, at the point where it would start."""
    import jax
    from numpyro.infer.util import initialize_model

    found = initialize_model(jax.random.key(0), model, model_args=data)
    return jax.value_and_grad(found.potential_fn), (found.param_info.z,)


def classes(rows: int, columns: int) -> tuple[Any, Any]:
    import jax.numpy as jnp

    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, columns))
    labels = features @ rng.normal(size=columns) / 2 + rng.logistic(size=rows) > 0
    return jnp.asarray(features), jnp.asarray(labels, float)


def logistic_density() -> Program:
    use_f64()
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    def model(features: Any, labels: Any) -> None:
        scale = numpyro.sample("scale", dist.HalfCauchy(1))
        weights = numpyro.sample("weights", dist.Normal(jnp.zeros(features.shape[1]), scale))
        bias = numpyro.sample("bias", dist.Normal(0, 5))
        numpyro.sample("labels", dist.Bernoulli(logits=features @ weights + bias), obs=labels)

    return density(model, *classes(10_000, 25))


def radon_model(county: Any, floor: Any, radon: Any, counties: int) -> None:
    import numpyro
    import numpyro.distributions as dist

    mean = numpyro.sample("mean", dist.Normal(0, 5))
    spread = numpyro.sample("spread", dist.HalfNormal(1))
    slope = numpyro.sample("slope", dist.Normal(0, 5))
    noise = numpyro.sample("noise", dist.Exponential(1))
    with numpyro.plate("counties", counties):
        level = numpyro.sample("level", dist.Normal(mean, spread))
    with numpyro.plate("houses", len(radon)):
        numpyro.sample("radon", dist.Normal(level[county] + slope * floor, noise), obs=radon)


def radon_data(houses: int, counties: int) -> tuple[Any, ...]:
    import jax.numpy as jnp

    rng = np.random.default_rng(0)
    county, floor = rng.integers(counties, size=houses), rng.integers(2, size=houses)
    radon = rng.normal(1.5, 0.5, counties)[county] - 0.7 * floor + rng.normal(0, 0.7, houses)
    return jnp.asarray(county), jnp.asarray(floor), jnp.asarray(radon), counties


def radon_density() -> Program:
    use_f64()
    return density(radon_model, *radon_data(12_000, 380))


def garch_density() -> Program:
    use_f64()
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    def model(returns: Any) -> None:
        mean = numpyro.sample("mean", dist.Normal(0, 1))
        base = numpyro.sample("base", dist.HalfNormal(1))
        shock = numpyro.sample("shock", dist.Beta(2, 5))
        memory = (1 - shock) * numpyro.sample("memory", dist.Beta(5, 2))

        def step(variance: Any, value: Any) -> tuple[Any, Any]:
            return base + shock * (value - mean) ** 2 + memory * variance, variance

        _, variances = jax.lax.scan(step, jnp.var(returns), returns)
        numpyro.sample("returns", dist.StudentT(5, mean, jnp.sqrt(variances)), obs=returns)

    return density(model, jnp.asarray(np.random.default_rng(0).standard_t(5, 5000)))


def process_density() -> Program:
    """A Gaussian process."""
    use_f64()
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    def model(x: Any, y: Any) -> None:
        variance = numpyro.sample("variance", dist.LogNormal(0, 1))
        length = numpyro.sample("length", dist.LogNormal(0, 1))
        noise = numpyro.sample("noise", dist.LogNormal(0, 1))
        kernel = variance * jnp.exp(-0.5 * ((x[:, None] - x) / length) ** 2)
        kernel += (noise + 1e-6) * jnp.eye(len(x))
        numpyro.sample("y", dist.MultivariateNormal(jnp.zeros(len(x)), kernel), obs=y)

    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 200)
    return density(model, jnp.asarray(x), jnp.asarray(np.sin(2 * x) + rng.normal(0, 0.2, 200)))


def numpyro_nuts() -> Program:
    """Returns the draws of the warm-up and those after it, with a row for each."""
    use_f64()
    import jax
    from jax.flatten_util import ravel_pytree
    from numpyro.infer import NUTS

    data = radon_data(400, 20)
    kernel = NUTS(radon_model)
    start = kernel.init(jax.random.key(0), WARM_UP, model_args=data)

    def run(state: Any) -> Any:
        def step(state: Any, _: None) -> tuple[Any, Any]:
            state = kernel.sample(state, data, {})
            return state, ravel_pytree(state.z)[0]

        return jax.lax.scan(step, state, length=WARM_UP + DRAWS)[1]

    return run, (start,)


def blackjax_nuts() -> Program:
    """Returns the draws of the warm-up and those after it, with a row for each."""
    use_f64()
    import blackjax
    import jax
    import jax.numpy as jnp

    features, labels = classes(500, 10)

    def log_density(weights: Any) -> Any:
        logits = features @ weights
        prior = jax.scipy.stats.norm.logpdf(weights, 0, 2)
        return jnp.sum(prior) + jnp.sum(labels * logits - jnp.logaddexp(0, logits))

    def run(key: Any, start: Any) -> Any:
        warm_key, key = jax.random.split(key)
        adaptation = blackjax.window_adaptation(blackjax.nuts, log_density)
        (state, tuned), warm_up = adaptation.run(warm_key, start, num_steps=WARM_UP)
        kernel = blackjax.nuts(log_density, **tuned)

        def step(state: Any, key: Any) -> tuple[Any, Any]:
            state, _ = kernel.step(key, state)
            return state, state.position

        _, draws = jax.lax.scan(step, state, jax.random.split(key, DRAWS))
        return jnp.concatenate([warm_up.state.position, draws])

    return run, (jax.random.key(0), jnp.zeros(10))
