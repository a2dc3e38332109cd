"""The paths that large programs take, at sizes that a simulator can run, against the CPU."""

import numpy as np
import pytest

import adjoin as aj
from adjoin import nn
from support.checks import assert_close, sample
from support.gpu import check
from support.gpu_programs import (
    attention_gradient,
    kalman_gradient,
    transformer_gradient,
    with_gradient,
)


def on_gpu(f, *args):
    return aj.tree.map(np.asarray, aj.jit(f, device="cuda")(*args))


@pytest.mark.parametrize("causal", [False, True])
def test_attention_takes_a_call_for_each_product(causal):
    inputs = (sample(5, 40, 64, seed=k) for k in range(3))
    check(attention_gradient(heads=2, causal=causal), *inputs, products=6)


def test_a_transformer_block():
    f, parameters = transformer_gradient(width=64, heads=2)
    check(f, aj.tree.map(np.float64, parameters), sample(2, 32, 64))


def test_a_batch_keeps_its_scalars_and_totals_across_products():
    def instance(shared, a, pick):
        size = aj.sum(aj.abs(a))
        b = aj.tanh(a @ a.T / size)
        return aj.sum((b @ a) * shared[pick]) * aj.max(b) + size

    def total(shared, batch, picks):
        return aj.sum(aj.vmap(aj.vmap(instance, (None, 0, 0)), (None, 0, 0))(shared, batch, picks))

    picks = np.array([[0, 2, 1], [2, 2, 0]])
    check(aj.value_and_grad(total, (0, 1)), sample(3, 32, 36), sample(2, 3, 32, 36), picks)


def test_a_batch_of_any_length_is_split():
    attend = aj.jit(lambda x: nn.attention(x, x, x), dynamic_axes={0: 0})
    for batch in (0, 1, 5):
        x = sample(batch, 40, 32)
        assert_close(attend(aj.asarray(x, device="cuda")), attend(x))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("length", [64, 130, 384, 1000, 3072])
def test_rows_in_registers(dtype, length):
    tolerance = {np.float16: 3e-2, np.float32: 1e-3, np.float64: 1e-10}[dtype]
    x, scale = sample(7, length).astype(dtype), sample(length, seed=1).astype(dtype)
    f = with_gradient(lambda x, scale: nn.softmax(nn.layer_norm(x, scale, scale)) * x)
    check(f, x, scale, tolerance=tolerance)


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.float32, np.int64])
def test_wide_accesses_of_each_width(dtype):
    def f(x):
        return aj.maximum(x[:, 4:], x[:, :-4]), aj.minimum(x[:, 1:-3], x[0, 4:]), x[:, 4:].T

    check(f, (sample(512, 260) * 9).round().astype(dtype), tolerance=0)


def test_columns_are_reduced_by_blocks():
    check(lambda v, a: (aj.tanh(v @ a), aj.max(a, axis=0)), sample(700), sample(700, 45))
    check(with_gradient(aj.add), sample(3, 500, 20), sample(20))


@pytest.mark.parametrize("length", [512, 2049, 40_000])
def test_running_sums(length):
    check(with_gradient(aj.cumsum), sample(length))
    check(aj.cumsum, np.int32(sample(length) * 2**28), tolerance=0)
    check(lambda x: aj.cumsum(x, 1), np.float32(sample(2, length)), tolerance=1e-6)


def test_running_sums_of_any_length():
    sums = aj.jit(aj.cumsum, dynamic_axes={0: 0}, device="cuda")
    for length in (0, 1, 1000):
        assert_close(sums(sample(length)), np.cumsum(sample(length)))


def test_running_sums_of_positive_terms_never_go_down():
    terms = 10.0 ** (40 * sample(5000))
    assert np.all(np.diff(on_gpu(aj.cumsum, terms)) >= 0)


def test_running_sums_overflow_only_where_they_do_in_order():
    terms = np.zeros(600)
    terms[[7, 8, 9]] = -1.5e308, 1.5e308, 1.5e308
    np.testing.assert_array_equal(on_gpu(aj.cumsum, terms), np.cumsum(terms))


