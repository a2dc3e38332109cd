import os

import pytest

import adjoin as aj

os.environ.setdefault("ADJOIN_VERIFY", "1")


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    """Gives a function that calls `f(*args)` at once, or compiled with its arguments unknown."""

    def call(f, *args):
        return (aj.jit(f) if request.param == "compiled" else f)(*args)

    return call
