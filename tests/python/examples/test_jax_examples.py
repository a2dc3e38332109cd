"""The examples that run JAX's libraries under Adjoin."""

import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from support import ROOT
from support.c_programs import run_c

EXAMPLES = ROOT / "examples"


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def rows_of(output):
    """The numbers on each line that has any."""
    rows = (re.findall(r"(?<= )-?\d+\.\d+", line) for line in output.splitlines())
    return [np.array(row, float) for row in rows if row]


@pytest.fixture
def jax(oracle):
    jax = oracle("jax")
    with jax.enable_x64(True):
        yield jax


def posterior_on_a_grid(x, y, freedom):
    """The mean and the standard deviation of the intercept, the slope and the noise."""
    grid = np.reshape(np.mgrid[0.7:1.3:31j, 1.7:2.3:31j, 0.3:0.8:31j], (3, -1))
    intercept, slope, noise = grid[..., None]
    density = stats.t.logpdf(y, freedom, intercept + slope * x, noise).sum(axis=1)
    density += stats.norm.logpdf(grid.T, scale=[10, 10, 5]).sum(axis=1)
    weights = np.exp(density - density.max())
    return np.average(grid, 1, weights), np.sqrt(np.diag(np.cov(grid, aweights=weights, ddof=0)))


def test_an_unchanged_numpyro_script_finds_the_posterior(oracle):
    oracle("numpyro")
    script = EXAMPLES / "numpyro_regression.py"
    done = python("-m", "adjoin.jax", script)
    assert re.search(r"adjoin.jax: [1-9]\d* compiled by Adjoin, 0 left to XLA", done.stderr)

    example = runpy.run_path(script)
    means, spreads = posterior_on_a_grid(*example["observations"](), example["FREEDOM"])
    found = {line.split(":")[0]: rows_of(line)[0] for line in done.stdout.splitlines()}
    ours = np.array([found[name] for name in ("intercept", "slope", "noise")])
    np.testing.assert_allclose((ours[:, 0] - means) / spreads, 0, atol=0.15)
    np.testing.assert_allclose(ours[:, 1], spreads, rtol=0.15)


def test_c_descends_along_the_gradient_of_a_diffrax_model(jax, oracle, tmp_path):
    oracle("diffrax")
    folder = EXAMPLES / "diffrax_in_c"
    python(folder / "export.py", tmp_path)
    output = run_c(tmp_path, (folder / "main.c").read_text(), tmp_path / "misfit_gradient.o")
    first, last = rows_of(output.decode())

    gradient = jax.jit(jax.grad(runpy.run_path(folder / "export.py")["misfit"]))
    for row in (first, last):
        np.testing.assert_allclose(row[2:], gradient(row[:2]), rtol=1e-6, atol=1e-8)
    assert np.linalg.norm(last[2:]) < 1e-3 * np.linalg.norm(first[2:])


@pytest.mark.filterwarnings("ignore::FutureWarning:mujoco")
def test_reverse_mode_goes_through_the_contact_solver_that_jax_refuses(jax, oracle):
    oracle("mujoco.mjx")
    script = EXAMPLES / "mjx_contact_gradient.py"
    (value,), gradient = rows_of(python(script).stdout)

    example = runpy.run_path(script)
    distance, throw = jax.jit(example["distance"]), example["THROW"]
    assert value == pytest.approx(float(distance(throw)), abs=1e-7)
    differences = [(distance(throw + h) - distance(throw - h)) / 2e-6 for h in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(gradient, differences, atol=1e-5)
    # Only friction can turn spin into distance.
    assert abs(gradient[4]) > 1e-3
    with pytest.raises(ValueError, match="Reverse-mode differentiation does not work"):
        jax.eval_shape(jax.grad(distance), throw)
