"""Samples the posterior of a Bayesian linear regression by Hamiltonian Monte Carlo.

All chains, with their loops and gradients, are one compiled function. The posterior is Gaussian, so
the samples can be compared with the exact answer.
"""

from collections.abc import Callable

import adjoin as aj

CHAINS, WARM_UP, DRAWS = 16, 100, 1000
LEAPFROG_STEPS, STEP_SIZE = 12, 0.03
NOISE = 0.5

Energy = Callable[[aj.Array], aj.Array]
Pair = tuple[aj.Array, aj.Array]


def transition(energy: Energy, position: aj.Array, key: aj.Array) -> Pair:
    """The next position, and whether the proposal was accepted."""
    momentum_key, size_key, accept_key = aj.random.split(key, 3)
    # A step of random size keeps the trajectories from being periodic.
    h = STEP_SIZE * aj.random.uniform(size_key, minval=0.5, maxval=1.5)
    slope = aj.grad(energy)

    def leapfrog(_: aj.Array, state: Pair) -> Pair:
        q, p = state
        p = p - h / 2 * slope(q)
        q = q + h * p
        return q, p - h / 2 * slope(q)

    def total_energy(q: aj.Array, p: aj.Array) -> aj.Array:
        return energy(q) + p @ p / 2

    start = position, aj.random.normal(momentum_key, position.shape)
    end = aj.fori_loop(0, LEAPFROG_STEPS, leapfrog, start)
    accepted = aj.log(aj.random.uniform(accept_key)) < total_energy(*start) - total_energy(*end)
    return aj.where(accepted, end[0], position), accepted


def chain(energy: Energy, start: aj.Array, key: aj.Array) -> Pair:
    def step(position: aj.Array, key: aj.Array) -> tuple[aj.Array, Pair]:
        position, accepted = transition(energy, position, key)
        return position, (position, accepted)

    _, (positions, accepted) = aj.scan(step, start, aj.random.split(key, WARM_UP + DRAWS))
    return positions[WARM_UP:], accepted[WARM_UP:]


def main() -> None:
    input_key, noise_key, chain_key = aj.random.split(aj.random.key(0), 3)
    inputs = aj.random.normal(input_key, (50, 3))
    outputs = inputs @ aj.array([1.5, -2.0, 0.5]) + NOISE * aj.random.normal(noise_key, (50,))

    def energy(weights: aj.Array) -> aj.Array:
        """Minus the log posterior, with a standard normal prior."""
        return aj.sum(((inputs @ weights - outputs) / NOISE) ** 2) / 2 + weights @ weights / 2

    sample = aj.jit(aj.vmap(lambda key: chain(energy, aj.zeros(3), key)))
    positions, accepted = sample(aj.random.split(chain_key, CHAINS))

    covariance = aj.linalg.inv(inputs.T @ inputs / NOISE**2 + aj.eye(3))
    rows = {
        "accepted": accepted.mean()[None],
        "sampled mean": positions.mean(axis=(0, 1)),
        "exact mean": covariance @ inputs.T @ outputs / NOISE**2,
        "sampled deviation": positions.std(axis=(0, 1)),
        "exact deviation": aj.sqrt(aj.diag(covariance)),
    }
    for name, values in rows.items():
        print(f"{name:18}", *(f"{value:8.4f}" for value in values))


if __name__ == "__main__":
    main()
