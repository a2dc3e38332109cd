import importlib

import pytest


@pytest.fixture
def jax(oracle):
    module = oracle("jax")
    with module.enable_x64(True):
        yield module


@pytest.fixture
def ours(jax):
    return importlib.import_module("adjoin.jax")
