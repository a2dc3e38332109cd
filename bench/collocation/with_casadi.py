"""Generates a derivative as FOLDER/f.c and its pattern: DERIVATIVE INTERVALS FOLDER FORM.

The forms are SX, which unrolls everything, MX, which maps one interval's function, and `blocks`,
in which only one interval is differentiated and its blocks are mapped and then added up by hand.
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from collocation import model

casadi: Any = import_module("casadi")
SHARED = {"cse": True}


class Problem:
    def __init__(self, intervals: int, form: str) -> None:
        self.intervals = intervals
        self.step = model.DURATION / intervals
        self.options = SHARED if form == "SX" else {}
        symbols = casadi.SX if form == "SX" else casadi.MX
        self.unknowns = symbols.sym("unknowns", model.KNOT * (intervals + 1))
        self.weight = symbols.sym("weight")
        self.multipliers = symbols.sym("multipliers", model.STATE * intervals)
        knots = casadi.reshape(self.unknowns, model.KNOT, -1)
        self.ends = [knots[:, :-1], knots[:, 1:]]
        self.own_ends = [casadi.SX.sym(name, model.KNOT) for name in ("start", "end")]
        self.own_defect = model.defect(casadi, casadi.vcat, self.step, *self.own_ends)

    def defects(self) -> Any:
        one = casadi.Function("defect", self.own_ends, [self.own_defect], SHARED)
        mapped = casadi.vec(one.map(self.intervals)(*self.ends))
        return casadi.cse(mapped) if self.options else mapped

    def efforts(self, ends: list[Any]) -> Any:
        return model.effort(self.step, *(end[model.STATE, :] for end in ends))

    def cost(self) -> Any:
        return casadi.sum2(self.efforts(self.ends))

    def derivative(self, name: str) -> Any:
        if name == "Jacobian":
            return casadi.jacobian(self.defects(), self.unknowns)
        lagrangian = self.weight * self.cost() + casadi.dot(self.multipliers, self.defects())
        return casadi.tril(casadi.hessian(lagrangian, self.unknowns)[0])

    def derivative_from_blocks(self, name: str) -> Any:
        both = casadi.vcat(self.own_ends)
        if name == "Jacobian":
            block = casadi.jacobian(self.own_defect, both)
            return self.added_up(block, [], [], model.STATE)
        weight, multipliers = casadi.SX.sym("weight"), casadi.SX.sym("multipliers", model.STATE)
        own = weight * self.efforts(self.own_ends) + casadi.dot(multipliers, self.own_defect)
        given = [self.weight, casadi.reshape(self.multipliers, model.STATE, -1)]
        block = casadi.tril(casadi.hessian(own, both)[0])
        return self.added_up(block, [weight, multipliers], given, model.KNOT)

    def added_up(self, block: Any, parameters: list[Any], given: list[Any], row_step: int) -> Any:
        one = casadi.Function("block", self.own_ends + parameters, [block.nz[:]], SHARED)
        values = casadi.vec(one.map(self.intervals)(*self.ends, *given))
        own_rows, own_columns = block.sparsity().get_triplet()
        starts = np.arange(self.intervals)[:, None]
        rows, columns = row_step * starts + own_rows, model.KNOT * starts + own_columns
        height = int(rows.max()) + 1
        places, targets = np.unique((columns * height + rows).ravel(), return_inverse=True)
        triplets = (places % height).tolist(), (places // height).tolist()
        pattern = casadi.Sparsity.triplet(height, self.unknowns.numel(), *triplets)
        if len(places) == len(targets):
            return casadi.sparsity_cast(values[np.argsort(targets).tolist()], pattern)
        sums = casadi.Sparsity(
            len(places), len(targets), list(range(len(targets) + 1)), targets.tolist()
        )
        return casadi.sparsity_cast(casadi.MX(sums, 1) @ values, pattern)


def main(name: str, intervals: int, folder: Path, form: str) -> None:
    start = time.perf_counter()
    problem = Problem(intervals, form)
    matrix = problem.derivative_from_blocks(name) if form == "blocks" else problem.derivative(name)
    inputs = [problem.unknowns, problem.weight, problem.multipliers]
    generator = casadi.CodeGenerator("f.c", {"with_header": True})
    values = casadi.sparsity_cast(matrix, casadi.Sparsity.dense(matrix.nnz()))
    generator.add(casadi.Function("f", inputs, [values], problem.options))
    generator.generate(f"{folder}/")
    seconds = time.perf_counter() - start
    np.save(folder / "pattern.npy", matrix.sparsity().get_triplet())
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
