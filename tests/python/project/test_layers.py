import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest

from support import ROOT

layers = runpy.run_path(str(ROOT / "scripts" / "layers.py"))


@pytest.mark.parametrize(
    ("file", "header", "reason"),
    [
        ("src/loops/a.cpp", '"ir/ir.h"', None),
        ("src/ir/a.cpp", '"loops/lanes/vectorise.h"', "src/ir comes before src/loops"),
        ("src/ir/a.cpp", "<trace/tracer.h>", "src/ir comes before src/trace"),
        ("src/ir/a.cpp", '"../loops/lanes/vectorise.h"', "from the top"),
        ("src/backend/cpu/a.cpp", "<llvm/IR/Module.h>", None),
        ("src/passes/a.cpp", "<llvm/IR/Module.h>", "only src/backend"),
        ("src/ir/a.cpp", "<array>", None),
        ("src/misc/a.cpp", "<vector>", "not among the layers"),
        ("include/adjoin/a.h", '"ir/ir.h"', "only the public headers"),
        ("examples/a.cpp", "<adjoin/adjoin.h>", None),
    ],
)
def test_an_include_is_refused_for_its_reason(tmp_path, file, header, reason):
    path = tmp_path / file
    path.parent.mkdir(parents=True)
    path.write_text(f"// A file.\n#include {header}\n")
    found = list(layers["include_objections"](tmp_path, [path]))
    assert len(found) == (reason is not None)
    assert all(text.startswith(f"{file}:2: ") and reason in text for text in found)


@pytest.mark.parametrize(
    ("user", "definer", "name", "is_refused"),
    [
        ("library", "trace", "hidden", False),
        ("trace", "library", "hidden", True),
        ("driver", "standalone", "expand_routines", False),
        ("loops", "standalone", "expand_routines", True),
    ],
)
def test_a_call_into_a_later_folder_is_refused(tmp_path, user, definer, name, is_refused):
    compiler = Path(os.environ["CONDA_PREFIX"]) / "bin" / "x86_64-conda-linux-gnu-g++"
    sources = {
        user: f"int {name}(); int use() {{ return {name}(); }}",
        definer: f"int {name}() {{ return 1; }}",
    }
    for layer, source in sources.items():
        command = [compiler, "-xc++", "-c", "-", "-o", tmp_path / layer]
        subprocess.run(
            command, input=f"namespace adjoin::standalone {{ {source} }}", text=True, check=True
        )
    found = list(layers["symbol_objections"]({layer: [tmp_path / layer] for layer in sources}))
    refusal = f"src/{user} cannot use adjoin::standalone::{name}(): it comes before src/{definer}"
    assert found == [refusal] * is_refused


def test_the_layers_are_those_of_the_architecture_page():
    page = (ROOT / "docs" / "architecture.md").read_text()
    assert tuple(re.findall(r"^\| `src/(\w+)", page, re.MULTILINE)) == layers["LAYERS"]
