"""Times MuJoCo's C on the batch of humanoids, one after another: SECONDS."""

import sys
from typing import Any

import mujoco
import numpy as np

from timing import report

from . import agreement
from .robots import HUMANOID_STEPS, HUMANOIDS, humanoid_model, starts

# The model stops its solver after one iteration, which MJX does not take in quite the same way.
TOLERANCE = 0.05


def main(seconds: str) -> None:
    model = humanoid_model()
    data = mujoco.MjData(model)
    velocities, controls = starts(model, HUMANOIDS)

    def run() -> Any:
        ends = np.empty((HUMANOIDS, model.nq)), np.empty((HUMANOIDS, model.nv))
        for k in range(HUMANOIDS):
            # This is all of the state, and quicker to set than mj_resetData is to call.
            data.qpos, data.qvel, data.ctrl = model.qpos0, velocities[k], controls[k]
            data.qacc_warmstart = 0
            mujoco.mj_step(model, data, nstep=HUMANOID_STEPS)
            ends[0][k], ends[1][k] = data.qpos, data.qvel
        return ends

    report(run, lambda ends: [agreement.part(end, TOLERANCE, 0) for end in ends], float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
