"""`adjoin.jax`'s three functions and its command, beside JAX itself."""

import gc
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from support import ROOT
from support.c_programs import output_of, run_exported, tool
from support.checks import assert_close, sample


def as_numpy(jax, tree):
    return [np.asarray(leaf) for leaf in jax.tree.leaves(tree)]


def assert_same(jax, got, wanted):
    assert jax.tree.structure(got) == jax.tree.structure(wanted)
    for x, y in zip(as_numpy(jax, got), as_numpy(jax, wanted), strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-12, atol=1e-14, strict=True)


def test_importing_adjoin_does_not_import_jax(jax):
    subprocess.run(
        [sys.executable, "-c", "import adjoin, sys; assert 'jax' not in sys.modules"], check=True
    )


def test_jit_takes_trees_static_values_and_keys(jax, ours):
    def f(tree, count, *, mode, key):
        total = tree["a"] * count + tree["b"][0]
        return {mode: total, "key": jax.random.key_data(jax.random.fold_in(key, 1))}, None, 2.0

    arguments = {"a": sample(3), "b": (1.5, None)}, 2
    named = {"mode": "sum", "key": jax.random.key(3)}
    options = {"static_argnums": 1, "static_argnames": "mode"}
    compiled = ours.jit(**options)(f)
    result = compiled(*arguments, **named)
    assert isinstance(result[0]["sum"], jax.Array) and result[2].weak_type
    assert_same(jax, result, jax.jit(f, **options)(*arguments, **named))
    program = compiled.lower(*arguments, **named).as_text()
    assert "@adjoin" in program and "multiply" not in program
    key = ours.jit(jax.random.split)(named["key"])
    assert (key == jax.random.split(named["key"])).all()


@pytest.mark.parametrize("dtype", [float, complex])
def test_a_donated_argument_is_updated_in_place(jax, ours, dtype):
    def update(x, kept):
        return x.at[3].add(kept[0]), kept.at[0].set(x[3]), x[2:5]

    x, kept = jax.numpy.zeros(10_000, dtype), jax.numpy.ones(10_000, dtype)
    compiled = ours.jit(update, donate_argnums=0).lower(x, kept).compile()
    y, changed, before = compiled(x, kept)
    assert x.is_deleted() and y.sum() == y[3] == 1 and kept[0] == 1
    assert changed[0] == 0 and not before.any()
    if dtype is float:
        assert compiled.memory_analysis().temp_size_in_bytes < y.nbytes


def test_jit_works_under_the_transforms_of_jax(jax, ours):
    def f(x):
        return jax.lax.scan(lambda total, y: (jax.numpy.sin(total * y), total), 1.0, x)[1].sum()

    def transformed(g):
        batch = jax.vmap(jax.hessian(g))
        return jax.jit(lambda xs: (batch(xs), jax.lax.map(jax.grad(g), xs)))

    xs = sample(2, 3)
    assert_same(jax, transformed(ours.jit(f))(xs), transformed(f)(xs))
    assert_same(jax, jax.grad(ours.jit(f))(xs[0]), jax.grad(f)(xs[0]))
    assert "sine" not in transformed(ours.jit(f)).lower(xs).as_text()


def test_subnormals_are_kept_on_every_thread(jax, ours):
    assert (np.asarray(ours.jit(lambda x: x / 2)(np.full(2**21, 2.0**-1060))) == 2.0**-1061).all()


def test_a_call_outlives_its_function(jax, ours):
    x = jax.numpy.ones((600, 600))
    results = [ours.jit(lambda y, k=k: y[0, 0] + k)(x @ x @ x) for k in range(3)]
    gc.collect()
    assert [float(each) for each in results] == [360000, 360001, 360002]


def test_callbacks_keep_their_order_and_their_errors(jax, ours, capsys):
    def f(x):
        def step(i, x):
            jax.debug.print("{} {x}", i, x=x, ordered=True)
            return jax.pure_callback(np.sqrt, x, x)

        return jax.lax.fori_loop(0, 2, step, x)

    assert ours.jit(f)(81.0) == 3
    jax.effects_barrier()
    assert capsys.readouterr().out == "0 81.0\n1 9.0\n"
    with pytest.raises(jax.errors.JaxRuntimeError, match="ZeroDivisionError"):
        ours.jit(lambda x: jax.pure_callback(lambda _: 1 / 0, x, x))(1.0).block_until_ready()


