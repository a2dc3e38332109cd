import re
import subprocess
import sys

import numpy as np
import pytest

from support import ROOT

EXAMPLES = ROOT / "examples"


def rows_printed_by(name, *arguments):
    """The numbers on each line that has any."""
    output = subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], text=True)
    rows = (re.findall(r"(?<= )-?\d+\.\d+", line) for line in output.splitlines())
    return [np.array(row, float) for row in rows if row]


def test_fit_ode_finds_the_rates_and_plots(tmp_path):
    true, fitted = rows_printed_by("fit_ode.py", "--plot", tmp_path / "fit.png")
    assert fitted == pytest.approx(true, rel=0.05)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_fit_doses_is_within_its_standard_errors_and_plots(tmp_path):
    true, fitted, errors = np.array(rows_printed_by("fit_doses.py", "--plot", tmp_path / "a.png")).T
    assert np.all(np.abs(fitted - true) < 3 * errors)
    assert np.all(errors < 0.15 * true)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_optimise_a_beam_stiffens_it_with_the_same_material_and_plots(tmp_path):
    (first, last), (filled,) = rows_printed_by("optimise_a_beam.py", "--plot", tmp_path / "a.png")
    # By beam theory, with shear, the uniform beam moves 4 * 3^3 + 3.12 * 3 over its modulus.
    assert first == pytest.approx((4 * 27 + 3.12 * 3) / 0.4**3, rel=0.02)
    assert last < first / 5
    assert filled == pytest.approx(0.4, abs=0.002)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_shape_a_pulse_splits_it_and_plots(tmp_path):
    before, after = rows_printed_by("shape_a_pulse.py", "--plot", tmp_path / "pulse.png")
    assert after[0] < 0.02 * before[0]
    assert (tmp_path / "pulse.png").read_bytes().startswith(b"\x89PNG")


def test_option_sensitivities_need_a_smooth_barrier():
    exact, plain, differences, hard, smooth = rows_printed_by("option_sensitivities.py")
    assert plain == pytest.approx(exact, rel=0.02)
    assert smooth == pytest.approx(differences, rel=0.15)
    assert differences[1] < 0 < hard[1]


def test_hamiltonian_monte_carlo_matches_the_exact_posterior():
    accepted, mean, exact_mean, deviation, exact_deviation = rows_printed_by(
        "hamiltonian_monte_carlo.py"
    )
    assert 0.8 < accepted[0] < 1
    assert mean == pytest.approx(exact_mean, abs=0.005)
    assert deviation == pytest.approx(exact_deviation, rel=0.05)
