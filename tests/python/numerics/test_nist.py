"""SciPy's least_squares, with our Jacobians, on NIST's nonlinear regression reference data."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares

import adjoin as aj
from adjoin import cos, exp, pi, sin
from support import ROOT

# The data is kept beside the project, not in it.
FOLDER = Path(os.environ.get("ADJOIN_NIST", ROOT.parent / "shared/nist"))


def enso(b, x):
    def cycle(period, even, odd):
        return even * cos(2 * pi * x / period) + odd * sin(2 * pi * x / period)

    return b[0] + cycle(12, b[1], b[2]) + cycle(*b[3:6]) + cycle(*b[6:9])


def gauss(b, x):
    def peak(height, centre, width):
        return height * exp(-((x - centre) ** 2) / width**2)

    return b[0] * exp(-b[1] * x) + peak(*b[2:5]) + peak(*b[5:8])


def rational(b, x):
    top, bottom = aj.split(b, [(len(b) + 1) // 2])
    return aj.polyval(top[::-1], x) / (1 + x * aj.polyval(bottom[::-1], x))


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut1 Chwirut2": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1 Gauss2 Gauss3": gauss,
    "Hahn1 Kirby2 Thurber": rational,
    "Lanczos1 Lanczos2 Lanczos3": lambda b, x: exp(-b[1::2] * x[:, None]) @ b[::2],
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    # Its certified b[0] is for the next branch of the arctangent, and so differs by exactly 1.
    "Roszman1": lambda b, x: b[0] - b[1] * x - aj.atan(b[2] / (x - b[3])) / pi,
}


def correct_digits(name, model):
    """Of the least accurate parameter, from each of the two starts."""
    text = (FOLDER / f"{name}.dat").read_text()
    rows = re.findall(r"^\s*b\d+\s*=\s*(\S+)\s+(\S+)\s+(\S+)", text, re.MULTILINE)
    *starts, certified = np.array(rows, float).T
    y, *predictors = np.loadtxt(text.splitlines()[60:]).T
    observed = np.log(y) if name == "Nelson" else y

    def residuals(b):
        return model(b, *map(aj.asarray, predictors)) - observed

    function, jacobian = aj.jit(residuals), aj.jit(aj.jacfwd(residuals))
    for start in starts:
        with np.errstate(all="ignore"):
            fit = least_squares(
                function, start, jacobian, ftol=1e-15, xtol=1e-15, gtol=1e-15, max_nfev=5000
            )
            yield -np.log10(np.max(np.abs(fit.x / certified - 1)))


@pytest.mark.skipif(not FOLDER.is_dir(), reason=f"NIST's data is not in {FOLDER}")
def test_fits_to_six_certified_digits():
    digits = {
        (name, start): found
        for names, model in MODELS.items()
        for name in names.split()
        for start, found in enumerate(correct_digits(name, model), 1)
    }
    missed = {case: found for case, found in digits.items() if not found >= 6}
    print(f"{len(digits) - len(missed)} of {len(digits)} starts reach 6 digits; missed: {missed}")
    assert len(digits) == 54
    assert len(missed) <= 2, missed
