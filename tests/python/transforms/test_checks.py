"""`debug.check` is never dropped, and costs a loop neither its lanes nor its large products."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near, batched, compiled, eagerly, with_no_runtime

MESSAGE = 'a "negative" {} of 100% */'


def checked(x):
    aj.debug.check(x >= 0, MESSAGE)
    return x


def root(x):
    return aj.sqrt(checked(x))


def with_jvp(value, slope):
    f = aj.custom_jvp(value)
    f.defjvp(lambda primals, tangents: (aj.sqrt(primals[0]), tangents[0] * slope(primals[0])))
    return f


def with_vjp(forward, backward):
    f = aj.custom_vjp(aj.sqrt)
    f.defvjp(lambda x: (forward(x), x), lambda x, g: (g * 0.5 / backward(x),))
    return f


def unused(x):
    aj.vmap(root)(aj.stack([x] * 20))
    return aj.sqrt(x)


def in_a_loop(f):
    return lambda x: aj.fori_loop(0, 9, lambda i, s: aj.where(i == 8, f(x), s), x)


VALUES = {
    "plain": root,
    "unused": unused,
    "function": aj.function(root),
    "checkpoint": aj.checkpoint(root),
    "loop": in_a_loop(aj.checkpoint(root)),
    "custom": with_jvp(root, lambda x: 0.5 / root(x)),
}
RULES = {
    "jvp": with_jvp(aj.sqrt, lambda x: 0.5 / root(x)),
    "forward": with_vjp(root, aj.sqrt),
    "backward": with_vjp(aj.sqrt, root),
    "jvp_in_loop": in_a_loop(with_jvp(aj.sqrt, lambda x: 0.5 / root(x))),
    "forward_in_loop": in_a_loop(with_vjp(root, aj.sqrt)),
    "backward_in_loop": in_a_loop(with_vjp(aj.sqrt, root)),
    "custom_in_loop": in_a_loop(VALUES["custom"]),
    "in_function": aj.function(in_a_loop(with_vjp(root, root))),
}
each_way = pytest.mark.parametrize("way", [eagerly, compiled, batched, with_no_runtime])


def expect(way, f, at_four):
    assert_near(way(f, np.float64(4)), at_four)
    with pytest.raises(aj.ValueError) as caught:
        way(f, np.float64(-4))
    place = f"test_checks.py:{checked.__code__.co_firstlineno + 1}"
    text = MESSAGE.replace("{}", "{ }") if way is with_no_runtime else MESSAGE
    assert str(caught.value).endswith(f"{place}: {text}")


@each_way
@pytest.mark.parametrize("name", VALUES)
def test_in_a_value(way, name):
    expect(way, VALUES[name], 2)


@each_way
@pytest.mark.parametrize("name", VALUES | RULES)
@pytest.mark.parametrize("d", [aj.grad, aj.jacfwd])
def test_in_a_derivative(way, name, d):
    expect(way, d((VALUES | RULES)[name]), 0.25)


@pytest.mark.parametrize("name", VALUES | RULES)
def test_in_a_second_derivative(name):
    expect(compiled, aj.grad(aj.grad((VALUES | RULES)[name])), -1 / 32)


@pytest.mark.parametrize("name", VALUES)
@pytest.mark.parametrize("bad", [0, 70_001, 100_002])
def test_one_instance_of_a_batch_in_lanes_and_threads(name, bad):
    f = aj.jit(aj.vmap(VALUES[name]), threads=2)
    x = np.full(100_003, 4.0)
    plan = f.optimised_ir(x)
    assert "lanes=" in plan
    assert "threaded" in plan
    assert_near(f(x), x / 2)
    x[bad] = -1
    with pytest.raises(aj.ValueError, match="negative"):
        f(x)


def test_a_side_that_is_not_taken_does_not_fail():
    x = sample(1001)
    f = aj.vmap(lambda v: aj.cond(v >= 0, root, aj.negative, v))
    assert_near(compiled(f, x), np.where(x >= 0, np.sqrt(abs(x)), -x))


def test_a_batch_keeps_its_large_product():
    def layer(w, x):
        return aj.vmap(lambda v: root(aj.square(w @ checked(v))))(x)

    w, x = np.float32(sample(512, 512)), np.float32(abs(sample(300, 512)))
    assert "\n  dot_into" in aj.jit(layer).optimised_ir(w, x)
    assert_near(compiled(layer, w, x), abs(x @ w.T), 1e-5)
    with pytest.raises(aj.ValueError, match="negative"):
        compiled(layer, w, -x)


def test_it_keeps_its_place_among_prints():
    seen = []

    def f(x):
        aj.io_callback(lambda v: seen.append(float(v)), None, x)
        return root(x)

    with pytest.raises(aj.ValueError, match="negative"):
        compiled(aj.vmap(f), np.array([1.0, 2, -3, 4]))
    assert seen == [1, 2, -3]
