import functools
import importlib
from pathlib import Path

import numpy as np
import pytest

from support.jax_cases import SOURCES, program

#: Those whose rule only says that they need more than one device.
SHARDED = {"all_gather", "all_to_all", "axis_index", "ppermute", "shard_map"}

#: The public primitives that have no translation.
REFUSED = {
    "psum_invariant": "is found only inside shard_map",
    "ragged_all_to_all": "needs several devices",
    "rng_bit_generator": "its bits are XLA's own",
    "rng_uniform": "its bits are XLA's own",
    "schur": "the order of the eigenvalues is LAPACK's own",
    "select_and_scatter": "no public function makes it",
}


def primitives_in(jax, jaxpr):
    from adjoin.jax._private import decomposition
    from adjoin.jax._translate import RULES

    for equation in jaxpr.eqns:
        yield equation.primitive.name
        function = equation.primitive.name not in RULES and decomposition(equation.primitive)
        if function:
            inputs = [atom.aval for atom in equation.invars]
            parts = jax.make_jaxpr(functools.partial(function, **equation.params))(*inputs)
            yield from primitives_in(jax, parts)
    for inner in jax.extend.core.subjaxprs(jaxpr):
        yield from primitives_in(jax, inner)


def test_every_rule_has_a_case(oracle):
    jax = oracle("jax")
    from adjoin.jax._private import mlir
    from adjoin.jax._translate import RULES

    for path in Path(__file__).parent.glob("test_primitives_*.py"):
        importlib.import_module(path.stem)
    reached = set()
    with jax.enable_x64(True):
        for source, dtype in SOURCES:
            cases = list(source(jax, dtype))
            jaxpr = jax.make_jaxpr(program(cases))([case.arrays for case in cases])
            reached.update(primitives_in(jax, jaxpr))
    in_this_release = {
        primitive.name
        for primitive in (*mlir._lowerings, *mlir._platform_specific_lowerings["cpu"])
    }
    # JAX's tracing removes `stage`, and before 0.12 XLA cannot run `relayout`.
    unreachable = {"stage"} if jax.__version_info__ >= (0, 12) else {"stage", "relayout"}
    assert RULES.keys() & in_this_release - reached - unreachable == SHARDED


def test_every_public_primitive_is_translated_or_listed(oracle):
    jax = oracle("jax")
    from adjoin.jax._private import decomposition
    from adjoin.jax._translate import RULES

    public = [
        value
        for module in (jax.lax, jax.lax.linalg)
        for value in vars(module).values()
        if isinstance(value, jax.extend.core.Primitive)
    ]
    assert len(public) > 120
    lacking = {each.name for each in public if each.name not in RULES and not decomposition(each)}
    assert lacking == REFUSED.keys() & {each.name for each in public}


REFUSALS = {
    "the primitive schur": lambda jax, x: jax.lax.linalg.schur(x),
    "the primitive rng_uniform": lambda jax, x: jax.lax.rng_uniform(x[0, 0], x[1, 1], (2,)),
    "the primitive rng_bit_generator": lambda jax, x: jax.lax.rng_bit_generator(
        x.ravel().astype("uint32"), (2,)
    ),
    "the element type float8_e5m2": lambda jax, x: x.astype("float8_e5m2"),
    "the element type int4": lambda jax, x: x.astype("int4"),
    "sharding over devices": lambda jax, x: jax.pmap(jax.lax.neg)(x[:1]),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_refusals(oracle, reason):
    jax = oracle("jax")
    import adjoin.jax

    with pytest.raises(adjoin.jax.UnsupportedError, match=reason):
        adjoin.jax.convert(lambda x: REFUSALS[reason](jax, x))(np.eye(2, dtype="float32"))
