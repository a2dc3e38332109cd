"""The activations that follow `jax.nn`, against their definitions."""

import numpy as np
import pytest

import adjoin as aj
from adjoin import nn
from support.checks import assert_close, fails, sample
from support.ways import WAYS, with_dynamic_axes, with_no_runtime

DEFINITIONS = {
    "celu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
    "relu6": lambda x: np.clip(x, 0, 6),
    "hard_sigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
    "hard_silu": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "swish": lambda x: x / (1 + np.exp(-x)),
    "hard_tanh": lambda x: np.clip(x, -1, 1),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "soft_sign": lambda x: x / (1 + abs(x)),
    "sparse_plus": lambda x: np.where(abs(x) < 1, (x + 1) ** 2 / 4, np.maximum(x, 0)),
    "sparse_sigmoid": lambda x: np.clip(x + 1, 0, 2) / 2,
    "squareplus": lambda x: (x + np.sqrt(x * x + 4)) / 2,
    "identity": lambda x: x,
    "glu": lambda x: x[:, :3] / (1 + np.exp(-x[:, 3:])),
    "logmeanexp": lambda x: np.log(np.mean(np.exp(x))),
    "standardize": lambda x: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1)[:, None] + 1e-5),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_an_activation_is_its_definition(name):
    f, x = getattr(nn, name), 4 * sample(5, 6)
    for way in [*WAYS, with_dynamic_axes, with_no_runtime]:
        np.testing.assert_allclose(way(f, x), DEFINITIONS[name](x), rtol=1e-12)
    aj.debug.check_grads(f, (x,), order=2)
    assert f(aj.asarray(x, aj.float16)).dtype == aj.float16


def test_tails_keep_their_digits():
    for f, x, value, slope in [
        (nn.mish, -300.0, -300 * np.exp(-300), -299 * np.exp(-300)),
        (nn.mish, 1000.0, 1000, 1),
        (nn.mish, -np.inf, 0, 0),
        (nn.hard_silu, -np.inf, 0, 0),
        (nn.soft_sign, 1e20, 1, 1e-40),
        (nn.soft_sign, -np.inf, -1, 0),
        (nn.squareplus, -1e10, 1e-10, 1e-20),
        (nn.squareplus, 1e200, 1e200, 1),
        (nn.log1mexp, 1e-20, np.log(1e-20), 1e20),
        (nn.log1mexp, 100.0, -np.exp(-100), np.exp(-100)),
    ]:
        np.testing.assert_allclose(aj.value_and_grad(f)(x), (value, slope), rtol=1e-13)


def test_options():
    x = sample(4, 3)
    assert_close(nn.celu(x, 2.0), 2 * DEFINITIONS["celu"](x / 2))
    assert_close(nn.squareplus(x, 0), np.maximum(x, 0))
    assert_close(nn.glu(x, 0), x[:2] / (1 + np.exp(-x[2:])))
    assert_close(nn.logmeanexp(x, 0, keepdims=True), np.log(np.exp(x).mean(0, keepdims=True)))
    assert_close(nn.standardize(x, mean=1.0, variance=3.0, epsilon=1), (x - 1) / 2)
    assert_close(nn.standardize(x, 0, epsilon=0), (x - x.mean(0)) / x.std(0))
    with fails(ValueError, "equal parts"):
        nn.glu(x)
