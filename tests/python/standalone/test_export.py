"""Exported object files, linked into C programs."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from support import ROOT
from support.c_programs import STRICT, cross_tool, output_of, run_c, run_exported, tool
from support.checks import assert_close, fails, sample
from support.onnx_text import CLASSIFIER, floats, load, with_header

PROGRAM = os.environ.get("ADJOIN_PROGRAM", "adjoin")
EXAMPLE = ROOT / "examples/hanging_chain"
WEIGHT = sample(30, 33) / 6
EDGES = np.array([0, -0.0, 1e-8, 3e-8, 6e-5, 1 + 2**-11, 1 + 3 * 2**-11, 65519, 65520, -np.inf])


@aj.function(result_like=0.0)
def power(x, n):
    return aj.cond(n > 0, lambda: x * power(x, n - 1), lambda: 1.0)


def energy(x, scale, picks):
    """A little of everything that the back end emits."""
    hidden = aj.tanh(x @ WEIGHT) * scale

    def settle(row):
        return aj.while_loop(lambda y: aj.abs(y) > 0.05, lambda y: 0.7 * aj.sin(y), aj.sum(row))

    picked = aj.sum(aj.exp(hidden[:, picks])) + aj.sum(aj.atan(hidden)) + aj.max(hidden)
    special = aj.sum(aj.erfc(4 * hidden) + aj.log1p(hidden**2))
    return picked + special + aj.sum(aj.vmap(settle)(hidden)) + power(scale, picks[0])


def everything(x, scale, picks, edges, is_kept):
    halves = aj.astype(edges, aj.float16)
    rest = halves, aj.astype(halves, aj.float32), aj.where(is_kept, picks // 2, picks % 3)
    return aj.value_and_grad(energy, (0, 1))(x, scale, picks), rest


EVERYTHING = aj.jit(everything, dynamic_axes={0: {0: "rows"}})
ARGUMENTS = sample(19, 30), 0.8, np.array([3, 0, 32, 3]), EDGES.astype(np.float32), np.True_


def has_features(*wanted):
    return set(wanted) <= set(Path("/proc/cpuinfo").read_text().split())


def undefined_symbols(path):
    return set(output_of(tool("nm"), "-u", path).decode().split()[1::2]) - {"_GLOBAL_OFFSET_TABLE_"}


def adjoin_compile(*words, status=0):
    done = subprocess.run(
        [PROGRAM, "compile", *map(str, words)], capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3", "x86-64-v4"])
def test_each_level_needs_only_libc_and_libm(tmp_path, cpu):
    EVERYTHING.export_to(tmp_path, *ARGUMENTS, name="f", cpu=cpu)
    libm = ctypes.CDLL("libm.so.6")
    for name in undefined_symbols(tmp_path / "f.o"):
        assert hasattr(libm, name)
        assert not re.search("alloc|free|pthread|^_", name)
    registers = set(
        re.findall(r"%([xyz])mm", output_of(tool("objdump"), "-d", tmp_path / "f.o").decode())
    )
    assert max(registers) == {"x86-64": "x", "x86-64-v3": "y", "x86-64-v4": "z"}[cpu]
    if not has_features(*{"x86-64": [], "x86-64-v3": ["avx2"], "x86-64-v4": ["avx512vl"]}[cpu]):
        pytest.skip(f"it compiles, but this processor cannot run {cpu}")
    link = [tmp_path / "f.o", "-nodefaultlibs", "-lc"]
    assert_close(*run_exported(tmp_path, EVERYTHING, ARGUMENTS, *link, sizes=[19]), 1e-11)


def test_halves_convert_exactly_without_instructions_for_them(tmp_path):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float32)
    ties = (finite[1:] + finite[:-1]) / 2
    beside = [np.nextafter(ties, end) for end in (-np.inf, np.inf)]
    singles = np.concatenate([finite, ties, *beside, [65520, 1e30, np.nan]], dtype=np.float32)
    f = aj.jit(lambda h, s: (aj.astype(h, aj.float32), aj.astype(s, aj.float16)))
    f.export_to(tmp_path, halves, singles, name="f", cpu="x86-64", shared=True)
    wide, narrow = np.empty(halves.shape, np.float32), np.empty(singles.shape, np.float16)
    buffers = [ctypes.c_void_p(x.ctypes.data) for x in (halves, singles, wide, narrow)]
    assert ctypes.CDLL(tmp_path / "libf.so").f(*buffers, None, ctypes.c_size_t(0), None) == 0
    with np.errstate(over="ignore", invalid="ignore"):
        np.testing.assert_array_equal(wide, halves.astype(np.float32))
        np.testing.assert_array_equal(narrow, singles.astype(np.float16))


def test_aarch64_runs_under_qemu(tmp_path):
    compiler, qemu = cross_tool("aarch64-conda-linux-gnu-gcc"), cross_tool("qemu-execve-aarch64")
    EVERYTHING.export_to(tmp_path, *ARGUMENTS, name="f", target="aarch64", cpu="cortex-a72")
    link = [tmp_path / "f.o", "-static"]
    both = run_exported(
        tmp_path, EVERYTHING, ARGUMENTS, *link, sizes=[19], compiler=compiler, runner=[qemu]
    )
    assert_close(*both, 1e-11)


def test_threads_change_no_bit(tmp_path):
    def total(x):
        return aj.sum(aj.tabulate(400_000, lambda i: aj.sin(x[i % 100] * i)))

    f = aj.jit(aj.value_and_grad(total))
    results = []
    for threads, flags in [(1, []), (3, ["-fopenmp"])]:
        f.export_to(tmp_path, sample(100), name="f", threads=threads)
        assert ("GOMP_parallel" in undefined_symbols(tmp_path / "f.o")) == (threads > 1)
        results += run_exported(tmp_path, f, [sample(100)], tmp_path / "f.o", *flags)
    for other in results[1:]:
        assert_close(other, results[0], 0)


def test_blas_is_called_if_asked_for(tmp_path):
    def layer(a, b):
        return a @ b + b[0], aj.astype(b, aj.float32).T @ aj.astype(a, aj.float32).T

    args = sample(30, 40), sample(40, 50)
    aj.jit(layer).export_to(tmp_path, *args, name="f", blas=True)
    assert {"cblas_dgemm", "cblas_sgemm"} <= undefined_symbols(tmp_path / "f.o")
    libraries = Path(sys.prefix) / "lib"
    link = [tmp_path / "f.o", libraries / "libopenblas.so", f"-Wl,-rpath,{libraries}"]
    assert_close(*run_exported(tmp_path, aj.jit(layer), args, *link), 1e-5)


@pytest.mark.parametrize("threads", [1, 2])
def test_failures_are_statuses(tmp_path, threads):
    def work(x, picks, divisor):
        terms = aj.cumulative_sum(
            aj.tabulate(300_000, lambda i: aj.sin(x[picks[i // 100_000]] * i))
        )
        return aj.sum(terms * terms[::-1]), x[1:], 7 // divisor

    exported = aj.jit(work, dynamic_axes={0: 0})
    exported.export_to(tmp_path, sample(3), np.arange(3), 1, name="f", threads=threads)
    text = r"""
