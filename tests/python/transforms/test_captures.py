"""No function runs with stale captures, and no result shares memory with a caller's array."""

import contextlib
import dataclasses
import inspect
import re
import subprocess
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import adjoin as aj
from support.checks import Counted, assert_close, fails

both_modes = pytest.mark.parametrize("run", [lambda f: f, aj.jit], ids=["eager", "jit"])


def recursive(f):
    @aj.function(result_like=0.0)
    def descend(x, n):
        return aj.cond(n == 0, lambda: f(x), lambda: descend(x, n - 1))

    return lambda x: descend(x, 2)


def nested(f):
    return aj.function(aj.checkpoint(aj.function(aj.function(f))))


def with_jvp(f):
    custom = aj.custom_jvp(f)
    custom.defjvp(lambda x, dx: (custom(*x), f(*dx)))
    return custom


def with_vjp(f):
    custom = aj.custom_vjp(f)
    custom.defvjp(lambda x: (custom(x), None), lambda _, g: (f(g),))
    return custom


WRAPPERS = [aj.function, aj.checkpoint, recursive, nested]


def functions_in(f, *args):
    return len(re.findall(r"^(?:\w+ )*func", aj.jit(f).ir(*args), re.MULTILINE))


@both_modes
@pytest.mark.parametrize("wrap", WRAPPERS)
def test_a_rebound_traced_capture(run, wrap):
    def product(ws):
        x = 1.0
        scale = wrap(lambda x: x * w)
        for w in ws:  # noqa: B007
            x = scale(x)
        return x

    ws = np.array([2.0, 3.0])
    assert_close(run(aj.value_and_grad(product))(ws), (6, [3, 2]))
    assert_close(run(aj.jacfwd(product))(ws), [3, 2])
    assert_close(run(aj.vmap(aj.grad(product)))(np.stack([ws, 2 * ws])), [[3, 2], [6, 4]])


@both_modes
@pytest.mark.parametrize("wrap", [*WRAPPERS, with_jvp, with_vjp])
@pytest.mark.parametrize("kind", ["number", "array", "in place", "view", "branch"])
def test_a_changed_constant(run, wrap, kind):
    box, memory = SimpleNamespace(), np.zeros(2)
    view = aj.view(memory)
    factor = {
        "number": lambda: box.c,
        "array": lambda: aj.sum(box.array),
        "in place": lambda: aj.sum(memory),
        "view": view.sum,
        "branch": lambda: 2.0 if box.c < 3 else 3.0,
    }[kind]
    scale = wrap(lambda x: x * factor())

    def product(x):
        for box.c in (2.0, 3.0, 2.0):
            box.array, memory[0] = aj.asarray([0, box.c]), box.c
            x = scale(x)
        return x

    assert_close(run(aj.value_and_grad(product))(1.0), (12, 12))
    assert_close(run(aj.vmap(aj.jacfwd(product)))(np.ones(2)), [12, 12])


def test_a_change_to_one_element_of_a_large_capture():
    table = np.zeros(10**5)
    add = aj.function(lambda x: x + aj.sum(table) + 10 * aj.sum(table[:100]))

    def program(x):
        for table[-7] in (1, 1, 2, 1, 4):
            x = add(x)
        return x

    assert aj.jit(program)(0.0) == 9


def test_each_call_has_its_own_callback():
    seen = []
    note = aj.function(lambda x: (aj.io_callback(lambda k=k: seen.append(k), None), x)[1])

    def program(x):
        nonlocal k
        for k in range(3):  # noqa: B007
            x = note(x)
        return x

    k = None
    aj.jit(program)(1.0)
    assert seen == [0, 1, 2]


def test_calls_share_one_function_whatever_they_capture():
    generator, table = aj.random.Generator(0), np.arange(100.0)

    def program(ws, calls):
        @aj.function
        def layer(x):
            aj.debug.check(x == x, "a NaN")
            slope = aj.grad(aj.checkpoint(lambda y: aj.sin(y * w)))(x)
            return slope + aj.sum(table * x) + generator.uniform(())

        x = ws[0]
        for w in ws[:calls]:  # noqa: B007
            x = layer(x)
        return x

    counts = [functions_in(lambda ws, n=n: program(ws, n), np.ones(20)) for n in (1, 20)]
    assert counts[0] == counts[1] > 1


def test_many_calls_are_no_unrolled_loop():
    step = aj.function(lambda x: sum(aj.sin(x) for _ in range(10)))

    def chain(x):
        for _ in range(600):
            x = step(x)
        return x

    with warnings.catch_warnings(action="error"):
        assert functions_in(chain, 1.0) == 2


