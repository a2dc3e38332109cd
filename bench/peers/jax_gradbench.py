"""GradBench's problems in JAX, as ours are in C++: PROBLEM INPUT_FILE FUNCTION.

det, particle and saddle are missing: JAX has no recursion, and cannot reverse a while loop.
"""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import logsumexp, multigammaln

from jax_settings import synchronous_jax
from timing import report

synchronous_jax()

Array = Any
Input = dict[str, Any]
# The function, its derivative, their arguments, and how GradBench spells a result.
Case = tuple[Callable[..., Any], Callable[..., Any], tuple[Any, ...], Callable[[Any], Any]]


def lists(result: Any) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf).tolist(), result)


def lse(given: Input) -> Case:
    def function(x: Array) -> Array:
        return x.max() + jnp.log(jnp.exp(x - x.max()).sum())

    return function, jax.grad(function), (jnp.array(given["x"]),), lists


def llsq(given: Input) -> Case:
    def misfit(x: Array) -> Array:
        t = 2.0 * jnp.arange(given["n"]) / (given["n"] - 1) - 1
        return jnp.sum((jnp.sign(t) - jnp.polyval(x[::-1], t)) ** 2) / 2

    return misfit, jax.grad(misfit), (jnp.array(given["x"]),), lists


def gmm(given: Input) -> Case:
    d, k, n, m, gamma = (given[key] for key in ("d", "k", "n", "m", "gamma"))
    columns, rows = np.triu_indices(d, 1)
    freedom = d + m + 1

    def log_posterior(p: dict[str, Array], points: Array) -> Array:
        factors = jax.vmap(jnp.diag)(jnp.exp(p["q"])).at[:, rows, columns].set(p["l"])
        whitened = jnp.einsum("kij,nkj->nki", factors, points[:, None] - p["mu"])
        terms = p["alpha"] + p["q"].sum(1) - (whitened**2).sum(2) / 2
        scale = d * math.log(2 * math.pi) / 2 + logsumexp(p["alpha"])
        normaliser = freedom * d * math.log(gamma / math.sqrt(2)) - multigammaln(freedom / 2, d)
        prior = k * normaliser + m * p["q"].sum() - gamma**2 * (factors**2).sum() / 2
        return logsumexp(terms, 1).sum() - n * scale + prior

    mixture = {key: jnp.array(given[key]) for key in ("alpha", "mu", "q", "l")}
    return log_posterior, jax.grad(log_posterior), (mixture, jnp.array(given["x"])), lists


def kmeans(given: Input) -> Case:
    def cost(centroids: Array, points: Array) -> Array:
        return ((points[:, None] - centroids) ** 2).sum(2).min(1).sum()

    def newton_step(centroids: Array, points: Array) -> Array:
        ones = jnp.ones_like(centroids)
        slope, curvature = jax.jvp(lambda at: jax.grad(cost)(at, points), (centroids,), (ones,))
        return slope / curvature

    return cost, newton_step, (jnp.array(given["centroids"]), jnp.array(given["points"])), lists


def ode(given: Input) -> Case:
    h = 2 / given["s"]

    def solve(x: Array) -> Array:
        def slope(y: Array) -> Array:
            return x * jnp.concatenate([jnp.ones(1), y[:-1]])

        def step(_: Array, y: Array) -> Array:
            k1 = slope(y)
            k2 = slope(y + h / 2 * k1)
            k3 = slope(y + h / 2 * k2)
            return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + h * k3))

        return lax.fori_loop(0, given["s"], step, jnp.zeros_like(x))

    return solve, jax.grad(lambda x: solve(x)[-1]), (jnp.array(given["x"]),), lists


def lstm(given: Input) -> Case:
    def run_layer(x: Array, layer: Any) -> tuple[Array, Array]:
        (w, v), (hidden, cell) = layer
        forget = jax.nn.sigmoid(x * w[0] + v[0])
        admit = jax.nn.sigmoid(hidden * w[1] + v[1])
        cell = cell * forget + admit * jnp.tanh(hidden * w[3] + v[3])
        hidden = jax.nn.sigmoid(x * w[2] + v[2]) * jnp.tanh(cell)
        return hidden, jnp.stack([hidden, cell])

    def loss(network: Any, state: Array, sequence: Array) -> Array:
        layers, ends = network

        def step(memory: Array, items: Any) -> tuple[Array, Array]:
            output, memory = lax.scan(run_layer, items[0] * ends[0], (layers, memory))
            y = output * ends[1] + ends[2]
            return memory, jnp.sum(items[1] * (y - jnp.log(2 + jnp.exp(y).sum())))

        return -lax.scan(step, state, (sequence[:-1], sequence[1:]))[1].mean() / sequence.shape[1]

    def gradient(*arguments: Any) -> Array:
        return jnp.concatenate([part.ravel() for part in jax.grad(loss)(*arguments)])

    sequence = jnp.array(given["sequence"])
    width = sequence.shape[1]
    network = (
        jnp.array(given["main_params"]).reshape(-1, 2, 4, width),
        jnp.array(given["extra_params"]),
    )
    return (
        loss,
        gradient,
        (network, jnp.array(given["state"]).reshape(-1, 2, width), sequence),
        lists,
    )


def rotate(v: Array, axis_angle: Array) -> Array:
    angle = jnp.linalg.norm(axis_angle)
    axis = axis_angle / angle
    along = jnp.sum(axis * v, -1, keepdims=True) * (1 - jnp.cos(angle))
    return v * jnp.cos(angle) + jnp.cross(axis, v) * jnp.sin(angle) + axis * along