@pytest.mark.parametrize("length", [65, 256, 1000])
def test_a_sort_is_stable(length):
    x = (sample(length) * 20).round()
    x[[3, 9, 11]] = np.nan, -np.inf, -0.0
    np.testing.assert_array_equal(on_gpu(aj.argsort, x), np.argsort(x, kind="stable"))
    check(lambda x: (aj.sort(x), aj.top_k(x, 5)), sample(3, length), tolerance=0)


def test_a_sort_of_any_length():
    order = aj.jit(aj.argsort, dynamic_axes={0: 0}, device="cuda")
    for length in (0, 1, 2, 77):
        np.testing.assert_array_equal(order(sample(length)), np.argsort(sample(length)))


SIDE = 97


def positive_definite():
    return sample(SIDE, SIDE) @ sample(SIDE, SIDE).T + SIDE * np.eye(SIDE)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-10)])
def test_cusolver_takes_large_factorisations(dtype, tolerance):
    a, b = positive_definite().astype(dtype), sample(SIDE, 3).astype(dtype)
    check(with_gradient(aj.linalg.cholesky), a, tolerance=tolerance, factorisations=1)
    check(
        with_gradient(aj.linalg.solve), a[::-1], b, tolerance=tolerance, factorisations=1, solves=2
    )
    check(lambda a: tuple(aj.linalg.slogdet(a)), a[::-1], tolerance=tolerance, factorisations=1)


def test_large_factorisations_fail_as_the_cpus_do():
    for bad in (-1.0, np.nan):
        a = positive_definite()
        a[50, 50] = bad
        check(aj.linalg.cholesky, a)
    a = positive_definite()
    a[:, 40] = 0
    assert on_gpu(aj.linalg.det, a) == 0


def test_a_large_solve_keeps_an_unread_result_out_of_the_gradient():
    a = np.tril(positive_definite())
    a[-1, -1] = 0
    gradient = aj.grad(lambda b: aj.linalg.solve_triangular(a, b, lower=True)[0])
    assert_close(on_gpu(gradient, sample(SIDE)), np.eye(SIDE)[0] / a[0, 0])


def test_an_embeddings_gradient_adds_up_repeated_rows():
    ids = np.random.default_rng(0).integers(0, 50, (4, 100)) * 79

    def loss(table, ids):
        return aj.sum(aj.tanh(table[ids]) * table[ids[::-1] + 1])

    plan = aj.jit(aj.grad(loss), device="cuda").optimised_ir(sample(4000, 64), ids)
    assert "atomic" in plan and "i64[4000, 64]" not in plan
    check(aj.grad(loss), sample(4000, 64), ids, tolerance=1e-13)


def test_filters_that_outgrow_the_registers():
    f, model = kalman_gradient()
    check(aj.vmap(f, (None, 0)), model, sample(70, 6, 2))


@pytest.mark.parametrize("method", ["Tsit5", "Rodas5P"])
def test_an_ensemble_of_adaptive_solves_and_its_gradient_are_one_kernel(method):
    def last_prey(rates):
        def predation(_, y):
            return [y[0] * (rates[0] - y[1]), y[1] * (y[0] - rates[1])]

        return aj.integrate.solve_ivp(predation, (0, 3), [1.0, 1.0], method, rtol=1e-5).y[0, -1]

    check(aj.vmap(aj.value_and_grad(last_prey)), 2 + sample(70, 2) / 4, tolerance=1e-7, launches=1)


def test_a_solve_that_fails_in_a_kernel_says_when():
    def last(start):
        return aj.integrate.solve_ivp(lambda _, y: y * y, (0, 1), start).y[-1]

    with pytest.raises(aj.ValueError, match=r"t = 0\.(5|49)"):
        on_gpu(aj.vmap(last), np.array([0.5] * 69 + [2.0]))


def test_an_iterative_solve_and_its_gradient():
    check(
        with_gradient(lambda a, b: aj.linalg.cg(a, b, rtol=1e-12)[0]),
        positive_definite(),
        sample(SIDE),
    )
