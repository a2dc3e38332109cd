"""Programs on JAX's libraries, as their users write them.

A builder imports its libraries, may turn on 64-bit numbers, and returns a function that is not yet
jitted with its arguments. So each belongs in a process of its own.
"""

from collections.abc import Callable
from typing import Any

from . import equations, fits, inference, robots, training

PROGRAMS: dict[str, Callable[[], tuple[Callable[..., Any], tuple[Any, ...]]]] = {
    "lotka_volterra": equations.lotka_volterra,
    "robertson": equations.robertson,
    "heston": equations.heston,
    "neural_ode": equations.neural_ode,
    "oscillators": equations.oscillators,
    "logistic_density": inference.logistic_density,
    "radon_density": inference.radon_density,
    "garch_density": inference.garch_density,
    "process_density": inference.process_density,
    "numpyro_nuts": inference.numpyro_nuts,
    "blackjax_nuts": inference.blackjax_nuts,
    "flax_mlp": training.flax_mlp,
    "flax_cnn": training.flax_cnn,
    "flax_attention": training.flax_attention,
    "equinox_mlp": training.equinox_mlp,
    "equinox_cnn": training.equinox_cnn,
    "equinox_attention": training.equinox_attention,
    "least_squares": fits.least_squares,
    "fit_sensitivity": fits.fit_sensitivity,
    "bfgs": fits.bfgs,
    "cart_pole": robots.cart_pole,
    "cart_pole_batch": robots.cart_pole_batch,
    "cart_pole_gradient": robots.cart_pole_gradient,
    "humanoid": robots.humanoid,
    "humanoid_batch": robots.humanoid_batch,
    "humanoid_gradient": robots.humanoid_gradient,
}
#: These return a row for each draw of a Markov chain, of which the first are its warm-up.
CHAINS = ("numpyro_nuts", "blackjax_nuts")