def ba(given: Input) -> Case:
    n, m, p = given["n"], given["m"], given["p"]

    def error(camera: Array, point: Array, weight: Array, feature: Array) -> Array:
        turn, offset = camera[:3], point - camera[3:6]
        seen = jnp.where(jnp.any(turn != 0), rotate(offset, turn), offset + jnp.cross(turn, offset))
        z = seen[:2] / seen[2]
        distortion = 1 + camera[9] * (z @ z) + camera[10] * (z @ z) ** 2
        return weight * (z * distortion * camera[6] + camera[7:9] - feature)

    def errors(cameras: Array, points: Array, seen: Any) -> Any:
        return jax.vmap(error)(cameras[seen[0]], points[seen[1]], *seen[2:]), 1 - seen[2] ** 2

    def jacobian(cameras: Array, points: Array, seen: Any) -> Any:
        blocks = jax.vmap(jax.jacrev(error, (0, 1, 2)))(
            cameras[seen[0]], points[seen[1]], *seen[2:]
        )
        values = jnp.concatenate([blocks[0], blocks[1], blocks[2][..., None]], 2)
        last = 11 * n + 3 * m + jnp.arange(p)
        parts = (
            11 * seen[0][:, None] + jnp.arange(11),
            11 * n + 3 * seen[1][:, None] + jnp.arange(3),
        )
        columns = jnp.tile(jnp.concatenate([*parts, last[:, None]], 1), 2)
        rows = jnp.arange(3 * p + 1)
        return {
            "rows": (rows + 14 * jnp.minimum(rows, 2 * p)).astype(jnp.int32),
            "cols": jnp.concatenate([columns.ravel(), last]).astype(jnp.int32),
            "vals": jnp.concatenate([values.ravel(), -2 * seen[2]]),
        }

    def spell(result: Any) -> Any:
        if isinstance(result, dict):
            return {key: lists(x[:30]) + lists(x[-1:]) for key, x in result.items()}
        return {
            "reproj_error": {"elements": lists(result[0][0]), "repeated": p},
            "w_err": {"element": lists(result[1][0]), "repeated": p},
        }

    def copies(key: str, count: int) -> Array:
        return jnp.array(np.repeat([given[key]], count, 0))

    seen = jnp.arange(p) % n, jnp.arange(p) % m, copies("w", p), copies("feat", p)
    return errors, jacobian, (copies("cam", n), copies("x", m), seen), spell


def joint_rotation(bend: Array, spread: Array) -> Array:
    cx, sx, cz, sz = jnp.cos(bend), jnp.sin(bend), jnp.cos(spread), jnp.sin(spread)
    return jnp.array(
        [[cz, -sz * cx, sz * sx, 0], [sz, cz * cx, -cz * sx, 0], [0, sx, cx, 0], [0, 0, 0, 1]]
    )


def ht(given: Input) -> Case:
    model = given["data"]["model"]
    knuckles = 2 + 4 * np.arange(5)

    def corners(pose: Array, hand: dict[str, Array]) -> Array:
        angles, zeros = pose[6:].reshape(5, 4).T, jnp.zeros(model["bone_count"])
        bends = zeros.at[knuckles].set(angles[0]).at[knuckles + 1].set(angles[2])
        turns = bends.at[knuckles + 2].set(angles[3]), zeros.at[knuckles].set(angles[1])
        bones = list(hand["base_relatives"] @ jax.vmap(joint_rotation)(*turns))
        for bone, parent in enumerate(model["parents"]):
            bones[bone] = bones[bone] if parent < 0 else bones[parent] @ bones[bone]
        transforms = (jnp.stack(bones) @ hand["inverse_base_absolutes"])[:, :3]
        skin = jnp.einsum("vb,bij,vj->vi", hand["weights"], transforms, hand["base_positions"])
        return (rotate(skin, pose[:3]) + pose[3:6])[hand["triangles"][hand["correspondences"]]]

    def residuals(pose: Array, hand: dict[str, Array], places: Array) -> Array:
        shares = jnp.concatenate([places, 1 - places.sum(1, keepdims=True)], 1)
        return (hand["points"] - (shares[:, :, None] * corners(pose, hand)).sum(1)).ravel()

    def jacobian(pose: Array, hand: dict[str, Array], places: Array) -> Array:
        at = corners(pose, hand)
        by_place = (at[:, 2:] - at[:, :2]).transpose(0, 2, 1).reshape(-1, 2)
        return jnp.concatenate([by_place, jax.jacfwd(residuals)(pose, hand, places)], 1)

    scalars = ("model", "bone_count", "bone_names", "parents", "is_mirrored")
    hand = {key: jnp.array(x) for key, x in (model | given["data"]).items() if key not in scalars}
    return residuals, jacobian, (jnp.array(given["theta"]), hand, jnp.array(given["us"])), lists


def main(problem: str, file: str, name: str) -> None:
    given = json.loads(Path(file).read_text())
    cases = {case.__name__: case for case in (lse, llsq, gmm, kmeans, ode, lstm, ba, ht)}
    function, derivative, arguments, spell = cases[problem](given)
    compiled = jax.jit(derivative if name in ("gradient", "jacobian", "dir") else function)
    report(lambda: jax.block_until_ready(compiled(*arguments)), spell, given["min_seconds"])


if __name__ == "__main__":
    main(*sys.argv[1:])
