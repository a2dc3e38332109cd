"""Programs of the kind that users write. The same source runs under Adjoin and under JAX."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from jax_settings import synchronous_jax

# Arrays of either library.
Array = Any
Case = tuple[Callable[..., Any], tuple[Any, ...]]

if os.environ.get("BENCH_LIBRARY") == "jax":
    lib: Any = synchronous_jax()
    xp: Any = lib.numpy
    lax: Any = lib.lax
else:
    lib = xp = lax = import_module("adjoin")

generator = np.random.default_rng(1)


def last_angle(steps: int, parameters: Array, start: Array) -> Array:
    """Of a damped pendulum, by RK4."""

    def slope(angle: Array, speed: Array) -> tuple[Array, Array]:
        return speed, -parameters[0] * xp.sin(angle) - parameters[1] * speed

    def step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        h, (angle, speed) = 1e-3, state
        a1, b1 = slope(angle, speed)
        a2, b2 = slope(angle + h / 2 * a1, speed + h / 2 * b1)
        a3, b3 = slope(angle + h / 2 * a2, speed + h / 2 * b2)
        a4, b4 = slope(angle + h * a3, speed + h * b3)
        return angle + h / 6 * (a1 + 2 * a2 + 2 * a3 + a4), speed + h / 6 * (
            b1 + 2 * b2 + 2 * b3 + b4
        )

    return lax.fori_loop(0, steps, step, (start[0], start[1]))[0]


def pendulum() -> Case:
    """The gradient of a pendulum's last angle, through 10,000 steps."""
    gradient = lib.grad(partial(last_angle, 10_000), (0, 1))
    return gradient, (np.array([9.81, 0.1]), np.array([1.0, 0.0]))


def simulations() -> Case:
    """The gradient of 100,000 pendulums' mean square angle, through 200 steps. It is for GPUs."""

    def spread(parameters: Array, starts: Array) -> Array:
        return xp.mean(lib.vmap(partial(last_angle, 200, parameters))(starts) ** 2)

    return lib.grad(spread, (0, 1)), (np.array([9.81, 0.1]), generator.normal(size=(100_000, 2)))


def adaptive_ode() -> Case:
    """Lotka-Volterra by Bogacki-Shampine steps, in forward mode: JAX cannot reverse a while."""

    def solve(rates: Array, start: Array) -> Array:
        def slope(y: Array) -> Array:
            meetings = y[0] * y[1]
            return xp.stack(
                [rates[0] * y[0] - rates[1] * meetings, rates[2] * meetings - rates[3] * y[1]]
            )

        def attempt(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            t, h, y = state
            h = xp.minimum(h, 20 - t)
            k1 = slope(y)
            k2 = slope(y + h / 2 * k1)
            k3 = slope(y + 3 * h / 4 * k2)
            ahead = y + h * (2 * k1 + 3 * k2 + 4 * k3) / 9
            gap = h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(ahead)) / 72
            error = lax.stop_gradient(xp.linalg.norm(gap)) / 1e-8
            next_h = h * xp.clip(0.9 * error ** (-1 / 3), 0.2, 5.0)
            return xp.where(error <= 1, t + h, t), next_h, xp.where(error <= 1, ahead, y)

        return lax.while_loop(lambda state: state[0] < 20, attempt, (0.0, 0.01, start))[2]

    return lib.jacfwd(solve), (np.array([1.5, 1.0, 1.0, 3.0]), np.array([1.0, 1.0]))


def arm() -> Case:
    """The Jacobian of a 7-joint arm's inverse dynamics, by recursive Newton-Euler."""
    twists = generator.uniform(-2, 2, 7)
    offsets, centres = generator.normal(size=(2, 7, 3)) / 4
    masses, inertias = generator.uniform(1, 3, 7), generator.uniform(0.01, 0.1, (7, 3))

    def rotation(angle: Array, twist: Array) -> Array:
        c, s, ct, st = xp.cos(angle), xp.sin(angle), xp.cos(twist), xp.sin(twist)
        rows = [c, -s, 0 * c], [s * ct, c * ct, -st], [s * st, c * st, ct]
        return xp.stack([xp.stack(row) for row in rows])

    def torques(q: Array, speed: Array, acceleration: Array) -> Array:
        axis = xp.asarray([0.0, 0.0, 1.0])

        def outward(motion: Any, link: Any) -> tuple[Any, Any]:
            w, dw, dv = motion
            turn, qd, qdd, offset, centre, mass, inertia = link
            dv = turn.T @ (dv + xp.cross(dw, offset) + xp.cross(w, xp.cross(w, offset)))
            dw = turn.T @ dw + xp.cross(turn.T @ w, qd * axis) + qdd * axis
            w = turn.T @ w + qd * axis
            force = mass * (dv + xp.cross(dw, centre) + xp.cross(w, xp.cross(w, centre)))
            moment = inertia * dw + xp.cross(w, inertia * w) + xp.cross(centre, force)
            return (w, dw, dv), (force, moment)

        def inward(load: Any, link: Any) -> tuple[Any, Array]:
            turn, offset, force, moment = link
            force, moment = force + load[0], moment + load[1]
            return (turn @ force, turn @ moment + xp.cross(offset, turn @ force)), moment[2]

        turns = lib.vmap(rotation)(q, xp.asarray(twists))
        links = (turns, speed, acceleration, offsets, centres, masses, inertias)
        rest = xp.zeros(3)
        _, loads = lax.scan(outward, (rest, rest, 9.81 * axis), links)
        return lax.scan(inward, (rest, rest), (turns, offsets, *loads), reverse=True)[1]

    return lib.jacfwd(torques, (0, 1)), tuple(generator.normal(size=(3, 7)))