def test_one_error_lists_all_that_is_lacking(jax, ours, monkeypatch):
    def f(x):
        form = jax.lax.linalg.schur(x)[0]
        return jax.lax.cond(
            x[0, 0] > 0, lambda: x.astype("float8_e5m2").astype(x.dtype), lambda: form
        )

    first = f.__code__.co_firstlineno
    with pytest.raises(ours.UnsupportedError) as caught:
        ours.jit(f)(sample(2, 2))
    assert f"{__file__}:{first + 1}: the primitive schur" in str(caught.value)
    assert re.search(rf"{__file__}:\d+: the element type float8_e5m2", str(caught.value))
    assert "has been tested" not in "".join(getattr(caught.value, "__notes__", []))
    monkeypatch.setattr(jax, "__version__", "9.9")
    with pytest.raises(ours.UnsupportedError, match=r"This is JAX 9\.9"):
        ours.convert(f)(sample(2, 2))


def test_convert_reverses_through_a_while_loop(jax, ours, run):
    def power(x):
        return jax.lax.while_loop(lambda y: y < 10, lambda y: y * x, x)

    slopes = aj.vmap(aj.grad(ours.convert(power)))
    assert_close(run(slopes, np.array([2.0, 3.0])), np.array([32.0, 27.0]))
    assert_close(run(aj.hessian(ours.convert(power)), 2.0), 48.0)


def test_convert_keeps_custom_rules(jax, ours, run):
    @jax.custom_jvp
    def rounded(x, scale):
        return jax.numpy.round(x) * scale

    rounded.defjvp(lambda xs, dxs: (rounded(*xs), dxs[0] * xs[0] * xs[1]))

    @jax.custom_vjp
    def doubled(x):
        return x, 1

    doubled.defvjp(lambda x: (doubled(x), x), lambda x, dy: (2 * x * dy[0],))

    def f(x):
        matrix = jax.numpy.eye(3) * 4 + jax.numpy.outer(x, x)
        solved = jax.scipy.sparse.linalg.cg(matrix, x, tol=1e-15)[0] + jax.numpy.linalg.solve(
            matrix, x
        )
        return (rounded(x, 3.0) * doubled(x)[0] + jax.checkpoint(jax.nn.relu)(solved)).sum()

    x = sample(3)
    assert_close(run(aj.grad(ours.convert(f)), x), np.asarray(jax.grad(f)(x)), 1e-10)
    assert_close(run(aj.hessian(ours.convert(f)), x), np.asarray(jax.jacrev(jax.grad(f))(x)), 1e-10)
    compiled = aj.jit(ours.convert(f))
    assert_close(compiled(x), np.asarray(f(x)), 1e-10)
    assert_close(aj.grad(compiled)(x), np.asarray(jax.grad(f)(x)), 1e-10)


def test_convert_has_the_types_of_jax(jax, ours):
    with jax.enable_x64(False):
        y, count = ours.convert(lambda x, n: (x / 3, x.argmax() + n))(aj.ones(2), 2)
        assert aj.grad(ours.convert(jax.numpy.sin))(0.0).dtype == aj.float64
    assert (y.dtype, count.dtype) == (aj.float32, aj.int32)
    with pytest.raises(aj.ShapeError, match="constant shapes"):
        aj.jit(ours.convert(jax.numpy.sin), dynamic_axes={0: 0})(aj.ones(2))


def test_convert_gives_a_sparse_jacobian_and_an_object_file(jax, ours, tmp_path):
    def f(x):
        return jax.numpy.diff(x) ** 2 + jax.nn.softplus(x[:-1])

    x = sample(6)
    derivative = aj.sparse.jacobian(ours.convert(f), x)
    assert derivative(x).size == 10
    assert_close(derivative.pattern.to_scipy(derivative(x)).toarray(), np.asarray(jax.jacfwd(f)(x)))
    exported = aj.jit(aj.jacrev(ours.convert(f)))
    exported.export_to(tmp_path, x, name="f")
    assert_close(run_exported(tmp_path, exported, (x,))[0][0], np.asarray(jax.jacfwd(f)(x)))


