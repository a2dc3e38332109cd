"""Batches and Jacobians become large products, and no rewrite adds much to the work."""

import math
import os
import re
import subprocess

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near
from support.work import planned_work, traced_work

PROGRAM = os.environ.get("ADJOIN_PROGRAM", "adjoin")


def plan(f, *shapes, **options):
    return aj.jit(f, **options).optimised_ir(*map(aj.zeros, shapes))


def products(f, *shapes):
    """The number of loops around each large dot and routine, before kernels are generated."""
    traced = aj.jit(f).ir(
        *(aj.zeros(shape) if isinstance(shape, tuple) else shape for shape in shapes)
    )
    text = subprocess.check_output(
        [PROGRAM, "opt", "-", "--passes", "optimise,choose-dots"], input=traced, text=True
    )
    return [
        len(indent) // 2 - 1
        for indent in re.findall(r"^( +)%.* = (?:dot|routine) ", text, re.MULTILINE)
    ]


def scratch(text):
    shapes = re.findall(r"buffer \w+\[([\d, ]+)\] = alloc", text)
    return sum(math.prod(map(int, shape.split(","))) for shape in shapes)


def mlp(a, b, v):
    return aj.tanh(b @ aj.tanh(a @ v))


def batched_mlp(a, b, x):
    return aj.vmap(lambda v: mlp(a, b, v))(x)


def loss_of(f):
    return lambda *args: aj.sum(f(*args) ** 2)


def cell(w, v):
    return aj.scan(lambda h, _: (aj.tanh(w @ h), None), v, None, length=50)[0]


SHAPES = (128, 64), (64, 128), (200, 64)


def test_vmap_gives_the_products_of_a_batch_axis():
    assert products(batched_mlp, *SHAPES) == [0, 0]
    assert products(aj.grad(loss_of(batched_mlp), (0, 1, 2)), *SHAPES) == [0] * 6


def test_two_batch_axes_become_one():
    assert products(
        lambda a, b, x: aj.vmap(lambda y: batched_mlp(a, b, y))(x), *SHAPES[:2], (8, 16, 64)
    ) == [0, 0]


def test_a_batch_of_recurrences_has_one_product_for_each_step():
    assert products(lambda w, x: aj.vmap(lambda v: cell(w, v))(x), (64, 64), (32, 64)) == [1]


def test_the_gradient_of_a_recurrence_is_one_product_after_the_loop():
    assert products(aj.grad(loss_of(cell)), (64, 64), (64,)) == [0]


def test_a_loop_of_any_length_stacks_no_factors_beside_a_small_state():
    def loss(w, n):
        return aj.fori_loop(
            0, n, lambda i, s: aj.sin(s) + aj.sum(w @ aj.cos(aj.arange(64.0) * i)), 0.0
        )

    assert products(aj.grad(loss), (64, 64), 10) == []


@pytest.mark.parametrize("jacobian", [aj.jacfwd, aj.jacrev])
def test_the_columns_of_a_jacobian_go_together(jacobian):
    """The product that meets the seeds is only a gather."""
    assert products(jacobian(mlp, 2), *SHAPES[:2], (64,)) == [0]


def test_a_shared_matrix_is_factored_and_solved_once():
    text = plan(lambda a, x: aj.vmap(lambda v: aj.linalg.solve(a, v))(x), (30, 30), (100, 30))
    assert re.findall(r'^( +)routine_into.*name="(\w+)"', text, re.MULTILINE) == [
        ("  ", "lu"),
        ("    ", "lu_solve"),
    ]
    assert "lanes=" in text


def test_small_examples_keep_a_lane_each():
    text = plan(batched_mlp, (16, 8), (8, 16), (1000, 8))
    assert text.count("lanes=") == 1
    assert scratch(text) < 1000


def test_an_update_in_place_is_not_turned_into_a_copy_for_each_step():
    def example(w, history):
        return aj.fori_loop(0, 1000, lambda t, s: s.at[t + 1].set(w @ s[t]), history)

    assert products(lambda w, x: aj.vmap(lambda s: example(w, s))(x), (64, 64), (8, 1001, 64)) == []


def test_a_huge_batch_is_taken_in_strips():
    shapes = (4096, 8), (8, 4096), (1_000_000, 8)
    assert products(batched_mlp, *shapes) != []
    assert scratch(plan(batched_mlp, *shapes)) < 2**25


@pytest.mark.parametrize(
    ("count", "options"), [(4099, {}), (4200, {}), (4099, {"dynamic_axes": {2: (0,)}})]
)
def test_strips_and_their_rest_cover_the_batch(count, options):
    a, b, x = sample(2048, 8), sample(8, 2048, seed=1) / 2048, sample(count, 8, seed=2)

    def with_an_axis(a, b, x):
        return aj.tanh(aj.tanh(x @ a.T) @ b.T)

    assert_near(aj.jit(batched_mlp, **options)(a, b, x), with_an_axis(a, b, x))
    ours, theirs = (
        aj.jit(aj.grad(loss_of(f), (0, 1, 2)), **options)(a, b, x)
        for f in (batched_mlp, with_an_axis)
    )
    for gradient, expected in zip(ours, theirs, strict=True):
        assert_near(gradient, expected, 1e-10)


def test_an_empty_batch_runs_no_check():
    def example(w, k, v):
        return w @ v * w[k, 0]

    f = aj.jit(lambda w, k, x: aj.vmap(lambda v: example(w, k, v))(x), dynamic_axes={2: (0,)})
    assert f(sample(64, 64), 99, np.zeros((0, 64))).shape == (0, 64)
    with pytest.raises(IndexError):
        f(sample(64, 64), 99, np.zeros((5, 64)))


def test_a_masked_example_leaves_no_trace_in_a_shared_gradient():
    w, x = sample(64, 64), sample(20, 64)
    is_kept = np.arange(20) != 7

    def loss(w, x):
        return aj.sum(aj.where(is_kept, aj.vmap(lambda v: aj.sum(cell(w, v)))(x), 0))

    gradient = aj.jit(aj.grad(loss))
    assert_near(gradient(w, np.where(is_kept[:, None], x, np.nan)), gradient(w, x))


@pytest.mark.parametrize("heads", [2, 3, 4])
def test_reading_a_batch_of_one_copies_no_matrix_for_each_element(heads):
    def f(a):
        return aj.transpose(aj.tanh(a @ a), (0, 2, 3, 1))

    a = aj.zeros((1, heads, 128, 128))
    assert planned_work(f, a) < 4 * traced_work(f, a)


@pytest.mark.parametrize(
    ("subscripts", "shapes", "most_elements"),
    [
        ("ij,jk,k->i", [(100, 100), (100, 100), (100,)], 1000),
        ("pi,qj,ijkl,rk,sl->pqrs", [(12, 12), (12, 12), (12,) * 4, (12, 12), (12, 12)], 8 * 12**4),
        ("ab,cd,ef,gh,ij,kl,bc,de,fg,hi,jk,l->a", [(20, 20)] * 11 + [(20,)], 8 * 20**2),
    ],
)
def test_einsum_finds_an_order_with_small_results(subscripts, shapes, most_elements):
    operands = [sample(*shape, seed=k) for k, shape in enumerate(shapes)]
    assert_near(
        aj.einsum(subscripts, *operands), np.einsum(subscripts, *operands, optimize="greedy")
    )
    assert scratch(plan(lambda *x: aj.einsum(subscripts, *x), *shapes)) <= most_elements
