"""Writes the gradient of a Diffrax model as an object file, for main.c: FOLDER."""

import sys
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

import adjoin as aj
import adjoin.jax

HOURS = np.array([0.5, 1, 2, 4, 8, 12])
MEASURED = np.array([0.43, 0.64, 0.73, 0.55, 0.25, 0.11])


def flows(t: Any, amounts: Any, rates: Any) -> Any:
    """A drug passes from the gut to the blood, which an enzyme of limited capacity clears."""
    gut, blood = amounts
    absorption, clearance = rates
    return jnp.stack([-absorption * gut, absorption * gut - clearance * blood / (1 + 0.2 * blood)])


def misfit(rates: Any) -> Any:
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(flows),
        diffrax.Tsit5(),
        t0=0,
        t1=HOURS[-1],
        dt0=0.1,
        y0=jnp.array([1.0, 0.0]),
        args=rates,
        saveat=diffrax.SaveAt(ts=HOURS),
        stepsize_controller=diffrax.PIDController(rtol=1e-8, atol=1e-10),
    )
    return jnp.sum((solution.ys[:, 1] - MEASURED) ** 2)


def main(folder: str) -> None:
    jax.config.update("jax_enable_x64", True)
    gradient = aj.jit(aj.grad(adjoin.jax.convert(misfit)))
    gradient.export_to(folder, np.zeros(2), name="misfit_gradient")


if __name__ == "__main__":
    main(*sys.argv[1:])
