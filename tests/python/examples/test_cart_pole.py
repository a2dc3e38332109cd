"""The example that gives Ipopt sparse derivatives. `./dev oracles` has CasADi."""

import os
import subprocess
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from support import ROOT

PROGRAM = Path(os.environ.get("ADJOIN_CART_POLE", ROOT / "build/examples/cart_pole/cart_pole"))
INTERVALS = 50
GOAL = [1, np.pi, 0, 0]

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="./dev test builds the program")


@pytest.fixture(scope="module")
def solved():
    """What is printed under a name, and the table of times and knots."""
    lines = subprocess.check_output([PROGRAM, str(INTERVALS)], text=True).splitlines()
    return dict(line.split(": ") for line in lines[:4]), np.loadtxt(lines[5:])


@pytest.fixture
def model(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return import_module("collocation.model")


def test_its_force_swings_the_pole_up(solved, model):
    named, table = solved
    assert named["Jacobian"] == "200 x 255, 1500 non-zeros"
    assert named["Hessian's lower triangle"] == "255 x 255, 756 non-zeros"
    assert float(named["Effort"]) == pytest.approx(58.809573644, abs=1e-7)  # CasADi's result.

    def rates(time, state):
        return model.rates(np, list, state, np.interp(time, table[:, 0], table[:, -1]))

    motion = solve_ivp(rates, (0, model.DURATION), np.zeros(4), rtol=1e-9, atol=1e-9)
    assert motion.y[:, -1] == pytest.approx(GOAL, abs=0.01)


def test_casadi_takes_the_same_steps_to_the_same_solution(solved, model, oracle):
    casadi = oracle("casadi")
    from collocation.with_casadi import Problem

    problem = Problem(INTERVALS, "SX")
    guess = np.linspace(0, [*GOAL, 0], INTERVALS + 1)
    upper = np.tile([2, np.inf, np.inf, np.inf, 20], (INTERVALS + 1, 1))
    lower = -upper
    lower[[0, -1], :4] = upper[[0, -1], :4] = guess[[0, -1], :4]
    solver = casadi.nlpsol(
        "solver",
        "ipopt",
        {"x": problem.unknowns, "f": problem.cost(), "g": problem.defects()},
        {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes", "tol": 1e-10}},
    )
    found = solver(x0=guess.ravel(), lbx=lower.ravel(), ubx=upper.ravel(), lbg=0, ubg=0)
    named, table = solved
    assert int(named["Iterations"]) == solver.stats()["iter_count"]
    assert float(named["Effort"]) == pytest.approx(float(found["f"]), abs=1e-8)
    np.testing.assert_allclose(table[:, 1:].ravel(), found["x"].full().ravel(), atol=1e-7)


def test_a_bad_count_gets_the_usage():
    result = subprocess.run([PROGRAM, "0"], capture_output=True, text=True, check=False)
    assert result.returncode == 2 and "usage" in result.stderr
