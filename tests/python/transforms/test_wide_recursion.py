"""The reverse of a recursion with millions of calls, whose log is bounded."""

import pytest

import adjoin as aj
from support.ways import assert_near

WIDTH, DEPTH = 10, 7


@aj.function(result_like=0.0)
def tree(x, depth):
    def children():
        return aj.sin(x * aj.mean(aj.tabulate(WIDTH, lambda k: tree(x + 0.0 * k, depth - 1))))

    return aj.cond(depth == 0, lambda: x, children)


def one_path(x):
    value = x
    for _ in range(DEPTH):
        value = aj.sin(x * value)
    return value


@pytest.fixture
def little_memory():
    aj.configure(max_memory_bytes=100 << 20)
    yield
    aj.configure(max_memory_bytes=0)


@pytest.mark.usefixtures("little_memory")
def test_the_gradient_takes_less_memory_than_a_log_of_every_call():
    assert_near(aj.jit(aj.grad(tree))(1.1, DEPTH), aj.grad(one_path)(1.1), 1e-9)


@pytest.mark.parametrize("outer", [aj.grad, aj.jacfwd])
def test_second_derivatives(outer):
    assert_near(aj.jit(outer(aj.grad(tree)))(1.1, DEPTH), outer(aj.grad(one_path))(1.1), 1e-9)
