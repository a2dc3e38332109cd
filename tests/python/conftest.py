import os

import pytest

import adjoin as aj

os.environ.setdefault("ADJOIN_VERIFY", "1")


def pytest_addoption(parser):
    parser.addoption(
        "--oracles",
        action="store_true",
        help="run only the tests that use the `oracle` fixture, and fail those that would skip",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--oracles"):
        items[:] = [item for item in items if "oracle" in item.fixturenames]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--oracles"):
        report.outcome = "failed"
        report.longrepr = f"--oracles allows no skip. {report.longrepr[2]}"
    return report


@pytest.fixture
def oracle():
    """Imports a library to compare with, as in `oracle("torch")`, or skips if it is missing."""
    return lambda name: pytest.importorskip(name, reason=f"./dev oracles installs {name}")


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    """Gives a function that calls `f(*args)` at once, or compiled with its arguments unknown."""

    def call(f, *args):
        return (aj.jit(f) if request.param == "compiled" else f)(*args)

    return call
