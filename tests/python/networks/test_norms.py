"""Every pass is verified here (see conftest.py), so an op in the wrong place is an error."""

import numpy as np
import pytest

import adjoin as aj
from adjoin import nn
from support.checks import assert_close, fails, kernels, sample
from support.layer_reference import normalise

X = sample(6, 8, 5, 7)
RUNNING = nn.RunningStatistics(sample(8, seed=1), 1 + sample(8, seed=2) ** 2)


def channels(vector):
    return vector[:, None, None]


# Each has its function of (x, scale, bias), the same without those in NumPy, and their axis.
NORMS = {
    "layer": (nn.layer_norm, lambda x: normalise(x, -1), 3),
    "rms": (nn.rms_norm, lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5), 3),
    "instance": (nn.instance_norm, lambda x: normalise(x, (2, 3)), 1),
    "group": (
        lambda x, *rest: nn.group_norm(x, 2, *rest),
        lambda x: normalise(x.reshape(6, 2, -1), -1).reshape(x.shape),
        1,
    ),
    "training": (
        lambda x, *rest: nn.batch_norm(x, RUNNING, *rest)[0],
        lambda x: normalise(x, (0, 2, 3)),
        1,
    ),
    "inference": (
        lambda x, *rest: nn.batch_norm(x, RUNNING, *rest, training=False)[0],
        lambda x: (x - channels(RUNNING.mean)) / np.sqrt(channels(RUNNING.variance) + 1e-5),
        1,
    ),
}


@pytest.mark.parametrize("name", NORMS)
def test_with_and_without_scale_and_bias(run, name):
    norm, plain, axis = NORMS[name]
    scale, bias = sample(X.shape[axis], seed=3), sample(X.shape[axis], seed=4)
    a, b = (channels(v) if axis == 1 else v for v in (scale, bias))

    def every_way(x, scale, bias):
        return norm(x), norm(x, scale), norm(x, None, bias), norm(x, scale, bias)

    y = plain(X)
    assert_close(run(every_way, X, scale, bias), (y, y * a, y + b, y * a + b))


@pytest.mark.parametrize("name", NORMS)
def test_in_a_row_and_within_branches_and_loops_with_two_derivatives(name):
    norm, plain, _ = NORMS[name]

    def step(i, x):
        return aj.cond(i == 1, lambda: norm(norm(x) * x), lambda: aj.sin(norm(x))) + x

    def f(x):
        return norm(aj.fori_loop(0, 5, step, norm(x) + 1)) * x

    y = plain(X) + 1
    for i in range(5):
        y = (plain(plain(y) * y) if i == 1 else np.sin(plain(y))) + y
    assert_close(aj.jit(f)(X), plain(y) * X, 1e-10)
    assert "normalise" not in aj.jit(f).optimised_ir(X)
    aj.debug.check_grads(lambda x: norm(step(1, x)) * x, (X,), order=2)


def forward_and_backward(f):
    def both(cotangent, *inputs):
        y, pullback = aj.vjp(f, *inputs)
        return y, pullback(cotangent)

    return both


def sweeps(f, *inputs):
    """The loops over whole arrays, which are those large enough for threads."""
    return aj.jit(f).optimised_ir(*inputs).count("threaded")


@pytest.mark.parametrize("norm", [nn.layer_norm, nn.rms_norm])
@pytest.mark.parametrize("parameters", [0, 1, 2])
def test_norms_of_rows_are_one_kernel_with_their_neighbours_and_derivative(norm, parameters):
    def f(x, *rest):
        return x + nn.gelu(norm(aj.tanh(norm(2 * x, *rest)), *rest), "tanh")

    x = np.ones((512, 256), np.float32)
    assert sweeps(f, x, *x[:parameters]) == 1
    assert sweeps(forward_and_backward(f), x, x, *x[:parameters]) == 1


