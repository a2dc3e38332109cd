"""Gradients through Diffrax's solvers."""

from typing import Any

import numpy as np

from .common import Program, use_f64


def lotka_volterra() -> Program:
    """The misfit of an adaptive solution to fifty observations."""
    use_f64()
    import diffrax
    import jax
    import jax.numpy as jnp

    times = jnp.linspace(0, 20, 50)

    def field(t: Any, y: Any, rates: Any) -> Any:
        prey, predators = y
        a, b, c, d = rates
        return jnp.stack([a * prey - b * prey * predators, d * prey * predators - c * predators])

    def loss(rates: Any, observed: Any) -> Any:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(field),
            diffrax.Tsit5(),
            t0=0,
            t1=20,
            dt0=0.1,
            y0=jnp.array([1.0, 1.0]),
            args=rates,
            saveat=diffrax.SaveAt(ts=times),
            stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-8),
        )
        return jnp.mean((solution.ys - observed) ** 2)

    observed = np.random.default_rng(0).uniform(0.5, 5, (50, 2))
    return jax.value_and_grad(loss), (jnp.array([1.5, 1.0, 3.0, 1.0]), jnp.asarray(observed))


def robertson() -> Program:
    """Stiff kinetics, by an implicit solver."""
    use_f64()
    import diffrax
    import jax
    import jax.numpy as jnp

    def field(t: Any, y: Any, k: Any) -> Any:
        slow, fast, back = k[0] * y[0], k[1] * y[1] ** 2, k[2] * y[1] * y[2]
        return jnp.stack([back - slow, slow - fast - back, fast])

    def product(log_rates: Any) -> Any:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(field),
            diffrax.Kvaerno5(),
            t0=0,
            t1=100,
            dt0=2e-4,
            y0=jnp.array([1.0, 0.0, 0.0]),
            args=jnp.exp(log_rates),
            stepsize_controller=diffrax.PIDController(rtol=1e-8, atol=1e-8),
        )
        return solution.ys[-1, 2]

    return jax.value_and_grad(product), (jnp.log(jnp.array([0.04, 3e7, 1e4])),)


def heston() -> Program:
    """An option's price and sensitivities, from paths of a stochastic equation."""
    use_f64()
    import diffrax
    import jax
    import jax.numpy as jnp

    def drift(t: Any, y: Any, p: Any) -> Any:
        return jnp.stack([p["rate"] * y[0], p["reversion"] * (p["level"] - y[1])])

    def diffusion(t: Any, y: Any, p: Any) -> Any:
        mix = jnp.array([[y[0], 0.0], [-0.6 * p["noise"], 0.8 * p["noise"]]])
        return jnp.sqrt(jnp.maximum(y[1], 1e-8)) * mix

    def payoff(p: Any, key: Any) -> Any:
        noise = diffrax.VirtualBrownianTree(0, 1, tol=1e-3, shape=(2,), key=key)
        terms = diffrax.MultiTerm(diffrax.ODETerm(drift), diffrax.ControlTerm(diffusion, noise))
        start = jnp.array([100.0, 0.04])
        solution = diffrax.diffeqsolve(terms, diffrax.Euler(), 0, 1, 0.02, start, args=p)
        return jnp.exp(-p["rate"]) * jnp.maximum(solution.ys[-1, 0] - 100, 0)

    def price(p: Any, key: Any) -> Any:
        return jnp.mean(jax.vmap(payoff, in_axes=(None, 0))(p, jax.random.split(key, 64)))

    market = {"rate": 0.03, "reversion": 2.0, "level": 0.04, "noise": 0.2}
    return jax.value_and_grad(price), (jax.tree.map(jnp.asarray, market), jax.random.key(0))


def neural_ode() -> Program:
    """A network as the field, on a batch of trajectories, in float32."""
    import diffrax
    import equinox as eqx
    import jax
    import jax.numpy as jnp

    network = eqx.nn.MLP(2, 2, 64, 2, activation=jax.nn.softplus, key=jax.random.key(0))
    weights, static = eqx.partition(network, eqx.is_array)
    times = jnp.linspace(0, 5, 20)

    def loss(weights: Any, observed: Any) -> Any:
        network = eqx.combine(weights, static)

        def solve(start: Any) -> Any:
            return diffrax.diffeqsolve(
                diffrax.ODETerm(lambda t, y, args: network(y)),
                diffrax.Tsit5(),
                t0=times[0],
                t1=times[-1],
                dt0=times[1] - times[0],
                y0=start,
                saveat=diffrax.SaveAt(ts=times),
                stepsize_controller=diffrax.PIDController(rtol=1e-3, atol=1e-6),
            ).ys

        return jnp.mean((jax.vmap(solve)(observed[:, 0]) - observed) ** 2)

    angles = np.random.default_rng(0).uniform(0, 6, (32, 1)) + np.asarray(times)
    observed = jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=-1)
    return jax.value_and_grad(loss), (weights, observed)


def oscillators() -> Program:
    """An ensemble of van der Pol oscillators, each with its own steps."""
    use_f64()
    import diffrax
    import jax
    import jax.numpy as jnp

    def field(t: Any, y: Any, damping: Any) -> Any:
        return jnp.stack([y[1], damping * (1 - y[0] ** 2) * y[1] - y[0]])

    def energy(damping: Any, start: Any) -> Any:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(field),
            diffrax.Dopri5(),
            t0=0,
            t1=10,
            dt0=None,
            y0=start,
            args=damping,
            stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-6),
        )
        return jnp.sum(solution.ys**2)

    rng = np.random.default_rng(0)
    members = jnp.asarray(rng.uniform(0.2, 2, 256)), jnp.asarray(rng.normal(size=(256, 2)))
    return jax.vmap(jax.value_and_grad(energy)), members
