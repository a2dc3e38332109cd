import dataclasses
import gc
import inspect
import multiprocessing
import pickle
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

import adjoin as aj
from support.checks import Counted, assert_close, fails, sample, starts_threads_after_fork


def test_compiles_once_for_each_signature():
    body = Counted(lambda x: aj.tree.map(lambda leaf: leaf * 2, x))
    f = aj.jit(body)
    signatures = [1.0, 1, np.float64(1), np.ones(2), np.ones(3), np.ones(3, "f4"), (1.0,), [1.0]]
    signatures += [{"a": 1.0}, {"b": 1.0}, {1: 1.0}, {1.0: 1.0}, (1.0, None), (None, 1.0)]
    for _ in range(2):
        for x in signatures:
            assert aj.tree.structure(f(x)) == aj.tree.structure(x)
    assert body.calls == len(signatures)


def test_is_a_decorator_with_or_without_options():
    @aj.jit
    def plain(x):
        """Doubles."""
        return 2 * x

    @aj.jit(static_argnums=1)
    def with_options(x, n):
        return x * len(range(n))

    @partial(aj.jit, static_argnames="n")
    def through_partial(x, n=2):
        return x * len(range(n))

    assert (plain.__name__, plain.__doc__) == ("plain", "Doubles.")
    assert list(inspect.signature(plain).parameters) == ["x"]
    assert plain(x=2.0) == 4
    assert with_options(2.0, 3) == with_options(2.0, n=3) == 6
    assert through_partial(2.0, 3) == through_partial(n=3, x=2.0) == 6
    assert through_partial(2.0) == 4


def test_compiles_methods():
    @dataclasses.dataclass
    class Line:
        slope: float

        @aj.jit
        def at(self, x):
            return self.slope * x

    assert (Line(2.0).at(3.0), Line(4.0).at(3.0)) == (6, 12)


@dataclasses.dataclass(frozen=True)
class Settings:
    value: object


@pytest.mark.parametrize(
    "wrap, unwrap",
    [
        (lambda c: c, lambda c: c),
        (lambda c: ((c,),), lambda t: t[0][0]),
        (lambda c: [c], lambda t: t[0]),
        (lambda c: frozenset([c]), lambda s: next(iter(s))),
        (lambda c: {"c": c}, lambda d: d["c"]),
        (Settings, lambda s: s.value),
        (lambda c: np.array(c)[()], lambda c: c.item()),
    ],
)
def test_static_values_that_python_calls_equal_are_told_apart(wrap, unwrap):
    divide = aj.jit(lambda x, c: x / unwrap(c), static_argnums=1)
    assert [divide(1.0, wrap(c)).item() for c in (0.0, -0.0)] == [np.inf, -np.inf]
    scale = aj.jit(lambda x, c: x * unwrap(c), static_argnums=1)
    assert [scale(aj.int32(3), wrap(c)).dtype.kind for c in (2, 2.0)] == ["i", "f"]


def test_static_nan_hits_the_cache():
    body = Counted(lambda x, c: x + c)
    f = aj.jit(body, static_argnums=1)
    assert all(aj.isnan(f(1.0, float("nan"))) for _ in range(3))
    assert body.calls == 1


def test_a_static_function_is_not_confused_with_one_at_its_old_address():
    apply = aj.jit(lambda f, x: f(x), static_argnums=0)
    assert [apply(lambda x, k=k: x * k, 1.0).item() for k in range(5)] == [0, 1, 2, 3, 4]


def test_captures_are_snapshots():
    weights = np.ones(3)
    f = aj.jit(lambda x: x * weights)
    first = f(2.0)
    weights[:] = 5
    assert_close((first, f(2.0)), ([2, 2, 2], [2, 2, 2]))


def test_dynamic_axes_compile_once():
    body = Counted(lambda x, y: aj.sum(x * y) / x.shape[0] + aj.zeros(x.shape))
    f = aj.jit(body, dynamic_axes={0: {0: "n"}, 1: {0: "n"}})
    for n in (2, 5, 9):
        assert_close(f(np.ones(n), np.full(n, 3.0)), np.full(n, 3.0))
    assert body.calls == 1
    with fails(aj.ShapeError, "sizes 2 and 3"):
        f(np.ones(2), np.ones(3))
    with fails(aj.TraceError, "known only at run time"):
        aj.jit(len, dynamic_axes={0: 0})(np.ones(2))


def test_donation_invalidates_only_adjoins_arrays():
    step = aj.jit(lambda state, d: {"x": state["x"].at[0].add(d)}, donate_argnums=0)
    x = aj.asarray([1.0, 2.0])
    exported, copied, memory = np.asarray(x), x.copy(), np.array([1.0, 2.0])
    assert_close(step({"x": x}, 1.0), {"x": [2, 2]})
    with fails(aj.ValueError, "was donated"):
        x + 1
    assert repr(x) == "Array(<donated>)"
    borrowed = aj.view(memory)
    step({"x": memory}, 1.0)
    step({"x": borrowed}, 1.0)
    for kept in (exported, copied, memory, borrowed):
        assert kept.tolist() == [1, 2]


def rotate(a, b):
    return b.at[0].set(a[1]), a.at[1].add(b[0]), a


def shift(a, b):
    return aj.fori_loop(1, len(a), lambda i, x: x.at[i].set(a[i - 1] + x[i - 1]), a), b[::-1]


def swap_in_a_branch(a, b):
    return aj.cond(a[0] > 0, lambda: (b.at[2].set(1), a), lambda: (a.at[3].set(2), b))


def stencil(a, b):
    return a.at[1:].add(a[:-1]), aj.checkpoint(lambda x: x.at[0].multiply(x.sum()))(b), b.sum()


