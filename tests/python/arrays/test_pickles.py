"""What version 0.1 pickled still loads. The sample names each module that defines a public name."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close

X = np.array([3, 1, 3], np.float32)


@pytest.fixture(scope="module")
def stored():
    return pickle.loads(Path(__file__).with_name("version_0_1.pickle").read_bytes())


def test_arrays_keep_their_values_and_types(stored):
    assert_close(stored["array"], X)
    assert stored["array"].dtype == aj.float32
    assert stored["weak"].weak_type
    assert stored["bfloat16"].dtype is aj.bfloat16
    assert stored["bfloat16"].tolist() == [3, 1, 3]
    assert stored["dtype"] is aj.int16


def test_records_keep_their_classes(stored):
    assert stored["like"] == aj.ShapeDtypeStruct((2, 3), aj.float32)
    assert stored["finfo"] == aj.finfo(aj.float32)
    assert stored["buffer"].shape == (3,)
    assert_close(stored["unique"].counts, [1, 2])
    assert isinstance(stored["statistics"], aj.nn.RunningStatistics)
    assert isinstance(stored["error"], aj.ShapeError)


def test_functions_can_be_called(stored):
    assert_close(stored["jitted"](np.ones((2, 3)), 0), [2, 2, 2])
    assert_close(stored["partial"](2), 2 * X)
    assert stored["functions"] == {name: getattr(aj, name) for name in stored["functions"]}


def test_training_goes_on(stored):
    fresh = aj.optim.adam(aj.optim.cosine_decay(0.1, 10))
    assert_close(
        stored["optimiser"].update(X, X, stored["state"]), fresh.update(X, X, fresh.init(X))
    )
    assert_close(stored["generator"].normal(4), aj.random.Generator(7).normal(4))
