"""The pendulum of programs.py in CasADi: SECONDS."""

import sys
from importlib import import_module
from typing import Any

from timing import report

casadi: Any = import_module("casadi")


def step_function() -> Any:
    y, parameters = casadi.SX.sym("y", 2), casadi.SX.sym("parameters", 2)

    def slope(at: Any) -> Any:
        return casadi.vertcat(at[1], -parameters[0] * casadi.sin(at[0]) - parameters[1] * at[1])

    h = 1e-3
    k1 = slope(y)
    k2 = slope(y + h / 2 * k1)
    k3 = slope(y + h / 2 * k2)
    k4 = slope(y + h * k3)
    return casadi.Function("step", [y, parameters], [y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)])


def main(seconds: str) -> None:
    inputs = casadi.MX.sym("inputs", 4)
    angle = step_function().fold(10_000)(inputs[2:], inputs[:2])[0]
    gradient = casadi.Function("slopes", [inputs], [casadi.gradient(angle, inputs)]).expand()
    report(lambda: gradient([9.81, 0.1, 1, 0]), lambda g: g.full().tolist(), float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
