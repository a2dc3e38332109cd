"""Seeded inputs in the form of GradBench's, at its smallest, a middle and its largest size."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

Input = dict[str, Any]
SIZES = ("small", "middle", "large")


def uniform(random: Random, *shape: int) -> Any:
    return [uniform(random, *shape[1:]) for _ in range(shape[0])] if shape else random.random()


def normal(random: Random, *shape: int) -> Any:
    return [normal(random, *shape[1:]) for _ in range(shape[0])] if shape else random.gauss()


def lse(random: Random, n: int) -> Input:
    return {"x": uniform(random, n)}


def llsq(random: Random, n: int, m: int) -> Input:
    return {"x": uniform(random, m), "n": n}


def ode(random: Random, n: int, s: int) -> Input:
    return {"x": uniform(random, n), "s": s}


def kmeans(random: Random, k: int, n: int, d: int) -> Input:
    points = uniform(random, n, d)
    return {"points": points, "centroids": points[:k]}  # No cluster is then empty.


def gmm(random: Random, d: int, k: int, n: int = 1000) -> Input:
    return {
        "d": d,
        "k": k,
        "n": n,
        "m": 0,
        "gamma": 1.0,
        "x": normal(random, n, d),
        "alpha": normal(random, k),
        "mu": uniform(random, k, d),
        "q": normal(random, k, d),
        "l": normal(random, k, d * (d - 1) // 2),
    }


def lstm(random: Random, layers: int, c: int, bits: int = 7) -> Input:
    return {
        "main_params": uniform(random, 2 * layers, 4 * bits),
        "extra_params": uniform(random, 3, bits),
        "state": uniform(random, 2 * layers, bits),
        "sequence": [[float(random.getrandbits(1)) for _ in range(bits)] for _ in range(c)],
    }


def ba(random: Random, n: int, m: int, p: int) -> Input:
    rotation, centre, principal_point = normal(random, 3), normal(random, 3), normal(random, 2)
    return {
        "n": n,
        "m": m,
        "p": p,
        "cam": [*rotation, *centre, 400.0, *principal_point, 0.09, 0.003],
        "x": [10 * x for x in normal(random, 3)],
        "w": random.random(),
        "feat": [500 * x for x in uniform(random, 2)],
    }


def det(random: Random, ell: int) -> Input:
    return {"A": normal(random, ell * ell), "ell": ell}


def rigid_motion(random: Random) -> list[list[float]]:
    angle = random.gauss()
    cos, sin = math.cos(angle), math.sin(angle)
    x, y, z = normal(random, 3)
    return [[cos, 0.0, sin, x], [0.0, 1.0, 0.0, y], [-sin, 0.0, cos, z], [0.0, 0.0, 0.0, 1.0]]


def bone_weights(random: Random, bones: int) -> list[float]:
    shares = {bone: random.random() for bone in random.sample(range(bones), 4)}
    total = sum(shares.values())
    return [shares.get(bone, 0.0) / total for bone in range(bones)]


def hand_model(random: Random, vertices: int) -> Input:
    # A wrist, five chains of four bones, and a forearm.
    parents = [-1, *(0 if bone % 4 == 1 else bone - 1 for bone in range(1, 21)), 0]
    return {
        "bone_count": len(parents),
        "bone_names": [f"bone{bone}" for bone in range(len(parents))],
        "parents": parents,
        "base_relatives": [rigid_motion(random) for _ in parents],
        "inverse_base_absolutes": [rigid_motion(random) for _ in parents],
        "base_positions": [[*normal(random, 3), 1.0] for _ in range(vertices)],
        "weights": [bone_weights(random, len(parents)) for _ in range(vertices)],
        "triangles": [random.sample(range(vertices), 3) for _ in range(2 * vertices)],
        "is_mirrored": False,
    }


def ht(random: Random, points: int, vertices: int = 10_000) -> Input:
    model = hand_model(random, vertices)
    return {
        "theta": normal(random, 26),
        "us": uniform(random, points, 2),
        "data": {
            "model": model,
            "correspondences": random.choices(range(len(model["triangles"])), k=points),
            "points": uniform(random, points, 3),
        },
    }


@dataclass(frozen=True)
class Problem:
    function: str
    derivative: str
    generate: Callable[..., Input]
    parameters: str
    sizes: tuple[tuple[int, ...], ...]

    def input(self, size: str) -> Input:
        return self.generate(Random(1), *self.sizes[SIZES.index(size)])

    def describe(self, size: str) -> str:
        pairs = zip(self.parameters, self.sizes[SIZES.index(size)], strict=True)
        return " ".join(f"{name}={value}" for name, value in pairs)


PROBLEMS = {
    "lse": Problem("primal", "gradient", lse, "n", ((2500,), (80_000,), (1_280_000,))),
    "llsq": Problem("primal", "gradient", llsq, "nm", ((16, 128), (512, 128), (16_392, 128))),
    "gmm": Problem("objective", "jacobian", gmm, "dk", ((2, 5), (20, 25), (64, 100))),
    "kmeans": Problem(
        "cost", "dir", kmeans, "knd", ((10, 1000, 8), (100, 10_000, 8), (1000, 10_000, 16))
    ),
    "ode": Problem("primal", "gradient", ode, "ns", ((1000, 1), (10_000, 10), (100_000, 100))),
    "lstm": Problem("objective", "jacobian", lstm, "lc", ((2, 1024), (4, 4096), (6, 8192))),
    "ba": Problem(
        "objective",
        "jacobian",
        ba,
        "nmp",
        ((49, 7776, 31_843), (93, 61_203, 287_451), (356, 226_730, 1_255_268)),
    ),
    "det": Problem("primal", "gradient", det, "n", ((5,), (8,), (11,))),
    "ht": Problem("objective", "jacobian", ht, "n", ((100,), (3200,), (100_000,))),
}