@pytest.mark.parametrize("parameters", [0, 2])
@pytest.mark.parametrize(("training", "forward", "in_all"), [(True, 3, 4), (False, 1, 1)])
def test_the_kernels_of_batch_norm(parameters, training, forward, in_all):
    x, vectors = np.ones((32, 32, 128, 64), np.float32), np.ones((2, 32), np.float32)

    def f(x, *rest):
        return nn.relu(
            nn.batch_norm(x, nn.RunningStatistics(*vectors), *rest, training=training)[0]
        )

    assert sweeps(f, x, *vectors[:parameters]) == forward
    assert sweeps(forward_and_backward(f), x, x, *vectors[:parameters]) == in_all


def test_a_small_norm_in_a_loop_is_one_kernel():
    x = np.ones((8, 32))
    assert kernels(lambda x: aj.fori_loop(0, 9, lambda _, y: nn.layer_norm(y), x), x)[-1:] == [
        "for"
    ]
    assert kernels(lambda x: nn.layer_norm(nn.layer_norm(x) * x), x) == ["for"]


def test_running_statistics_move_towards_the_batch_and_pass_no_derivative(run):
    moved = run(lambda x: nn.batch_norm(x, RUNNING, momentum=0.25)[1], X)
    assert_close(moved.mean, 0.75 * RUNNING.mean + 0.25 * X.mean((0, 2, 3)))
    assert_close(moved.variance, 0.75 * RUNNING.variance + 0.25 * X.var((0, 2, 3), ddof=1))
    assert_close(run(lambda x: nn.batch_norm(x, RUNNING, training=False)[1], X), RUNNING)
    assert_close(aj.grad(lambda x: aj.sum(nn.batch_norm(x, RUNNING)[1].mean))(X), 0 * X)


@pytest.mark.parametrize("first", [0, 1000])
def test_a_large_mean_does_not_cancel_even_if_the_first_samples_are_unlike_the_rest(first):
    x = (30000 + sample(64, 16, 16, 16)).astype(np.float32)
    x[:8] += first
    running = nn.RunningStatistics(np.zeros(16, np.float32), np.ones(16, np.float32))
    y = aj.jit(lambda x: nn.batch_norm(x, running)[0])(x)
    assert y.dtype == aj.float32
    assert_close(y, normalise(x.astype(np.float64), (0, 2, 3)), 2e-5)


def test_the_variance_of_equal_elements_keeps_its_second_derivative():
    def f(x):
        return nn.layer_norm(x, eps=1.0)[0]

    x, direction = np.full(2, 3.0), np.array([1.0, -1.0])

    def along(g):
        return lambda x: aj.jvp(g, (x,), (direction,))[1]

    # Along that line it is t / sqrt(1 + t²), or t - t³ / 2.
    assert_close(aj.jit(along(along(along(f))))(x), -3)


def test_halves_are_summed_in_f32_and_softmax_is_stable(run):
    x = (100 + sample(3, 5000)).astype(np.float16)
    y = run(nn.layer_norm, x)
    assert y.dtype == aj.float16
    assert_close(y, normalise(x.astype(np.float64), -1), 2e-3)
    logits = np.array([[1000.0, 1000 + np.log(3), -np.inf]])
    assert_close(run(nn.softmax, logits), [[0.25, 0.75, 0]])
    assert_close(run(nn.log_softmax, logits), [[np.log(0.25), np.log(0.75), -np.inf]])
    assert run(nn.softmax, np.ones((2, 0))).shape == (2, 0)


def test_bad_norms_are_named():
    with fails(aj.ShapeError, "the scale needs one element for each channel"):
        nn.instance_norm(X, np.ones(7))
    with fails(aj.ShapeError, "into 3 equal groups"):
        nn.group_norm(X, 3)
    with fails(aj.ValueError, "more than one value in each channel"):
        nn.batch_norm(X[:1, :, 0, 0], RUNNING)
    with fails(aj.ValueError, "eps must not be negative"):
        nn.layer_norm(X, eps=-1)
    with fails(aj.ValueError, "momentum must be from 0 to 1"):
        nn.batch_norm(X, RUNNING, momentum=2)
