import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, fails, source


def test_cond_and_switch(run):
    def f(x, which):
        side = aj.cond(x > 0, lambda p: {"y": p[0] * p[1]}, lambda p: {"y": -p[0]}, (x, 3))
        return side["y"] + aj.switch(which, [aj.sin, aj.square, aj.negative], x)

    assert_close([run(aj.grad(f), *args) for args in [(2.0, 1), (-2.0, 9)]], [7, -2])
    assert run(lambda n: aj.cond(n, lambda: 1.0, lambda: 2.0), 0) == 2
    assert aj.cond(True, aj.negative, aj.square, operand=3) == -3


@pytest.mark.parametrize("checkpoint", [False, True])
def test_loops_are_differentiated_in_reverse(run, checkpoint):
    def until(x):
        return aj.while_loop(lambda r: r < 100, lambda r: r * x, 1, checkpoint=checkpoint)

    def counted(x, n):
        return aj.fori_loop(1, n, lambda i, r: r + x**i, 0, checkpoint=checkpoint)

    assert_close(run(aj.value_and_grad(until), 3.0), (243, 405))
    assert_close(run(aj.value_and_grad(counted), 2.0, 4), (14, 17))


def test_scan(run):
    def step(total, x):
        return total + x["a"], (total, None)

    xs = {"a": np.array([1.0, 2.0, 3.0])}
    assert_close(run(lambda xs: aj.scan(step, 0, xs), xs), (6, ([0, 1, 3], None)))
    assert_close(run(lambda xs: aj.scan(step, 0, xs, reverse=True), xs), (6, ([5, 3, 0], None)))
    assert_close(run(lambda x: aj.scan(lambda c, _: (2 * c, c), x, length=3), 1.0), (8, [1, 2, 4]))


def test_tabulate(run):
    grid = run(lambda x: aj.tabulate((2, 3), lambda i, j: (x * i + j, i)), 10.0)
    assert_close(grid, ([[0, 1, 2], [10, 11, 12]], [[0, 0, 0], [1, 1, 1]]))
    assert_close(run(lambda n: aj.tabulate(n, lambda i: i * i), 4), [0, 1, 4, 9])


def test_bad_control_flow_is_an_error_at_the_users_line():
    with fails(aj.TypeError, r"branches of cond differ in structure, \{'a': \*\} and \{'b': \*\}"):
        aj.cond(True, lambda: {"a": 1}, lambda: {"b": 1})
    with fails(aj.TypeError, r"states of while_loop differ in structure, \(\*,\) and \[\*\]"):
        aj.while_loop(lambda s: s[0] < 1, lambda s: [s[0]], (0,))
    with fails(aj.ShapeError, "state of fori_loop changes type"):
        aj.fori_loop(0, 2, lambda i, x: aj.ones(2), 0.0)
    with fails(aj.TypeError, "must return a pair"):
        aj.scan(lambda c, x: c, 0.0, np.ones(2))
    with fails(aj.TypeError, "expected an integer, not float"):
        aj.fori_loop(0, 2.5, lambda i, x: x, 0.0)
    with fails(aj.ValueError, "switch has no branches"):
        aj.switch(0, [])


def test_callbacks_happen_in_order_with_trees(run):
    seen = []

    def note(values, *, index):
        seen.append((index.item(), values["x"].tolist()))
        return np.flip(values["x"]), None

    def f(x):
        like = (aj.ShapeDtypeStruct((2,), np.float64), None)
        return aj.fori_loop(
            0, 2, lambda i, x: aj.io_callback(note, like, {"x": x}, index=i)[0] + 1, x
        )

    assert_close(run(f, np.array([1.0, 5.0])), [3, 7])
    assert seen == [(0, [1, 5]), (1, [6, 2])]


def test_a_callback_without_a_result_is_kept_under_vmap(run):
    seen = []
    run(aj.vmap(lambda x: aj.io_callback(lambda v: seen.append(int(v)), None, x)), np.arange(20))
    assert seen == list(range(20))


def test_a_callback_may_use_adjoin(run):
    assert run(lambda x: aj.io_callback(aj.jit(aj.grad(aj.square)), x, x), 3.0) == 6


def test_a_callbacks_exception_reaches_the_caller(run):
    class Refusal(Exception):
        pass

    def refuse(x):
        raise Refusal(x.item())

    with pytest.raises(Refusal, match="2") as caught:
        run(lambda x: aj.fori_loop(0, 3, lambda i, x: aj.io_callback(refuse, x, x), x), 2.0)
    assert caught.traceback[-1].name == "refuse"
    assert run(lambda x: x + source(4)(), 1.0) == 5


def test_a_callbacks_result_is_checked(run):
    with pytest.raises(aj.ShapeError, match=r"returned f64\[3\]"):
        run(lambda x: aj.io_callback(lambda: np.ones(3), x), np.ones(2))
    with pytest.raises(aj.TypeError, match="differ in structure"):
        run(lambda x: aj.io_callback(lambda: None, x), np.ones(2))


def test_an_exception_while_tracing_passes_through(run):
    with pytest.raises(ZeroDivisionError):
        run(aj.grad(lambda x: aj.scan(lambda c, _: (c, 1 // 0), x, length=2)[0]), 1.0)
    assert run(aj.grad(aj.square), 3.0) == 6
