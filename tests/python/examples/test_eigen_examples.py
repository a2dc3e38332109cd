"""The C++ examples that differentiate existing code, against other tools' derivatives."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import ROOT


def output_of(name):
    """Each example fails by itself if its own comparison does."""
    program = Path(os.environ.get("ADJOIN_EXAMPLES", ROOT / "build/examples"), name)
    if "ADJOIN_EXAMPLES" not in os.environ and not program.exists():
        pytest.skip("./dev test builds the program")
    return subprocess.check_output([program], text=True)


def test_the_bundle_adjustment_agrees_with_ceres():
    assert output_of("bundle_adjustment").endswith("They agree\n")


def test_the_arm_agrees_with_finite_differences():
    assert output_of("arm").endswith("agree with finite differences\n")


def test_the_arm_agrees_with_casadi(monkeypatch, oracle):
    casadi = oracle("casadi")
    monkeypatch.syspath_prepend(ROOT / "bench/peers")
    import casadi_arm

    sections = output_of("arm").split("\n\n")[:-1]
    state, torques, *blocks = (np.loadtxt(section.splitlines()[1:]) for section in sections)
    expected = casadi_arm.inverse_dynamics(*map(casadi.DM, state.T))
    np.testing.assert_allclose(torques, expected.full().ravel(), rtol=1e-12)
    for ours, theirs in zip(blocks, casadi_arm.jacobians("forward")(*state.T), strict=True):
        np.testing.assert_allclose(ours, theirs.full().T, rtol=1e-12, atol=1e-12)
