"""C++ types that would be misread as trees must not compile."""

import subprocess

import pytest

from support import ROOT
from support.c_programs import tool

INCLUDE = ROOT / "include"
PROGRAM = """
#include <deque>
#include "adjoin/tree.h"
using adjoin::Array;
struct Line { Array slope; };
struct Fixed { const Line line; };
struct Named { const std::set<std::string> names; double (*shape)(double); Array slope; };
auto count(const TREE& tree) { return adjoin::tree::leaves(tree).size(); }
"""


@pytest.mark.parametrize(
    ("tree", "complaint"),
    [
        ("Fixed", "cannot be const"),
        ("std::span<Array>", "is not a tree"),
        ("std::deque<double>", "is not a tree"),
        ("std::vector<const Line*>", "would not follow this pointer"),
        ("std::pair<Named, adjoin::Static<const Line*>>", None),
    ],
)
def test_only_trees_compile(tree, complaint):
    command = [tool("g++"), "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", f"-DTREE={tree}"]
    done = subprocess.run(
        [*command, "-xc++", "-"], input=PROGRAM, capture_output=True, text=True, check=False
    )
    assert (done.returncode == 0) == (complaint is None), done.stderr
    assert complaint is None or complaint in done.stderr
