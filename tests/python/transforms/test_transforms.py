import math
from typing import NamedTuple

import numpy as np
import pytest

import adjoin as aj
from adjoin._transforms.nesting import differentiating
from support.checks import assert_close, fails, sample


class Point(NamedTuple):
    x: aj.Array
    y: aj.Array


def test_grad_takes_argnums_aux_and_keywords(run):
    def f(p, w, *, scale):
        return scale * p.x * p.y * w["a"], {"twice": 2 * p.x}

    both = aj.value_and_grad(f, argnums=(0, -1), has_aux=True)
    (value, aux), (dp, dw) = run(lambda *args: both(*args, scale=2), Point(2.0, 3.0), {"a": 5.0})
    assert_close((value, aux, dp, dw), (60, {"twice": 4}, Point(30, 20), {"a": 12}))
    assert_close(
        aj.grad(f, 1, True)(Point(aj.asarray(2.0), 3.0), {"a": 5.0}, scale=1), ({"a": 6}, aux)
    )


def test_aux_may_hold_anything():
    assert aj.grad(lambda x: (x, ["text", x + 1, 3]), has_aux=True)(1.0) == (1, ["text", 2, 3])


def test_grad_passes_other_arguments_as_they_are():
    assert aj.grad(lambda x, name: getattr(aj, name)(x))(0.0, "sin") == 1


@pytest.mark.parametrize("jacobian", [aj.jacfwd, aj.jacrev])
def test_jacobians_nest_the_arguments_tree_in_the_results(run, jacobian):
    a, x = sample(2, 3), sample(3)

    def f(p):
        return {"linear": a @ p.x * p.y, "total": p.x.sum()}, p.y

    blocks, aux = run(jacobian(f, has_aux=True), Point(x, 2.0))
    assert_close(blocks, {"linear": Point(2 * a, a @ x), "total": Point(np.ones(3), 0)})
    assert aux == 2


def test_hessian_of_two_arguments(run):
    hessian = aj.hessian(lambda x, y: x**3 * y, argnums=(0, 1))
    assert_close(run(hessian, 2.0, 5.0), ((60, 12), (12, 0)))


def test_jvp_vjp_and_linearize_agree(run):
    def f(x, y):
        return [x * y, aj.sin(x)], x + 1

    def all_three(x, y):
        value, tangent, aux = aj.jvp(f, (x, y), (1.0, 10.0), has_aux=True)
        _, pullback, aux_of_vjp = aj.vjp(f, x, y, has_aux=True)
        _, linear, aux_of_linearize = aj.linearize(f, x, y, has_aux=True)
        return (
            value,
            tangent,
            linear(1.0, 10.0),
            pullback([1.0, 1.0]),
            aux + aux_of_vjp + aux_of_linearize,
        )

    tangent = [23, math.cos(2)]
    expected = ([6, math.sin(2)], tangent, tangent, (3 + math.cos(2), 2), 9)
    assert_close(run(all_three, 2.0, 3.0), expected)


def test_the_aux_of_vjp_is_outside_its_pullback_but_not_outside_other_derivatives():
    def f(x):
        return x.sum(), np.full((2, 2), np.inf) @ x

    assert_close(aj.vjp(f, np.ones(2), has_aux=True)[1](1.0), ([1, 1],))
    assert aj.grad(lambda x: aj.vjp(lambda y: (y, y * y), x, has_aux=True)[2])(3.0) == 6


def test_a_pullback_does_not_see_later_writes_to_numpy_memory():
    x = np.array([1.0, 2.0])
    _, pullback = aj.vjp(lambda v: v * v, x)
    x[:] = 0
    assert_close(pullback(np.ones(2)), ([2, 4],))


def test_pythons_control_flow_works_under_grad():
    def f(x):
        while x < 20:
            x = x * x if x > 2 else x + 1
        return x

    assert aj.grad(f)(3.0) == 4 * 27


def test_a_conversion_that_would_lose_a_derivative_is_an_error():
    with fails(aj.TraceError, "would lose its derivative"):
        aj.grad(lambda x: x * math.sin(x))(1.0)
    with fails(aj.TraceError, "would lose its derivative"):
        aj.grad(lambda x: x * np.sin(2 * x))(1.0)
    assert aj.grad(lambda x: x * float(aj.stop_gradient(x)) * x.item() * float(aj.exp(0)))(3.0) == 9
    assert aj.grad(lambda x: x * len(f"{x} {x:.2f} {x!r}".split()[1]))(3.0) == 4


