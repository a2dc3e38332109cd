import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from doc_code import code_blocks, promised_output

import adjoin as aj

DOCS = Path(__file__).resolve().parents[2] / "docs"
MODULES = [aj.debug, aj.linalg, aj.random, aj.tree]
PUBLIC = [(aj, name) for name in dir(aj) if not name.startswith("_")]
PUBLIC += [(module, name) for module in MODULES for name in module.__all__]


@pytest.mark.parametrize(
    "page",
    [
        "tutorial.md",
        "from-jax.md",
        "python-api.md",
        "networks.md",
        "data.md",
        "distributed.md",
        "export.md",
        "sparse.md",
    ],
)
def test_python_prints_what_the_page_says(page):
    blocks = code_blocks(DOCS / page, "python")
    output = subprocess.check_output([sys.executable, "-c", "\n".join(blocks)], text=True)
    assert output and output.splitlines() == promised_output(blocks)


@pytest.mark.skipif("ADJOIN_TUTORIAL" not in os.environ, reason="./dev test builds the program")
def test_cpp_prints_what_the_tutorial_says():
    output = subprocess.check_output([os.environ["ADJOIN_TUTORIAL"]], text=True)
    assert output.splitlines() == promised_output(code_blocks(DOCS / "tutorial.md", "cpp"))


def test_the_reference_names_everything_public():
    quoted = " ".join(re.findall(r"`[^`\n]+`", (DOCS / "python-api.md").read_text()))
    assert {name for _, name in PUBLIC} - set(re.findall(r"\w+", quoted)) == set()


@pytest.mark.parametrize(
    ("module", "page"),
    [
        (aj.nn, "networks.md"),
        (aj.optim, "networks.md"),
        (aj.data, "data.md"),
        (aj.distributed, "distributed.md"),
    ],
)
def test_a_modules_page_names_all_of_it(module, page):
    quoted = " ".join(re.findall(r"`[^`\n]+`", (DOCS / page).read_text()))
    assert set(module.__all__) - set(re.findall(r"\w+", quoted)) == set()
    assert all(inspect.getdoc(getattr(module, name)) for name in module.__all__)


def test_everything_public_has_a_docstring():
    members = {name: getattr(module, name) for module, name in PUBLIC}
    assert [
        name for name, member in members.items() if callable(member) and not inspect.getdoc(member)
    ] == []