def doubling(f, levels):
    """`f`, applied 2**levels times."""
    for _ in range(levels):
        f = aj.function(lambda x, inner=f: inner(inner(x)))
    return f


def test_nested_calls_are_not_traced_exponentially_often():
    leaf = Counted(aj.sin)
    assert functions_in(doubling(aj.function(leaf), 30), 1.0) == 32
    assert leaf.calls < 5000


@pytest.mark.parametrize("depth", range(4))
def test_a_change_is_seen_through_many_nested_calls(depth):
    box = SimpleNamespace()
    add_many = doubling(aj.function(lambda x: x + box.c), 8)

    def add_each(x):
        for value in box.values:
            box.c = value
            x = add_many(x)
        return x

    for _ in range(depth):
        add_each = aj.function(add_each)

    def program(x):
        for box.values in [(1.0, 2.0), (3.0, 4.0), (1.0, 2.0)]:
            x = add_each(x)
        return x

    assert aj.jit(program)(0.0) == 13 * 256


def test_functions_that_all_call_each_other_stay_few():
    def member(k):
        def body(n):
            others = [lambda j=j: k + members[j](n - 1) for j in range(6)]
            return aj.cond(n == 0, lambda: 0.0, lambda: aj.switch(n, others))

        return aj.function(body, result_like=0.0)

    members = [member(k) for k in range(6)]
    assert functions_in(members[0], 4) == 7
    assert aj.jit(members[0])(4) == 0 + 4 + 3 + 2


@both_modes
def test_a_capture_may_change_between_calls_within_a_recursion(run):
    def program(a):
        box = SimpleNamespace()
        scaled = aj.function(lambda n: box.w * total(n))
        lower = aj.function(lambda n: scaled(n - 1))

        def both(n):
            return sum(lower(n) for box.w in (a, 3.0))

        total = aj.function(lambda n: aj.cond(n == 0, lambda _: 1.0, both, n), result_like=0.0)
        return total(2)

    assert_close(run(aj.value_and_grad(program))(2.0), (25, 10))


@pytest.mark.parametrize("is_restored", [False, True])
def test_a_recursion_that_changes_its_captures_is_refused(is_restored):
    box = SimpleNamespace(scale=1.0)

    @aj.function(result_like=0.0)
    def total(n):
        own, box.scale = box.scale, 2 * box.scale
        rest = aj.cond(n == 0, lambda: 0.0, lambda: total(n - 1))
        box.scale = own if is_restored else box.scale
        return own + rest

    with fails(aj.TraceError, "'total' changes what it captures.*as an argument"):
        total(2)