def test_bad_derivatives_are_errors_at_the_users_line():
    with fails(aj.TypeError, r"write 3\.0 .* argnums=1"):
        aj.grad(aj.sin)(3)
    with fails(aj.ShapeError, "returns a scalar"):
        aj.grad(aj.sin)(np.ones(2))
    with fails(aj.TypeError, "must return a pair"):
        aj.grad(aj.sin, has_aux=True)(1.0)
    with fails(aj.TypeError, "names argument 1"):
        aj.grad(aj.sin, 1)(1.0)
    with fails(aj.TypeError, "tuple of primals"):
        aj.jvp(aj.sin, 1.0, 1.0)
    with fails(aj.TypeError, r"differ in structure, \* and \(\*,\)"):
        aj.vjp(aj.sin, 1.0)[1]((1.0,))


def test_vmap_takes_prefixes_of_trees(run):
    x, w = sample(3, 4), sample(4, 3, seed=1)

    def f(inputs, unused, *, shift):
        return {"scaled": inputs["x"] * inputs["w"][0] + shift, "same": inputs["w"][1] * 2}

    mapped = aj.vmap(f, [{"x": 0, "w": (-1, None)}, None], {"scaled": 1, "same": None})
    result = run(lambda inputs: mapped(inputs, "text", shift=np.arange(3)), {"x": x, "w": (w, 4.0)})
    assert_close(result, {"scaled": x.T * w + np.arange(3), "same": 8})


def test_vmap_with_only_an_axis_size(run):
    assert_close(run(aj.vmap(aj.exp, in_axes=None, axis_size=2), 0.0), [1, 1])


def test_bad_vmaps_are_errors_at_the_users_line():
    with fails(aj.ShapeError, "different lengths, 2 and 3"):
        aj.vmap(aj.add)(np.ones(2), np.ones(3))
    with fails(aj.ShapeError, r"shape \(\); give it None"):
        aj.vmap(aj.add)(np.ones(2), 1.0)
    with fails(aj.TypeError, "in_axes and the arguments"):
        aj.vmap(aj.add, (0,))(np.ones(2), np.ones(2))
    with fails(aj.ValueError, "depends on a mapped argument"):
        aj.vmap(aj.sin, out_axes=None)(np.ones(2))
    with fails(aj.ValueError, "nothing to map"):
        aj.vmap(aj.sin, None)(np.ones(2))
    with fails(aj.ShapeError, "axis_size of 3"):
        aj.vmap(aj.sin, axis_size=3)(np.ones(2))


def test_custom_jvp_serves_every_mode_and_order(run):
    @aj.partial(aj.custom_jvp, nondiff_argnums=(0,))
    def scaled_exp(options, x, scale=2.0):
        return scale * aj.exp(x)

    @scaled_exp.defjvp
    def _(options, primals, tangents):
        y = scaled_exp(options, *primals)
        return y, options["slope"] * y * tangents[0]

    def f(x):
        return scaled_exp({"slope": 3}, x=x)

    derivatives = run(lambda x: (f(x), aj.jacfwd(f)(x), aj.grad(f)(x), aj.hessian(f)(x)), 0.0)
    assert_close(derivatives, (2, 6, 6, 18))


def test_defjvps(run):
    f = aj.custom_jvp(lambda x, y, z: x * y * z)
    f.defjvps(lambda dx, result, x, y, z: 10 * dx, None, lambda dz, result, x, y, z: result * dz)
    assert_close(run(aj.grad(f, (0, 1, 2)), 2.0, 3.0, 4.0), (10, 0, 24))


def test_custom_vjp_takes_none_for_zeros(run):
    @aj.custom_vjp
    def clip_gradient(bounds, x):
        return x

    clip_gradient.defvjp(
        lambda bounds, x: (clip_gradient(bounds, x), bounds),
        lambda bounds, g: (None, aj.clip(g, *bounds)),
    )
    gradient = aj.grad(lambda bounds, x: 5 * clip_gradient(bounds, x), (0, 1))
    assert_close(run(gradient, (-1.0, 2.0), 7.0), ((0, 0), 2))


def test_a_rule_may_call_its_function_with_other_static_arguments(run):
    @aj.partial(aj.custom_jvp, nondiff_argnums=(1,))
    def power(x, n):
        return x**n

    power.defjvp(lambda n, x, dx: (power(*x, n), n * power(*x, max(n - 1, 0)) * dx[0]))
    assert_close(run(aj.hessian(lambda x: power(x, 3)), 2.0), 12)


@aj.partial(aj.custom_vjp, nondiff_argnums=(0,))
def fixed_point(f, a, guess):
    return aj.fori_loop(0, 30, lambda _, x: f(a, x), guess)


def solve_adjoint(f, saved, cotangent):
    def update(given, u):
        a, x, cotangent = given
        return cotangent + aj.vjp(lambda x: f(a, x), x)[1](u)[0]

    a, x = saved
    adjoint = fixed_point(update, (a, x, cotangent), cotangent)
    return aj.vjp(lambda a: f(a, x), a)[1](adjoint)[0], None


