"""What Equinox and the libraries on it add to JAX: primitives, rules and run-time errors."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, sample


def test_an_error_of_equinox_keeps_its_message(jax, ours, oracle):
    eqx = oracle("equinox")

    def root(x):
        return jax.numpy.sqrt(eqx.error_if(x, x < 0, "x is negative"))

    checked = eqx.filter_jit(ours.jit(jax.vmap(root)))
    assert checked(np.array([4.0, 9.0])).tolist() == [2, 3]
    with pytest.raises(eqx.EquinoxRuntimeError, match="x is negative"):
        checked(np.array([4.0, -9.0]))
    slopes = aj.jit(aj.vmap(aj.grad(ours.convert(root))))
    assert slopes(np.array([4.0, 16.0])).tolist() == [0.25, 0.125]
    assert "callback" not in slopes.optimised_ir(np.ones(2))
    with pytest.raises(aj.ValueError, match="x is negative"):
        slopes(np.array([4.0, -9.0]))


def test_a_module_and_a_solve_under_our_transforms(jax, ours, oracle):
    eqx, lx = oracle("equinox"), oracle("lineax")
    layer = eqx.nn.Linear(3, 3, key=jax.random.key(0))

    def f(layer, x):
        matrix = lx.MatrixLinearOperator(layer.weight + jax.numpy.diag(2 + x))
        return (lx.linear_solve(matrix, layer(x)).value ** 2).sum()

    xs = sample(4, 3)
    got = aj.jit(aj.vmap(aj.grad(ours.convert(f)), (None, 0)))(layer, xs)
    wanted = jax.jit(jax.vmap(jax.grad(f), (None, 0)))(layer, xs)
    assert_close([got.weight, got.bias], [np.asarray(wanted.weight), np.asarray(wanted.bias)], 1e-9)


def test_products_that_are_rearranged_for_speed(jax, ours):
    data = sample(80, 3)

    def loss(weights, kernel, x):
        hidden = jax.vmap(lambda row: jax.numpy.einsum("ahd,a->hd", kernel, row))(x)
        return (
            jax.numpy.tanh(data @ weights).sum()
            + jax.numpy.einsum("h,bhd->bd", weights, hidden).var()
        )

    gradient = jax.grad(loss, (0, 1, 2))
    arguments = sample(3), sample(5, 3, 4), sample(6, 5)
    got, wanted = (jit(gradient)(*arguments) for jit in (ours.jit, jax.jit))
    assert_close(list(map(np.asarray, got)), list(map(np.asarray, wanted)))


def test_a_primitive_of_the_users_keeps_its_rule(jax, ours, oracle):
    rounding = oracle("jax.extend.core").Primitive("straight_through")
    rounding.def_abstract_eval(lambda x: x)
    mlir, ad = oracle("jax.interpreters.mlir"), oracle("jax.interpreters.ad")
    mlir.register_lowering(rounding, mlir.lower_fun(lambda x: x.round(), multiple_results=False))
    ad.defjvp(rounding, lambda tangent, x: tangent)
    both = aj.value_and_grad(ours.convert(lambda x: rounding.bind(x) ** 2))(2.8)
    assert (both[0], both[1]) == (9, 6)
