"""Builds C programs around exported functions, with the system's own compiler."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror"]
C_TYPES = {"float64": "double", "float32": "float", "float16": "uint16_t", "bool": "uint8_t"}


def tool(name, path=SYSTEM_PATH):
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def cross_tool(name):
    return tool(name, os.environ.get("ADJOIN_CROSS_TOOLS", ""))


def output_of(*command):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, env={"PATH": SYSTEM_PATH}, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def run_c(folder, text, *link, compiler=None, runner=()):
    (folder / "main.c").write_text(text)
    compiler = compiler or tool("gcc")
    output_of(compiler, "-std=c99", *STRICT, folder / "main.c", *link, "-lm", "-o", folder / "main")
    return output_of(*runner, folder / "main")


def caller_of(inputs, outputs, sizes):
    """Calls f on these arrays, and writes out the bytes of its outputs."""

    def c_type(array):
        return C_TYPES.get(array.dtype.name, f"{array.dtype.name}_t")

    lines = ['#include "f.h"', "#include <stdio.h>", "#include <stdlib.h>"]
    arguments = list(map(str, sizes))
    for k, array in enumerate([*inputs, *outputs]):
        data = ", ".join(map(str, array.tobytes())) if k < len(inputs) else "0"
        lines.append(
            f"static union {{ uint8_t bytes[{array.nbytes}]; {c_type(array)} at[{array.size}]; }} "
            f"a{k} = {{{{{data}}}}};"
        )
        arguments.append(f"a{k}.at" + ("[0]" if k < len(inputs) and array.ndim == 0 else ""))
    lines += [
        f"int main(void) {{ size_t bytes = f_workspace_bytes({', '.join(map(str, sizes))});",
        f"int status = f({', '.join(arguments)}, malloc(bytes), bytes, NULL);",
        *(f"fwrite(&a{len(inputs) + k}, {y.nbytes}, 1, stdout);" for k, y in enumerate(outputs)),
        "return status; }\n",
    ]
    return "\n".join(lines)


def run_exported(folder: Path, f, args, *link, sizes=(), compiler=None, runner=()):
    """The leaves that folder/f.o gives, and those that the `jit` function `f` does."""
    inputs = [np.asarray(leaf) for leaf in aj.tree.leaves(args)]
    wanted = [np.asarray(leaf) for leaf in aj.tree.leaves(f(*args))]
    text = caller_of(inputs, wanted, sizes)
    data = run_c(folder, text, *(link or [folder / "f.o"]), compiler=compiler, runner=runner)
    ends = np.cumsum([y.nbytes for y in wanted])
    got = [
        np.frombuffer(data[end - y.nbytes : end], y.dtype).reshape(y.shape)
        for y, end in zip(wanted, ends, strict=True)
    ]
    return got, wanted