#include "f.h"
#include <stdio.h>
static char memory[1 << 23];
static double x[3], total, rest[2];
static int64_t picks[3], quotient, shapes[1];
static adjoin_call call;
static int stop(void* user) { return *(int*)user; }
static void report(int64_t n, int64_t divisor, double* to, size_t bytes) {
  int status = f(n, x, picks, divisor, &total, to, &quotient, memory, bytes, &call);
  printf("%d %d %s\n", status, (int)call.details[0], status ? call.message : "");
}
int main(void) {
  int yes = 1;
  size_t bytes = f_workspace_bytes(3);
  f_output_shapes(3, shapes);
  if (bytes > sizeof memory || shapes[0] != 2) return 1;
  report(3, 1, rest, bytes);
  report(-3, 1, rest, bytes);
  report(3, 1, x + 1, bytes);
  report(3, 0, rest, bytes);
  report(3, 1, rest, 1000);
  picks[1] = 8, picks[2] = 9;
  report(3, 1, rest, bytes);
  call.should_stop = stop, call.user = &yes;
  report(3, 1, rest, bytes);
  return 0;
}
"""
    lines = run_c(tmp_path, text, tmp_path / "f.o", "-fopenmp").decode().splitlines()
    assert [int(line[0]) for line in lines] == [0, 1, 1, 3, 4, 2, 6]
    assert re.match(r"2 8 test_export.py:\d+: index {} is out of range", lines[5])


def test_a_shared_library_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", tool("gcc") + " -O1")
    slope = aj.jit(aj.grad(aj.tan))
    slope.export_to(tmp_path, 0.0, name="slope", shared=True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["libslope.so", "slope.h"]
    y = ctypes.c_double()
    library = ctypes.CDLL(tmp_path / "libslope.so")
    assert library.slope(ctypes.c_double(0.5), ctypes.byref(y), None, ctypes.c_size_t(0), None) == 0
    assert y.value == slope(0.5)
    with fails(aj.FileError, "could not link"):
        slope.export_to(tmp_path / "arm", 0.0, name="slope", shared=True, target="aarch64")
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    with fails(aj.FileError, "cannot run .*absent"):
        slope.export_to(tmp_path / "arm", 0.0, name="slope", shared=True)
    assert not (tmp_path / "arm").exists()


def test_names_cannot_break_the_header(tmp_path):
    names = [
        "int",
        "a.b",
        "a/b",
        "a_b_2",
        "*/ #error",
        "/*",
        "??/",
        "x\\\n#error",
        "é\0",
        "",
        "9" * 999,
    ]
    f = aj.jit(lambda *x: x, dynamic_axes={0: {0: "*/ #error"}})
    for name in ("f", "g"):
        examples = [sample(2)] * len(names)
        f.export_to(tmp_path, *examples, name=name, input_names=names, output_names=names)
    (tmp_path / "both.h").write_text('#include "f.h"\n#include "g.h"\n#include "f.h"\n')
    for language, standard in [("c", "c99"), ("c++", "c++20")]:
        check = ["-fsyntax-only", f"-std={standard}", "-x", language, *STRICT]
        output_of(tool("g++"), *check, tmp_path / "both.h")
    assert 'in_a_b: f64[2], named "a.b"' in (tmp_path / "f.h").read_text()


def test_bad_options_write_nothing(tmp_path):
    f = aj.jit(aj.sin)
    cases = [
        ({"name": name}, "cannot name a C function") for name in ("", "2f", "a-b", "../f", "_f")
    ]
    cases += [({"name": name}, "is taken") for name in ("int", "class", "sin", "memcpy", "main")]
    cases += [
        ({"target": name}, "cannot generate code") for name in ("riscv64", "arm64-apple-macos", "?")
    ]
    cases += [({"cpu": name}, "has no processor") for name in ("cortex-a72", "i386", "help")]
    cases += [
        ({"threads": 0}, "cannot use 0 threads"),
        ({"output_names": ["a", "b"]}, "1 outputs, but 2"),
    ]
    for options, message in cases:
        with fails(aj.ValueError, message):
            f.export_to(tmp_path / "out", 0.0, **{"name": "f", **options})
    assert not any(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with fails(aj.FileError, "cannot make the folder"):
        f.export_to(tmp_path / "file", 0.0, name="f")


def test_the_program_compiles_a_model_and_its_gradient(tmp_path):
    model = load(CLASSIFIER)
    aj.onnx.save(model, tmp_path / "model.onnx")
    adjoin_compile(tmp_path / "model.onnx", "--grad", "images,fc.w*", "--name", "f", "-o", tmp_path)
    header = (tmp_path / "f.h").read_text()
    listed = re.findall(r"^ \*   ((?:n|in|out)_\w+):", header, re.MULTILINE)
    assert " ".join(listed) == (
        "n_batch in_images in_fc_weight out_logits out_grad_images out_grad_fc_weight"
    )

    def expected(images, weight):
        def logits(images, weight):
            return model.apply({"fc.weight": weight}, {"images": images})["logits"]

        return logits(images, weight), aj.grad(lambda *x: aj.sum(logits(*x)), (0, 1))(
            images, weight
        )

    args = floats(3, 3, 8, 8), floats(4, 6, seed=1)
    assert_close(*run_exported(tmp_path, expected, args, sizes=[3]), 1e-4)


def test_the_program_names_its_faults(tmp_path):
    model = tmp_path / "m.onnxtxt"
    model.write_text(with_header("g (float[n] x) => (float[n] y) { y = RandomNormalLike(x) }"))
    to = ["--name", "f", "-o", tmp_path / "out"]
    assert "`random.Generator` calls back" in adjoin_compile(model, *to, status=1)
    assert "no input has a size named 'm'" in adjoin_compile(model, *to, "--dim", "m=2", status=1)
    assert "'z'" in adjoin_compile(model, *to, "--grad", "z", status=1)
    assert "--name" in adjoin_compile(model, status=2)
    assert not (tmp_path / "out").exists()


def test_the_c_example_finds_the_chain_s_shape(tmp_path):
    adjoin_compile(
        EXAMPLE / "energy.onnxtxt", "--grad", "positions", "--name", "chain_energy", "-o", tmp_path
    )
    text = (EXAMPLE / "main.c").read_text()
    printed = run_c(tmp_path, text, tmp_path / "chain_energy.o").decode()
    assert "supports carry 206.0100, and it weighs 206.0100" in printed


def test_c_passes_complex_numbers_as_pairs(tmp_path):
    f = aj.jit(lambda z, scale: scale * aj.fft.fft(z))
    f.export_to(tmp_path, np.zeros(4, complex), 1j, name="f")
    program = """#include "f.h"
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  double complex z[4] = {1, I, -1, -I}, scale = 2 * I, y[4];
  size_t bytes = f_workspace_bytes();
  int status = f((double*)z, (double*)&scale, (double*)y, malloc(bytes), bytes, NULL);
  printf("%g %g", creal(y[1]), cimag(y[1]));
  return status;
}
"""
    assert run_c(tmp_path, program, tmp_path / "f.o") == b"0 8"


UNWINDER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>
#include "f.h"

static _Unwind_Reason_Code count(struct _Unwind_Context* frame, void* depth) {
  (void)frame;
  ++*(int*)depth;
  return _URC_NO_REASON;
}

static int depth(void) {
  int frames = 0;
  _Unwind_Backtrace(count, &frames);
  return frames;
}

static int note_depth(void* deepest) {
  const int frames = depth();
  if (frames > *(int*)deepest) *(int*)deepest = frames;
  return 0;
}

int main(void) {
  int deepest = 0;
  double y;
  adjoin_call call = {note_depth, NULL, 0, NULL, {0}};
  call.user = &deepest;
  printf("%d", f(1.0, 200, &y, malloc(f_workspace_bytes()), f_workspace_bytes(), &call));
  printf(" %d", deepest - depth());
  return 0;
}
"""


def test_the_stack_unwinds_through_exported_code(tmp_path):
    aj.jit(power).export_to(tmp_path, 1.0, 3, name="f")
    status, frames_below_main = map(int, run_c(tmp_path, UNWINDER, tmp_path / "f.o").split())
    assert status == 0
    # The callback, and at least the exported function and what it calls.
    assert frames_below_main >= 3
