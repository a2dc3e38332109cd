"""ADJOIN_PERF names generated code in the map that `perf` reads."""

import os
import re
import subprocess
import sys
from pathlib import Path

PROGRAM = """\
import os
import adjoin as aj

def model(x):
    y = aj.tanh(x)
    return aj.sum(aj.sin(y) * y)

aj.jit(aj.grad(model))(aj.ones(1000))
print(os.getpid())
print(open("/proc/self/maps").read())
"""


def run(script, **variables):
    """The process's map, if it wrote one, and its executable memory."""
    script.write_text(PROGRAM)
    output = subprocess.check_output(
        [sys.executable, script], env=os.environ | variables, text=True
    )
    path = Path(f"/tmp/perf-{output.split()[0]}.map")
    lines = path.read_text().splitlines() if path.exists() else None
    path.unlink(missing_ok=True)
    return lines, [
        (int(a, 16), int(b, 16)) for a, b in re.findall(r"^(\w+)-(\w+) r.x", output, re.MULTILINE)
    ]


def test_code_is_named_by_function_line_and_direction(tmp_path):
    script, cache = tmp_path / "my\nmodel.py", str(tmp_path / "cache")
    assert run(script, ADJOIN_CACHE_DIR=cache)[0] is None
    lines, code = run(script, ADJOIN_CACHE_DIR=cache, ADJOIN_PERF="1")
    rows = [line.split(" ", 2) for line in lines]
    assert {"model my?model.py:5", "model my?model.py:6 (reverse)"} <= {name for _, _, name in rows}
    for start, size, _ in rows:
        assert any(
            low <= int(start, 16) < int(start, 16) + int(size, 16) <= high for low, high in code
        )