def test_to_jax_works_under_the_transforms_of_jax(jax, ours):
    def g(pair, count):
        power = aj.while_loop(lambda y: y < 10, lambda y: y * pair["x"], pair["x"])
        return power * aj.sum(pair["w"]), count + 1

    def f(x):
        return ours.to_jax(g)({"x": x, "w": jax.numpy.ones(2)}, 4)[0]

    xs = np.array([2.0, 3.0])
    assert ours.to_jax(g)({"x": 2.0, "w": xs}, 4) == (80, 5)
    for jit in (lambda h: h, jax.jit, ours.jit):
        assert jit(jax.vmap(jax.grad(f)))(xs).tolist() == [64, 54]
        assert jit(lambda xs: jax.lax.map(jax.hessian(f), xs))(xs).tolist() == [96, 36]
    slope = jax.grad(ours.to_jax(lambda w: abs(w * w)))(1 + 2j)
    assert slope == pytest.approx(2 - 4j)


def test_a_check_of_ours_is_an_error_in_jax(jax, ours):
    def g(x):
        aj.debug.check(x > 0, "x is not positive")
        return aj.log(x)

    with pytest.raises(jax.errors.JaxRuntimeError, match="x is not positive"):
        ours.to_jax(g)(-1.0).block_until_ready()


SCRIPT = """
import sys
import jax, jax.numpy as jnp
jax.config.update("jax_num_cpu_devices", 2)

@jax.jit
def grow(x):
    return jax.lax.fori_loop(0, 3, lambda i, y: y * x, x)

@jax.jit
def form(x):
    return jax.lax.linalg.schur(x)[0]

halves = jax.sharding.NamedSharding(jax.make_mesh((2,), "x"), jax.P("x"))
print(__name__, sys.argv[1:], grow(2.0), form(jnp.eye(2)).sum())
print(jax.lax.scan(lambda total, x: (total + x, None), 0, jnp.arange(4))[0])
print(grow(jax.device_put(jnp.ones(2), halves)))
sys.exit(3)
"""


def test_a_script_runs_unchanged(jax, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "adjoin.jax", "script.py", "--all", "b"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout == "__main__ ['--all', 'b'] 16.0 2.0\n6\n[1. 1.]\n"
    assert done.returncode == 3
    assert "2 compiled by Adjoin, 2 left to XLA" in done.stderr
    assert re.search(r"jit\(form\): the primitive schur \(.*script.py:12\)", done.stderr)
    assert "jit(grow): sharding over 2 devices" in done.stderr


# Ours, and then XLA's.
FIELDS = {
    "CallFrame": "CallFrame header.extension:extension_start api context:ctx stage "
    "arguments:args results:rets attributes:attrs",
    "Api": "Api create_error:XLA_FFI_Error_Create set_state:XLA_FFI_State_Set "
    "get_state:XLA_FFI_State_Get get_stream:XLA_FFI_Stream_Get "
    "get_device:XLA_FFI_DeviceOrdinal_Get",
    "StreamArguments": "Stream_Get_Args context:ctx stream",
    "DeviceArguments": "DeviceOrdinal_Get_Args context:ctx ordinal:device_ordinal",
    "Buffers": "Args count:size buffers:args",
    "Buffer": "Buffer data",
    "Attributes": "Attrs values:attrs",
    "ScalarAttribute": "Scalar value",
    "TypeInfo": "TypeInfo destroy:deleter",
    "StateArguments": "State_Set_Args context:ctx stage type:type_id state",
    "ErrorArguments": "Error_Create_Args message code:errc",
    "Metadata": "Metadata version.minor:api_version.minor_version traits state_type:state_type_id",
    "MetadataExtension": "Metadata_Extension base.type:extension_base.type metadata",
}  # fmt: skip


def test_our_declarations_match_the_header_of_xla(jax, tmp_path):
    lines = [
        '#include "xla_abi.h"',
        '#include "xla/ffi/api/c_api.h"',
        "using namespace adjoin::xla;",
    ]
    for name, text in FIELDS.items():
        theirs, *fields = text.split()
        for names in (field.split(":") for field in fields):
            offsets = f"offsetof({name}, {names[0]}) == offsetof(XLA_FFI_{theirs}, {names[-1]})"
            lines.append(f"static_assert({offsets});")
    lines += [
        "static_assert(major_version == XLA_FFI_API_MAJOR && minor_version <= XLA_FFI_API_MINOR);",
        "static_assert(metadata_extension == XLA_FFI_Extension_Metadata);",
        "static_assert(instantiation == XLA_FFI_ExecutionStage_INSTANTIATE);",
    ]
    (tmp_path / "check.cpp").write_text("\n".join(lines))
    folders = [f"-I{folder}" for folder in (ROOT / "python/native", Path(jax.ffi.include_dir()))]
    output_of(tool("g++"), "-std=c++17", "-fsyntax-only", *folders, tmp_path / "check.cpp")
