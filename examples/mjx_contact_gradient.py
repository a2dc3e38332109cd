"""How far a ball gets along a floor, differentiated in reverse through MJX's contact solver.

The solver iterates in a `while_loop` until it converges, so `jax.grad` refuses it.
"""

from typing import Any

import jax
import mujoco
import numpy as np
from mujoco import mjx

import adjoin as aj
import adjoin.jax

SCENE = """
<mujoco>
  <option timestep="0.005" iterations="50" tolerance="1e-12"/>
  <worldbody>
    <geom type="plane" size="5 5 0.1" friction="0.4"/>
    <body pos="0 0 0.15"><freejoint/><geom type="sphere" size="0.1" friction="0.4"/></body>
  </worldbody>
</mujoco>
"""
STEPS = 60
#: The ball's velocity, and then its spin.
THROW = np.array([1.0, 0.3, -0.5, 2.0, -3.0, 0.5])


def distance(throw: Any) -> Any:
    model = mjx.put_model(mujoco.MjModel.from_xml_string(SCENE))
    start = mjx.make_data(model).replace(qvel=throw)
    end = jax.lax.fori_loop(0, STEPS, lambda _, data: mjx.step(model, data), start)
    return jax.numpy.linalg.norm(end.qpos[:2])


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    value, gradient = aj.jit(aj.value_and_grad(adjoin.jax.convert(distance)))(THROW)
    print(f"Distance: {float(value):.9f}")
    print("Gradient:", *(f"{slope:.9f}" for slope in np.asarray(gradient)))


if __name__ == "__main__":
    main()
