"""Exports a derivative as FOLDER/f.o and its pattern: DERIVATIVE INTERVALS FOLDER."""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import adjoin as aj
from collocation import model


def defects(unknowns: aj.Array) -> aj.Array:
    knots = aj.reshape(unknowns, (-1, model.KNOT))
    one = partial(model.defect, aj, aj.stack, model.DURATION / (len(knots) - 1))
    return aj.ravel(aj.vmap(one)(knots[:-1], knots[1:]))


def lagrangian(unknowns: aj.Array, weight: aj.Array, multipliers: aj.Array) -> aj.Array:
    forces = unknowns[model.STATE :: model.KNOT]
    efforts = model.effort(model.DURATION / (len(forces) - 1), forces[:-1], forces[1:])
    return weight * aj.sum(efforts) + multipliers @ defects(unknowns)


def main(name: str, intervals: int, folder: Path) -> None:
    examples = [np.zeros(model.KNOT * (intervals + 1)), 1.0, np.zeros(model.STATE * intervals)]
    start = time.perf_counter()
    if name == "Jacobian":
        del examples[1:]
        derivative = aj.sparse.jacobian(defects, *examples, format="csc")
    else:
        derivative = aj.sparse.hessian(lagrangian, *examples, format="csc", triangle="lower")
    aj.jit(derivative).export_to(folder, *examples, name="f")
    seconds = time.perf_counter() - start
    np.save(folder / "pattern.npy", [derivative.pattern.row, derivative.pattern.col])
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