def kalman() -> Case:
    """The gradient of a Kalman filter's log likelihood: 4 states, 2 sensors, 2,000 steps."""

    def log_likelihood(model: Any, readings: Array) -> Array:
        motion, sensors, log_noise, log_sensor_noise = model

        def step(belief: Any, reading: Array) -> tuple[Any, Array]:
            mean = motion @ belief[0]
            spread = motion @ belief[1] @ motion.T + xp.diag(xp.exp(log_noise))
            surprise = reading - sensors @ mean
            expected = sensors @ spread @ sensors.T + xp.diag(xp.exp(log_sensor_noise))
            gain = xp.linalg.solve(expected, sensors @ spread).T
            misfit = surprise @ xp.linalg.solve(expected, surprise) + xp.linalg.slogdet(expected)[1]
            return (mean + gain @ surprise, spread - gain @ expected @ gain.T), -misfit / 2

        return lax.scan(step, (xp.zeros(4), xp.eye(4)), readings)[1].sum()

    motion = 0.9 * np.eye(4) + 0.05 * np.eye(4, k=2)
    model = motion, generator.normal(size=(2, 4)), np.full(4, -2.0), np.full(2, -1.0)
    return lib.value_and_grad(log_likelihood), (model, generator.normal(size=(2000, 2)))


def hierarchical() -> Case:
    """A logistic regression's log density, with an intercept and a slope for each of 500 groups."""

    def log_density(parameters: Any, group: Array, x: Array, outcome: Array) -> Array:
        means, log_scales, effects = parameters
        coefficients = means + xp.exp(log_scales) * effects
        logit = coefficients[group, 0] + coefficients[group, 1] * x
        prior = -(xp.sum(effects**2) + xp.sum(means**2) + xp.sum(log_scales**2)) / 2
        return prior + xp.sum(outcome * logit - xp.logaddexp(0.0, logit))

    count = 20_000
    parameters = np.array([0.2, -0.5]), np.array([-1.0, -0.5]), generator.normal(size=(500, 2))
    data = generator.integers(500, size=count), generator.normal(size=count)
    return lib.value_and_grad(log_density), (parameters, *data, generator.random(count).round())


def forces() -> Case:
    """Lennard-Jones forces among 1,000 particles, as the gradient of their energy."""

    def energy(positions: Array) -> Array:
        gaps = positions[:, None, :] - positions[None, :, :]
        is_self = xp.eye(len(positions), dtype=xp.bool)
        inverse_sixth = 1 / xp.where(is_self, 1.0, xp.sum(gaps**2, axis=-1)) ** 3
        return 2 * xp.sum(xp.where(is_self, 0.0, inverse_sixth**2 - inverse_sixth))

    lattice = np.indices((10, 10, 10)).reshape(3, -1).T
    return lib.grad(energy), (1.2 * lattice + 0.05 * generator.normal(size=(1000, 3)),)


def monte_carlo() -> Case:
    """An Asian option's sensitivities under local volatility: 20,000 paths of 100 steps."""

    def price(market: Array, draws: Array) -> Array:
        spot, rate, volatility, skew = market[0], market[1], market[2], market[3]

        def payoff(path: Array) -> Array:
            def step(level: Array, draw: Array) -> tuple[Array, Array]:
                sigma = volatility + skew / level
                level = level * xp.exp((rate - sigma**2 / 2) * 0.01 + sigma * 0.1 * draw)
                return level, level

            return xp.maximum(lax.scan(step, spot, path)[1].mean() - 100, 0.0)

        return xp.exp(-rate) * lib.vmap(payoff)(draws).mean()

    market = np.array([100.0, 0.03, 0.15, 5.0])
    return lib.value_and_grad(price), (market, generator.normal(size=(20_000, 100)))


def stencil() -> Case:
    """The gradient of a seismic misfit in the wave speed: 200 steps on a 128 by 128 grid."""

    def misfit(speed: Array, pulse: Array, observed: Array) -> Array:
        def step(_: Array, waves: tuple[Array, Array]) -> tuple[Array, Array]:
            before, u = waves
            around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
            return u, 2 * u - before + 0.1 * speed**2 * xp.pad(around - 4 * u[1:-1, 1:-1], 1)

        return xp.sum((lax.fori_loop(0, 200, step, (pulse, pulse))[1] - observed) ** 2)

    pulse = np.exp(-np.sum((np.indices((128, 128)) - 64.0) ** 2, axis=0) / 20)
    speed = generator.uniform(0.9, 1.1, (128, 128))
    return lib.grad(misfit), (speed, pulse, generator.normal(size=(128, 128)) / 100)


