import inspect
import os
import re
import subprocess
import sys

import pytest

import adjoin as aj
from support import ROOT
from support.doc_code import DEFINITION, code_blocks, cpp_of, pages_with, promised_output
from support.onnx_text import CLASSIFIER, load

DOCS = ROOT / "docs"
MODULES = [aj, *(x for name, x in vars(aj).items() if inspect.ismodule(x) and name[0] != "_")]


# Runs its input, and fails if a function that this defines is never called.
RUNNER = """
import ast, sys
import adjoin as aj

source, seen = sys.stdin.read(), set()
sys.setprofile(lambda frame, *_: seen.add(frame.f_code))
exec(compile(source, "page", "exec"), {"__name__": "__main__", "aj": aj})
called = {code.co_name for code in seen.copy() if code.co_filename == "page"}
defined = {node.name for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)}
assert defined <= called, f"never called: {defined - called}"
"""
# What a page takes for granted.
GIVEN = {"onnx.md": "images, labels = aj.ones((2, 3, 8, 8), aj.float32), aj.arange(2)"}
ENERGY = "g (double[n] positions) => (double[n] energy) { energy = Mul(positions, positions) }"


@pytest.fixture
def folder(tmp_path):
    """Holds the files that the pages read."""
    aj.onnx.save(load(CLASSIFIER.replace("conv.", "layer4.")), tmp_path / "resnet18.onnx")
    aj.onnx.save(load(ENERGY), tmp_path / "energy.onnx")
    return tmp_path


def by_name(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def assert_prints_what_it_says(page, folder):
    blocks = code_blocks(page, "python")
    source = "\n".join([GIVEN.get(page.name, ""), *blocks])
    command = [sys.executable, "-c", RUNNER]
    output = subprocess.check_output(command, input=source, cwd=folder, text=True)
    assert output.splitlines() == promised_output(blocks)


# test_cuda.py runs the page that needs a GPU.
@by_name([page for page in pages_with("python") if page.name not in ("gpu.md", "jax.md")])
def test_python_prints_what_the_page_says(page, folder):
    assert_prints_what_it_says(page, folder)


def test_the_page_that_needs_jax(oracle, tmp_path):
    oracle("jax")
    assert_prints_what_it_says(DOCS / "jax.md", tmp_path)


@pytest.mark.skipif("ADJOIN_DOC_EXAMPLES" not in os.environ, reason="./dev test builds the program")
@by_name(pages_with("cpp"))
def test_cpp_prints_what_the_page_says(page, folder):
    command = [os.environ["ADJOIN_DOC_EXAMPLES"], page.name]
    output = subprocess.check_output(command, cwd=folder, text=True)
    assert output.splitlines() == promised_output(code_blocks(page, "cpp"))
    code = cpp_of(page)
    functions = {match["name"] for match in DEFINITION.finditer(code)} - {None, "run"}
    assert [name for name in functions if len(re.findall(rf"\b{name}\b", code)) < 2] == []


def test_the_slopes_of_the_first_examples_are_right_where_loops_take_no_step():
    names = {}
    for page in (DOCS.parent / "README.md", DOCS / "tutorial.md"):
        blocks = code_blocks(page, "python")
        exec("\n".join(block for block in blocks if re.search("import adjoin|_loop", block)), names)
        for years in (0, 1, 2):
            assert aj.grad(names["savings"])(0.0, years) == 50 * years * (years - 1)
    for a in (1e-20, 1.0, 1e20):
        assert aj.grad(names["root"])(a).item() == pytest.approx(0.5 / a**0.5)


def test_everything_public_has_a_docstring():
    """The reference is made of them. `./dev docs` checks that it has every name."""
    members = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in MODULES
        for name in (dir(aj) if module is aj else module.__all__)
        if not name.startswith("_")
    }
    for path, owner in list(members.items()):
        if inspect.isclass(owner):
            methods = {name: x for name, x in vars(owner).items() if not name.startswith("_")}
            members |= {f"{path}.{name}": x for name, x in methods.items()}
    assert [name for name, x in members.items() if callable(x) and not inspect.getdoc(x)] == []
