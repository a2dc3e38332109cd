"""One case of each primitive that holds a program, calls back, or only carries a hint."""

import importlib

import numpy as np

from support.jax_cases import close, exact, same_values, whole


def private(module, name):
    """None if this release lacks it."""
    return getattr(importlib.import_module(f"jax._src.{module}"), name, None)


@same_values("float32 without x64")
def test_calls_and_loops(jax, dtype):
    lax, x = jax.lax, whole(dtype, 4)
    branches = (lax.neg, lax.abs, lax.square)
    for index in np.array([-1, 1, 9], "int32"):
        yield exact(lambda k, x: lax.switch(k, branches, x), index, x)
    yield exact(lambda x: lax.scan(lambda a, b: (a * 2 + b, a), x[0], x, reverse=True), x)
    yield exact(jax.vmap(lambda x: lax.while_loop(lambda a: a < 2, lambda a: a + 2, x)), x)
    yield exact(lambda x: lax.platform_dependent(x, cuda=lax.abs, default=lax.neg), x)
    yield exact(jax.jit(lax.neg), x)
    yield exact(jax.checkpoint(lax.neg), x)
    yield exact(lax.composite(lax.neg, "my.negative"), x)
    yield exact(
        lambda x: private("core", "eval_jaxpr_p").bind(x, call_jaxpr=jax.make_jaxpr(lax.neg)(x)), x
    )
    yield exact(jax.nn.relu, x)
    yield exact(importlib.import_module("adjoin.jax").to_jax(lambda x: x + 1), x)
    yield exact(jax.custom_gradient(lambda x: (-x, lax.neg)), x)
    yield exact(jax.grad(lambda x: (x * x).sum()), x)
    yield exact(lambda x: jax.custom_derivatives.linear_call(lax.mul, lax.mul, x, x), x)


@same_values("float32 without x64")
def test_callbacks(jax, dtype):
    x = whole(dtype, 4)
    yield exact(lambda x: jax.pure_callback(lambda x: x[::-1], x, x), x.astype("float32"))
    yield exact(lambda x: private("callback", "io_callback")(lambda x: -x, x, x), x.astype("int32"))
    yield exact(lambda x: (jax.debug.callback(np.asarray, x), jax.debug.print("{}", x), x), x)


@same_values("float32 without x64", "int8")
def test_collectives_over_a_batch(jax, dtype):
    lax, x = jax.lax, whole(dtype, 3, 3)
    for function in (lax.psum, lax.pmax, lax.pmin, lax.all_gather, lax.psum_scatter):
        yield close(jax.vmap(lambda x, of=function: of(x, "batch"), 1, axis_name="batch"), x)


@same_values("float32")
def test_hints(jax, dtype):
    lax, x = jax.lax, whole(dtype, 4)
    here = jax.numpy.zeros(4).sharding
    layout = private("layout", "Layout")((0,))
    metadata = private("xla_metadata", "xla_metadata_call")
    yield exact(private("ad_checkpoint", "checkpoint_name"), x, name="kept")
    yield exact(lambda x: lax.with_sharding_constraint(x, here), x)
    yield exact(lambda x: private("pjit", "with_layout_constraint")(x, layout), x)
    if jax.__version_info__ >= (0, 12):
        yield exact(lambda x: private("pjit", "relayout")(x, layout), x)
    yield exact(private("xla_metadata", "set_xla_metadata"), x, note="a")
    yield exact(metadata(lax.neg, note="a"), x)
    name = "with_memory_space_constraint_p"
    constraint = private("state.primitives", name) or private("pallas.core", name)
    yield exact(constraint.bind, x, memory_space=jax.memory.Space.Device)
    yield exact(private("core", "pvary_p").bind, x, axes=())
    yield exact(private("lax.lax", "tie_p").bind, x, -x)
    yield exact(lambda x: (lax.dce_sink(x), lax.dce_sink(lax.after_all(lax.create_token())), x), x)
    yield exact(lambda: lax.empty((2,), dtype))
    yield exact(
        lambda: private("lax.lax", "empty2")(np.dtype(dtype), memory_space=jax.memory.Space.Device)
    )

    def resharded(x):
        mesh = jax.make_mesh(
            (1,), ("x",), (jax.sharding.AxisType.Explicit,), devices=[*here.device_set]
        )
        return jax.sharding.reshard(x, jax.NamedSharding(mesh, jax.P("x")))

    yield exact(resharded, x)