@pytest.mark.parametrize("f", [rotate, shift, swap_in_a_branch, stencil])
@pytest.mark.parametrize("donated", [0, 1, (0, 1)])
def test_donation_does_not_change_results(f, donated):
    compiled = aj.jit(f, donate_argnums=donated)
    a, b = sample(2, 50)
    for x, y in [(a, b), (-a, b), (a, a)]:
        expected = f(aj.asarray(x), aj.asarray(y))
        first = aj.asarray(x)
        assert_close(compiled(first, first if x is y else aj.asarray(y)), expected)


def test_donation_happens_even_if_the_call_fails():
    x = aj.ones(2)
    with pytest.raises(IndexError):
        aj.jit(lambda x, i: x[i], donate_argnums=0)(x, 5)
    with fails(aj.ValueError, "was donated"):
        x.sum()


def test_prints_its_ir():
    f = aj.jit(lambda x: aj.sum(aj.tanh(x)))
    assert "tanh" in f.ir(np.ones(100)) and "f64[100]" in f.ir(np.ones(100))
    assert "lanes" in f.optimised_ir(np.ones(100))
    assert "lanes" not in f.ir(np.ones(100))


def test_bad_uses_are_errors_at_the_users_line():
    with fails(aj.TypeError, "type str .* static_argnums"):
        aj.jit(lambda x: x)("text")
    with fails(aj.TypeError, "must be hashable"):
        aj.jit(lambda x: 1.0, static_argnums=0)(np.ones(2))
    with fails(aj.ValueError, "no such parameter"):
        aj.jit(lambda x: x, static_argnames="y")
    with fails(aj.ValueError, "no such parameter"):
        aj.jit(lambda x: x, static_argnums=1)
    with fails(aj.ValueError, "no device 'gpu'"):
        aj.jit(aj.sin, device="gpu")
    with fails(aj.ValueError, "-1 threads"):
        aj.jit(aj.sin, threads=-1)
    with fails(aj.TypeError, "needs a function"):
        aj.jit(3.0)
    with fails(aj.TraceError, r"aj\.cond, aj\.while_loop"):
        aj.jit(lambda x: x if x > 0 else -x)(1.0)


def test_a_failure_in_compiled_code_names_the_line_of_the_op():
    def read(x, i):
        return x[i]

    with pytest.raises(aj.IndexError) as caught:
        aj.jit(read)(np.ones(3), 3)
    assert str(caught.value).startswith(f"{__file__}:{read.__code__.co_firstlineno + 1}: ")


def test_a_leaked_tracer_is_an_error():
    leaked = []
    aj.jit(lambda x: leaked.append(x + 1))(1.0)
    assert repr(leaked[0]) == "Traced<its trace has ended>"
    with fails(aj.TraceError, "after its trace ended"):
        leaked[0] * 2


def test_a_cycle_through_a_compiled_function_is_collected():
    class Model:
        def __init__(self):
            self.apply = aj.jit(lambda model, x: x * len(vars(self)), static_argnums=0)

    model = Model()
    model.apply(model, 1.0)
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_other_threads_run_during_a_call():
    spin = aj.jit(lambda n: aj.fori_loop(0, n, lambda _, x: aj.sin(x) + 1, 0.5))
    spin(1)
    worker = threading.Thread(target=spin, args=(10_000_000,))
    worker.start()
    turns = 0
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 5


def test_threads_may_compile_and_call_back_at_once():
    @aj.jit
    def f(x):
        scaled = aj.checkpoint(lambda y: y * aj.io_callback(lambda: 3.0, 0.0))
        return aj.grad(lambda y: aj.sum(scaled(y)))(x)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: f(np.ones(1 + k % 3)).sum().item(), range(24)))
    assert results == [3, 6, 9] * 8


@aj.jit(threads=2)
def total_of_sines(n):
    return aj.sum(aj.tabulate(n, aj.sin))


@starts_threads_after_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_processes_can_call_after_threads_have_run():
    expected = total_of_sines(10**6)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(total_of_sines, (10**6,)).get(timeout=60) == expected


def test_pickles_with_its_options():
    assert pickle.loads(pickle.dumps(aj.jit(aj.sum, static_argnums=1)))(np.ones((2, 3)), 0)[0] == 2


@pytest.mark.parametrize("hold", [float, np.array, lambda x: SimpleNamespace(real=x)])
def test_a_static_dataclass_is_more_than_its_fields(hold):
    @dataclasses.dataclass
    class Grid:
        cells: int
        length: dataclasses.InitVar[float]

        def __post_init__(self, length):
            self.step = hold(length / self.cells)

    body = Counted(lambda x, grid: x * grid.step.real)
    scale = aj.jit(body, static_argnums=1)
    short = Grid(10, 1.0)
    assert_close(tuple(scale(1.0, grid) for grid in (short, Grid(10, 5.0), short)), (0.1, 0.5, 0.1))
    assert body.calls == 2


def test_a_static_dataclass_is_told_apart_by_its_own_equality_and_not_by_its_records():
    @dataclasses.dataclass(unsafe_hash=True)
    class Trainer:
        rate: int
        kind: ClassVar[str] = "plain"

    class Tuned(Trainer):
        def __hash__(self):
            return 0

        def __eq__(self, other):
            return self.gain == other.gain

    body = Counted(lambda x, trainer: x * getattr(trainer, "gain", trainer.rate))
    step, trainer = aj.jit(body, static_argnums=1), Trainer(2)
    for trainer.steps in range(3):
        assert step(1.0, trainer) == 2
    assert body.calls == 1
    for gain in (3, 4):
        tuned = Tuned(2)
        tuned.gain = gain
        assert step(1.0, tuned) == gain