def alignment() -> Case:
    """The gradient of soft dynamic time warping, filled in cell by cell: 200 by 200."""

    def distance(a: Array, b: Array) -> Array:
        def fill_row(i: Array, table: Array) -> Array:
            def fill_cell(j: Array, table: Array) -> Array:
                ways = xp.stack([table[i, j], table[i, j + 1], table[i + 1, j]])
                best = ways.min() - xp.log(xp.sum(xp.exp(ways.min() - ways)))
                return table.at[i + 1, j + 1].set((a[i] - b[j]) ** 2 + best)

            return lax.fori_loop(0, len(b), fill_cell, table)

        table = xp.full((len(a) + 1, len(b) + 1), 1e10).at[0, 0].set(0.0)
        return lax.fori_loop(0, len(a), fill_row, table)[-1, -1]

    return lib.grad(distance), tuple(generator.normal(size=(2, 200)))


def hessian_product() -> Case:
    """A Hessian-vector product of a chain of 100,000 anharmonic springs in a periodic field."""

    def energy(x: Array) -> Array:
        stretch = x[1:] - x[:-1]
        return xp.sum(stretch**2 / 2 + stretch**4 / 4) + xp.sum(1 - xp.cos(x))

    def product(x: Array, direction: Array) -> Array:
        return lib.jvp(lib.grad(energy), (x,), (direction,))[1]

    return product, tuple(generator.normal(size=(2, 100_000)))


def split_step() -> Case:
    """The gradient in a fibre's input of a pulse's misfit: 200 split steps on 2,048 points."""
    times = np.linspace(-20, 20, 2048, endpoint=False)
    frequencies = 2 * np.pi * np.fft.fftfreq(2048, 40 / 2048)

    def misfit(amplitude: Array, phase: Array, dispersion: Array) -> Array:
        linear = xp.exp(-0.005j * dispersion * frequencies**2)

        def step(_: Array, u: Array) -> Array:
            u = xp.fft.ifft(linear * xp.fft.fft(u))
            return u * xp.exp(0.01j * xp.abs(u) ** 2)

        u = lax.fori_loop(0, 200, step, amplitude * xp.exp(1j * phase))
        return xp.sum((xp.abs(u) ** 2 - np.exp(-(times**2))) ** 2)

    return lib.grad(misfit, (0, 1, 2)), (1.2 / np.cosh(times), 0.1 * times, np.array(1.0))


def phase_retrieval() -> Case:
    """The gradient of the misfit of 8 coded diffraction patterns of a 256 by 256 object."""

    def misfit(parts: Array, masks: Array, measured: Array) -> Array:
        fields = xp.fft.fft2(masks * (parts[0] + 1j * parts[1]), norm="ortho")
        return xp.mean((xp.abs(fields) ** 2 - measured) ** 2)

    masks = np.exp(2j * np.pi * generator.random((8, 256, 256)))
    measured = generator.exponential(size=(8, 256, 256))
    return lib.grad(misfit), (generator.normal(size=(2, 256, 256)), masks, measured)


def circuit() -> Case:
    """The gradient of a ten-qubit circuit's energy: 8 layers of rotations and a ring of CNOTs."""
    qubits = 10
    cnot = np.eye(4)[[0, 1, 3, 2]].reshape(2, 2, 2, 2)

    def apply(gate: Array, state: Array, wires: list[int]) -> Array:
        count = len(wires)
        turned = xp.tensordot(gate, state, (list(range(count, 2 * count)), wires))
        return xp.moveaxis(turned, list(range(count)), wires)

    def rotation(y: Array, z: Array) -> Array:
        c, s, phase = xp.cos(y / 2), xp.sin(y / 2), xp.exp(0.5j * z)
        return xp.stack([xp.stack([c, -s]) * xp.conj(phase), xp.stack([s, c]) * phase])

    def layer(state: Array, angles: Array) -> tuple[Array, None]:
        for wire in range(qubits):
            state = apply(rotation(angles[wire, 0], angles[wire, 1]), state, [wire])
        for wire in range(qubits):
            state = apply(xp.asarray(cnot), state, [wire, (wire + 1) % qubits])
        return state, None

    def energy(angles: Array, levels: Array) -> Array:
        start = xp.zeros((2,) * qubits, xp.complex128).at[(0,) * qubits].set(1)
        return xp.sum(levels * xp.abs(lax.scan(layer, start, angles)[0]) ** 2)

    levels = generator.normal(size=(2,) * qubits)
    return lib.grad(energy), (generator.normal(size=(8, qubits, 2)), levels)


PROGRAMS = {
    program.__name__: program
    for program in (
        pendulum,
        simulations,
        adaptive_ode,
        arm,
        kalman,
        hierarchical,
        forces,
        monte_carlo,
        stencil,
        alignment,
        hessian_product,
        split_step,
        phase_retrieval,
        circuit,
    )
}