def solve_and_save(f, a, guess):
    x = fixed_point(f, a, guess)
    return x, (a, x)


fixed_point.defvjp(solve_and_save, solve_adjoint)


def test_an_implicit_rule_may_call_its_function_with_a_new_closure(run):
    def root(a):
        return fixed_point(lambda a, x: (x + a / x) / 2, a, a)

    slope = aj.grad(root)
    derivatives = [root, slope, aj.jacfwd(root), aj.grad(slope), aj.grad(aj.grad(slope))]
    assert_close([run(f, 4.0) for f in derivatives], [2, 1 / 4, 1 / 4, -1 / 32, 3 / 256])


def test_an_order_that_an_endless_rule_was_not_traced_to_is_an_error():
    f = aj.custom_jvp(lambda n, x: x, nondiff_argnums=0)
    f.defjvp(lambda n, x, dx: (f(n, *x), f(n + 1, *x) * dx[0]))
    named = aj.function(lambda x: f(0, x))
    assert aj.jit(lambda x: named(x) + aj.grad(aj.grad(named))(x))(1.0) == 2

    # This hides the outer transforms from the rule, as if they were applied in C++.
    def slope(x):
        with differentiating(-2):
            return aj.grad(lambda y: f(0, y))(x)

    with pytest.raises(aj.TraceError, match="ever new nondiff_argnums"):
        aj.grad(aj.grad(slope))(1.0)


def test_bad_rules_are_errors_at_the_users_line():
    f = aj.custom_vjp(lambda x: x)
    with fails(aj.TraceError, "no derivative rule yet"):
        aj.grad(f)(1.0)
    f.defvjp(lambda x: (x, None), lambda _, g: g)
    with fails(aj.TypeError, "must return a tuple"):
        aj.grad(f)(1.0)


def test_checkpoint_keeps_the_derivative(run):
    layer = aj.checkpoint(lambda x, name: getattr(aj, name)(x), static_argnums=1)
    slope = run(aj.grad(lambda x: layer(layer(x, "sin"), name="exp")), 0.5)
    assert_close(slope, math.exp(math.sin(0.5)) * math.cos(0.5))


def test_a_named_function_is_one_function_in_a_program():
    swap = aj.function(lambda p, scale: Point(p.y * scale, p.x), name="swap")
    twice = aj.jit(lambda p: swap(swap(p, scale=2.0), scale=3.0))
    assert_close(twice(Point(1.0, 5.0)), Point(3, 10))
    assert twice.ir(Point(1.0, 5.0)).count("call @swap ") == 2


def test_a_function_that_declares_its_result_can_recurse(run):
    @aj.function(result_like=lambda x, n: x)
    def power(x, n):
        return aj.cond(n == 0, lambda: aj.ones_like(x), lambda: x * power(x, n - 1))

    assert_close(run(aj.grad(lambda x, n: power(x, n).sum()), np.array([2.0, 3.0]), 3), [12, 27])


def test_recursion_needs_a_declared_result():
    forever = aj.function(lambda x: forever(x + 1))
    with pytest.raises(aj.TraceError, match="result_like="):
        forever(1.0)


def test_partial_is_a_tree(run):
    closure = aj.partial(lambda a, x, *, b: a * x + b, 2.0, b=1.0)
    gradient = run(aj.grad(lambda f, x: f(x)), closure, 5.0)
    assert_close((gradient.args, gradient.keywords), ((5,), {"b": 1}))


def test_an_integer_is_not_silently_left_undifferentiated():
    with fails(aj.TypeError, "jvp cannot differentiate in an argument of type i64; write 3.0"):
        aj.jvp(aj.sin, (0,), (1.0,))
    with fails(aj.TypeError, "vjp cannot differentiate"):
        aj.vjp(aj.sin, 0)
    with fails(aj.TypeError, "linearize cannot differentiate"):
        aj.linearize(aj.sin, np.arange(2))
    with fails(aj.TypeError, "a value of type i64 can have no tangent but zero"):
        aj.jvp(aj.multiply, (2, 3.0), (1, 0))
    with fails(aj.TypeError, "can have no tangent"):
        aj.linearize(aj.multiply, 2, 3.0)[1](1.0, 0.0)
    for zero in (0, 0.0):
        assert_close(aj.jvp(aj.multiply, (2, 3.0), (zero, 1.0)), (6, 2))


def test_an_empty_batch_has_no_unmapped_result():
    with fails(aj.ShapeError, "an empty batch has no instance"):
        aj.vmap(lambda x: (x, 1.0), out_axes=(0, None))(aj.zeros(0))
