"""Rollouts in MJX: single, batched and differentiated."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .common import Program

CART_POLE = """
<mujoco>
  <option timestep="0.01" iterations="1" ls_iterations="4"><flag contact="disable"/></option>
  <worldbody>
    <body name="cart">
      <joint name="rail" type="slide" axis="1 0 0" range="-2 2" damping="0.05"/>
      <geom type="box" size="0.2 0.1 0.05" mass="1"/>
      <body name="pole">
        <joint name="pivot" axis="0 1 0" damping="0.01"/>
        <geom type="capsule" fromto="0 0 0 0 0 0.8" size="0.03" mass="0.2"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="rail" gear="10" ctrlrange="-1 1"/></actuator>
</mujoco>
"""
HUMANOIDS, HUMANOID_STEPS = 32, 10


def cart_pole_model() -> Any:
    import mujoco

    return mujoco.MjModel.from_xml_string(CART_POLE)


def humanoid_model() -> Any:
    import mujoco

    file = Path(mujoco.__file__).parent / "mjx/test_data/humanoid/humanoid.xml"
    return mujoco.MjModel.from_xml_path(str(file))


def rollout(model: Any, steps: int) -> Callable[[Any, Any], Any]:
    """From the first velocities and a control that is held, to the last state."""
    import jax
    from mujoco import mjx

    on_device = mjx.put_model(model)
    at_rest = mjx.make_data(model)

    def run(velocities: Any, control: Any) -> Any:
        start = at_rest.replace(qvel=velocities, ctrl=control)
        end, _ = jax.lax.scan(lambda d, _: (mjx.step(on_device, d), None), start, length=steps)
        return end.qpos, end.qvel

    return run


def starts(model: Any, *batch: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    return rng.normal(0, 0.1, (*batch, model.nv)), rng.uniform(-0.2, 0.2, (*batch, model.nu))


def simulation(model: Any, steps: int, *batch: int) -> Program:
    import jax
    import jax.numpy as jnp

    run = rollout(model, steps)
    return jax.vmap(run) if batch else run, tuple(map(jnp.asarray, starts(model, *batch)))


def gradient(model: Any, steps: int) -> Program:
    """Both models take one iteration of the solver, without which JAX has no reverse mode."""
    import jax
    import jax.numpy as jnp

    run, arguments = simulation(model, steps)

    def cost(velocities: Any, control: Any) -> Any:
        position, velocity = run(velocities, control)
        return jnp.sum((position - model.qpos0) ** 2) + 0.01 * jnp.sum(velocity**2)

    return jax.value_and_grad(cost, argnums=(0, 1)), arguments


def cart_pole() -> Program:
    return simulation(cart_pole_model(), 200)


def cart_pole_batch() -> Program:
    return simulation(cart_pole_model(), 50, 256)


def cart_pole_gradient() -> Program:
    return gradient(cart_pole_model(), 100)


def humanoid() -> Program:
    return simulation(humanoid_model(), HUMANOID_STEPS)


def humanoid_batch() -> Program:
    return simulation(humanoid_model(), HUMANOID_STEPS, HUMANOIDS)


def humanoid_gradient() -> Program:
    return gradient(humanoid_model(), 5)