STEPS = {
    "transform": lambda x, go: go(aj.grad(aj.checkpoint(aj.sin))(x)),
    "checkpoint": lambda x, go: aj.checkpoint(lambda y, z=2 * x: go(y) * z)(x),
    "function": lambda x, go: sum(map(aj.function(lambda y: go(y) * x), (x, 2 * x))),
    "loop": lambda x, go: aj.fori_loop(0, 2, lambda _, y: go(y * x), 1.0, checkpoint=True),
    "weak state": lambda x, go: aj.fori_loop(0, 2, lambda i, y: y + go(x), 0),
    "copied": lambda x, go: aj.jit(lambda y: aj.checkpoint(lambda z, v=2 * y: go(z) * v)(y))(x),
    "vmap": lambda x, go: aj.vmap(go)(x * np.array([1.0, 2.0])).sum(),
    "solver": lambda x, go: go(aj.fixed_point(lambda y: x + aj.sin(y) / 3, x)),
    "lapack": lambda x, go: go(aj.linalg.det(aj.eye(12) + x)),
    "callback": lambda x, go: go(x + aj.io_callback(lambda: 1.0, 0.0)),
    "jit": lambda x, go: aj.jit(go)(x) + aj.jit(aj.cos)(x),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_recursion_that_changes_nothing_is_accepted(step):
    def program(x, w):
        @aj.function(result_like=0.0)
        def descend(x, n):
            return aj.cond(n == 0, lambda: x * w, lambda: step(x, lambda y: descend(y, n - 1)))

        return descend(x, 2) + descend(2 * x, 1)

    def unrolled(x, w):
        return step(x, lambda y: step(y, lambda z: z * w)) + step(2 * x, lambda y: y * w)

    assert_close(aj.value_and_grad(program, 1)(0.3, 0.5), aj.value_and_grad(unrolled, 1)(0.3, 0.5))


def test_a_recursion_may_capture_a_size():
    def program(n):
        @aj.function(result_like=0.0)
        def total(k):
            return aj.ones(n).sum() + aj.cond(k == 0, lambda: 0.0, lambda: total(k - 1))

        return total(2)

    assert aj.jit(program)(5) == 15


def under_transforms(f, x):
    """`f(x)` by other ways than a call."""
    return (
        aj.vjp(f, x)[0],
        aj.jvp(f, (x,), (x,))[0],
        aj.vmap(f)(np.stack([x, x]))[1],
        aj.jit(lambda y: f(y) + 0)(x),
        aj.cond(True, f, f, x),
        aj.function(f)(x),
    )


@pytest.mark.parametrize(
    "x, options",
    [
        (1.0, {}),
        (np.ones(3), {}),
        (np.ones(3), {"dynamic_axes": {0: 0}}),
        (np.asfortranarray(np.arange(6.0).reshape(2, 3)), {}),
    ],
)
@pytest.mark.parametrize("later", [2.0, np.float64(2), None])
def test_a_compiled_function_is_the_same_under_a_transform(x, options, later):
    f = aj.jit(lambda x: aj.sin(x) if c is None else aj.checkpoint(aj.multiply)(x, c), **options)
    c = 3.0
    first = f(x)
    c = later
    for value in (f(x), f(np.array(x, order="C")), *under_transforms(f, x)):
        assert_close(value, np.asarray(first))
    assert_close(aj.grad(lambda x: f(x).sum())(x), np.full(np.shape(x), 3))
    assert "sin" not in f.ir(x)


@pytest.mark.parametrize("wrap", [lambda f: f, aj.function, aj.checkpoint, nested])
def test_a_first_use_under_a_transform_fixes_the_captures(wrap):
    def f(x):
        scale = aj.jit(wrap(lambda x: x * w))
        for w in (2.0, 3.0):  # noqa: B007
            x = scale(x)
        return x

    x = np.ones(2)
    for value in (f(x), aj.jit(f, dynamic_axes={0: 0})(x), *under_transforms(f, x)):
        assert_close(value, [4, 4])
    assert_close(aj.value_and_grad(f)(1.0), (4, 4))


def test_a_first_use_fixes_the_captures_for_every_dynamic_size():
    def f(x):
        total = aj.jit(lambda x: aj.sum(x) * w, dynamic_axes={0: 0})
        totals = []
        for w in (2, 3):
            totals.append(total(x[:w]))
        return aj.stack(totals)

    x = np.ones(3)
    for value in (f(x), *under_transforms(f, x)):
        assert_close(value, [4, 6])
    c = 2.0
    g = aj.jit(lambda x: aj.sum(x) * c, dynamic_axes={0: 0})
    assert_close(aj.grad(g)(x), [2, 2, 2])
    c = 3.0
    assert g(np.ones(5)) == 10


def test_captures_that_a_transform_fixed_outlive_it():
    c = np.array([2.0, 3.0])
    f = aj.jit(aj.function(lambda x: aj.sum(x * c)))
    assert aj.grad(f)(1.0) == 5
    c[:] = 0
    assert f(1.0) == aj.grad(f)(1.0) == 5


def test_a_traced_capture_fixes_nothing():
    box = SimpleNamespace()
    f = aj.jit(lambda x: x * box.w)
    assert_close(aj.grad(lambda ws: sum(f(5.0) for box.w in ws))(np.ones(2)), [5, 5])
    box.w = 3.0
    assert f(5.0) == 15


def test_a_compiled_function_keeps_its_effects_under_a_transform():
    seen = []
    f = aj.jit(lambda x: (aj.io_callback(lambda k=k: seen.append(k), None), x * k)[1])
    k = 1
    f(1.0)
    k = 2
    assert_close(aj.value_and_grad(f)(1.0), (1, 1))
    assert seen == [1, 1]


def test_a_weak_argument_does_not_decide_the_type_of_another():
    f = aj.jit(lambda x: x * np.float32(0.1))
    assert f(1.0).dtype == aj.float32
    assert aj.vmap(f)(np.ones(2)).dtype == f(np.float64(1)).dtype == aj.float64


def test_derivatives_reach_what_a_compiled_function_captures():
    box = SimpleNamespace(w=1.0)
    f = aj.jit(lambda x: x * box.w)
    f(5.0)

    def loss(w):
        box.w = w
        return f(5.0)

    assert_close(aj.value_and_grad(loss)(2.0), (10, 5))


@dataclasses.dataclass
class Tagged:
    x: object
    tags: object = dataclasses.field(metadata={"static": True})


def test_calls_do_not_share_a_static_field_that_can_change():
    make = aj.jit(lambda x: Tagged(x, {"names": ["a"], "inner": Tagged(0, [1]), "f": len}))
    for _ in range(3):
        tags = make(1.0).tags
        assert tags == {"names": ["a"], "inner": Tagged(0, [1]), "f": len}
        tags["names"].append("b")
        tags["inner"].tags.clear()
    same, given = aj.jit(lambda tree: tree), Tagged(1.0, ["a"])
    same(given)
    given.tags.append("b")
    assert same(Tagged(1.0, ["a"])).tags == ["a"]


def calls_that_may_change_nothing(a):
    """Each public function, with arguments that might leave `a` as it is."""
    others = [(), [()], [0], [1], [None], [a.shape], [a.dtype], [(0, 1)], [0, 0], [(), ()], [a]]
    # These lend memory on purpose, or are no array functions.
    left_out = {"view", "from_dlpack", "partial", "configure", "save", "load", "window"}
    for module in (aj, aj.linalg, aj.nn, aj.distributed, aj.optim):
        for name in sorted(set(module.__all__) - left_out):
            if inspect.isroutine(function := getattr(module, name)):
                yield from ((function, (first, *rest)) for first in (a, [a]) for rest in others)
    for wrap in (aj.jit, aj.function, aj.vmap):
        yield wrap(lambda x: x), (a,)
    yield from [
        (aj.float64, (a,)),
        (aj.optim.sgd(0.1).update, (a, a, aj.optim.sgd(0.1).init(a))),
        (lambda x: next(iter(aj.data.Loader(aj.data.from_arrays(x)))), (a,)),
        (aj.einsum, ("ij->ij", a)),
        (aj.cond, (True, lambda x: x, lambda x: x, a)),
        (aj.fori_loop, (0, 0, lambda _, x: x, a)),
        (aj.while_loop, (lambda _: False, lambda x: x, a)),
        (aj.scan, (lambda c, x: (c, x), a, a)),
        (aj.tabulate, (1, lambda _: a)),
        (aj.fixed_point, (lambda x: x, a)),
        (aj.custom_root, (lambda x: x - a, a, lambda _, x: x)),
        (aj.io_callback, (lambda: a, a)),
        (aj.jvp, (lambda x: x, (a,), (a,))),
        (aj.vjp(lambda x: x, a)[1], (a,)),
        (aj.linearize(lambda x: x, a)[1], (a,)),
        (aj.grad(lambda x: (x, a), has_aux=True), (1.0,)),
        (aj.zeros(a.shape).at[...].set, (a,)),
    ]


@pytest.mark.parametrize("mode", [contextlib.nullcontext, aj.debug.disable_jit])
def test_no_result_is_a_view_of_an_argument(mode):
    a = np.array([[2.0, 1.0], [1.0, 2.0]])
    aliased, succeeded = set(), 0
    for function, args in calls_that_may_change_nothing(a):
        try:
            with mode():
                leaves = aj.tree.leaves(function(*args))
        except (aj.Error, TypeError, ValueError, AttributeError):
            continue
        succeeded += 1
        if any(isinstance(x, aj.Array) and np.shares_memory(x, a) for x in leaves):
            aliased.add(function)
    assert succeeded > 500
    assert not aliased


@pytest.mark.parametrize("transform", [aj.grad, aj.jit, aj.vmap])
def test_saving_under_a_transform_is_refused(transform, tmp_path):
    def f(x):
        aj.save(tmp_path / "x.npy", np.ones(2))
        return x.sum()

    with pytest.raises(aj.TraceError, match="call it outside"):
        transform(f)(np.ones(2))
    assert not list(tmp_path.iterdir())


def test_a_cycle_is_an_error_on_a_small_stack():
    code = """if True:
        import threading, pytest, adjoin as aj
        cycle, mixed = [], [aj.ones(1)]
        cycle.append(cycle), mixed.append(mixed)
        def convert():
            for f in (aj.asarray, aj.sin, aj.jit(len, static_argnums=0), aj.ones(2).__getitem__):
                for items in (cycle, mixed):
                    with pytest.raises((RecursionError, aj.Error)):
                        f(items)
            print("refused")
        threading.stack_size(128 << 10)
        threading.Thread(target=convert).start()
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "refused\n"
