"""The arm of examples/arm in CasADi. As a program, it writes its Jacobians as C: MODE FILE."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

casadi: Any = import_module("casadi")

JOINTS = 7
GRAVITY = 9.81
MODES = {"forward": {"allow_reverse": False}, "reverse": {"allow_forward": False}}


class Link(NamedTuple):
    orientation: Any
    origin: Any
    mass: float
    centre: Any
    inertia: Any


def example_link(k: int) -> Link:
    twist, size = 1 if k % 2 == 0 else -1, 1 - 0.1 * k
    turned = casadi.DM([[1, 0, 0], [0, 0, -twist], [0, twist, 0]])
    return Link(
        turned if k > 0 else casadi.DM.eye(3),
        casadi.DM([0.08 * size, -0.35 * size if k % 2 == 0 else 0, 0]),
        4.5 * size,
        casadi.DM([0.02 * size, 0.04 * twist, -0.06 * size]),
        casadi.DM([[30, 1, -2], [1, 25, 3 * twist], [-2, 3 * twist, 10]]) * (1e-3 * size * size),
    )


def inverse_dynamics(angles: Any, speeds: Any, accelerations: Any) -> Any:
    cross, vector = casadi.cross, casadi.vertcat
    links = [example_link(k) for k in range(JOINTS)]
    to_parent, forces, moments = [], [], []
    spin, spin_rate, acceleration = vector(0, 0, 0), vector(0, 0, 0), vector(0, 0, GRAVITY)
    for k, link in enumerate(links):
        cosine, sine = casadi.cos(angles[k]), casadi.sin(angles[k])
        x, y, z = casadi.horzsplit(link.orientation)
        to_parent.append(casadi.horzcat(x * cosine + y * sine, y * cosine - x * sine, z))
        acceleration += cross(spin_rate, link.origin) + cross(spin, cross(spin, link.origin))
        acceleration, spin, spin_rate = (
            to_parent[k].T @ motion for motion in (acceleration, spin, spin_rate)
        )
        spin_rate += vector(spin[1] * speeds[k], -spin[0] * speeds[k], accelerations[k])
        spin += vector(0, 0, speeds[k])
        turning = cross(spin_rate, link.centre) + cross(spin, cross(spin, link.centre))
        forces.append(link.mass * (acceleration + turning))
        own = link.inertia @ spin_rate + cross(spin, link.inertia @ spin)
        moments.append(own + cross(link.centre, forces[k]))
    for k in range(JOINTS - 1, 0, -1):
        force = to_parent[k] @ forces[k]
        forces[k - 1] += force
        moments[k - 1] += to_parent[k] @ moments[k] + cross(links[k].origin, force)
    return vector(*(moment[2] for moment in moments))


def jacobians(mode: str) -> Any:
    """Each block is transposed, since CasADi stores by columns."""
    state = [casadi.SX.sym(name, JOINTS) for name in "qva"]
    torques = casadi.cse(inverse_dynamics(*state))
    whole = casadi.jacobian(torques, casadi.vertcat(*state), MODES[mode])
    blocks = [casadi.densify(block.T) for block in casadi.horzsplit(whole, JOINTS)]
    return casadi.Function("jacobians", state, blocks, {"cse": True})


def main(mode: str, file: str) -> None:
    generator = casadi.CodeGenerator("arm")
    generator.add(jacobians(mode))
    Path(file).write_text(generator.dump())


if __name__ == "__main__":
    main(*sys.argv[1:])
