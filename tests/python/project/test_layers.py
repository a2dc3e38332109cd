import re
import runpy

import pytest

from support import ROOT

layers = runpy.run_path(str(ROOT / "tools" / "layers.py"))


@pytest.mark.parametrize(
    ("file", "header", "reason"),
    [
        ("src/loops/a.cpp", '"ir/ir.h"', None),
        ("src/ir/a.cpp", '"loops/vectorise.h"', "src/ir lies below src/loops"),
        ("src/ir/a.cpp", "<trace/tracer.h>", "src/ir lies below src/trace"),
        ("src/ir/a.cpp", '"../loops/vectorise.h"', "from the top"),
        ("src/backend/cpu/a.cpp", "<llvm/IR/Module.h>", None),
        ("src/passes/a.cpp", "<llvm/IR/Module.h>", "only src/backend"),
        ("src/misc/a.cpp", "<vector>", "not among the layers"),
        ("include/adjoin/a.h", '"ir/ir.h"', "only the public headers"),
        ("examples/a.cpp", "<adjoin/adjoin.h>", None),
    ],
)
def test_an_include_is_refused_for_its_reason(tmp_path, file, header, reason):
    path = tmp_path / file
    path.parent.mkdir(parents=True)
    path.write_text(f"// A file.\n#include {header}\n")
    found = list(layers["objections"](tmp_path, [path]))
    assert len(found) == (reason is not None)
    assert all(text.startswith(f"{file}:2: ") and reason in text for text in found)


def test_the_layers_are_those_of_the_architecture_page():
    page = (ROOT / "docs" / "architecture.md").read_text()
    assert tuple(re.findall(r"^\| `src/(\w+)", page, re.MULTILINE)) == layers["LAYERS"]
