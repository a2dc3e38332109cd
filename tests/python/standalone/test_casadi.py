"""Exported functions with CasADi's calling convention, from plain C and from CasADi."""

import ctypes
import os
import subprocess

import numpy as np
import pytest

import adjoin as aj
from support.c_programs import STRICT, output_of, run_c, tool
from support.checks import assert_close, fails, sample
from support.onnx_text import with_header


def plant(x, gain, m):
    return x[1:] * aj.sin(x[:-1]) * gain, m * m * x[0]


PLANT = aj.jit(plant)
POINT = sample(4), 0.7, sample(2, 3)
NAMES = {"input_names": ["x", "gain", "m"], "output_names": ["y", "z"]}

# It knows the function only by what the function says of itself, as CasADi and acados do.
CALLER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "f.h"

static INT entries(const INT* s) { return s[2] == 1 ? s[0] * s[1] : s[2 + s[1]]; }

int main(void) {
  INT args, results, integers, doubles, i, j, k;
  const double* arg[32];
  double* res[32];
  double* w;
  if (F(_work)(&args, &results, &integers, &doubles) || F(_work)(NULL, NULL, NULL, NULL)) return 1;
  if (args != F(_n_in)() || results != F(_n_out)() || F(_sparsity_in)(args)) return 2;
  if (F(_name_out)(-1)) return 3;
  w = malloc(doubles * sizeof(double));
  for (k = 0; k < doubles; ++k) w[k] = 1e300;
  for (i = 0; i < args; ++i) {
    double* given = malloc((entries(F(_sparsity_in)(i)) + 1) * sizeof(double));
    for (k = 0; k < entries(F(_sparsity_in)(i)); ++k) given[k] = 1 + i + 0.5 * k;
    arg[i] = i == NULL_INPUT ? NULL : given;
  }
  for (i = 0; i < results; ++i) res[i] = NULL;
  if (F()(arg, res, NULL, w, 0)) return 4;
  for (i = 0; i < results; ++i)
    res[i] = malloc((entries(F(_sparsity_out)(i)) + 1) * sizeof(double));
  if (F()(arg, res, NULL, w, 0)) return 5;
  for (i = 0; i < results; ++i) {
    const INT* s = F(_sparsity_out)(i);
    printf("%s %d %d", F(_name_out)(i), (int)s[0], (int)s[1]);
    for (j = 0; j < s[1]; ++j) {
      const INT first = s[2] == 1 ? j * s[0] : s[2 + j];
      for (k = first; k < (s[2] == 1 ? first + s[0] : s[3 + j]); ++k)
        printf(" %d %d %.17g", (int)(s[2] == 1 ? k - first : s[3 + s[1] + k]), (int)j, res[i][k]);
    }
    puts("");
  }
  return 0;
}
"""


def given(position, *shape):
    """What the C program passes as that input."""
    return (1 + position + 0.5 * np.arange(np.prod(shape))).reshape(shape, order="F")


def call_from_c(folder, function, integer="long long", null_input=-1):
    """Each output by its name, with NaN where it has no entry."""
    macros = f"#define INT {integer}\n#define F(x) {function}##x\n#define NULL_INPUT {null_input}\n"
    outputs = {}
    for line in run_c(folder, macros + CALLER, folder / "f.o").decode().splitlines():
        name, rows, columns, *entries = line.split()
        outputs[name] = np.full((int(rows), int(columns)), np.nan)
        for i, j, value in np.reshape(entries, (-1, 3)):
            outputs[name][int(i), int(j)] = float(value)
    return outputs


@pytest.mark.parametrize(("convention", "integer"), [("casadi", "long long"), ("acados", "int")])
def test_plain_c_calls_the_function_and_its_derivatives(tmp_path, convention, integer):
    PLANT.export_to(tmp_path, *POINT, name="f", convention=convention, **NAMES)
    point = given(0, 4), 2.0, given(2, 2, 3)
    y, z = PLANT(*point)
    values = call_from_c(tmp_path, "f", integer)
    assert_close((values["y"][:, 0], values["z"]), (y, z))
    assert not call_from_c(tmp_path, "f", integer, null_input=1)["y"].any()

    blocks = call_from_c(tmp_path, "jac_f", integer)
    assert list(blocks) == [f"jac_{y}_{x}" for y in "yz" for x in NAMES["input_names"]]
    (y_x, _, _), (_, _, z_m) = aj.jacfwd(plant, (0, 1, 2))(*point)
    for name, dense in [("jac_y_x", y_x), ("jac_z_m", np.reshape(z_m, (6, 6), order="F"))]:
        assert_close(np.nan_to_num(blocks[name]), dense)
        np.testing.assert_array_equal(np.isnan(blocks[name]), np.asarray(dense) == 0)
    assert np.isnan(blocks["jac_y_m"]).all()

    def lagrangian(*arguments):
        y, z = plant(*arguments)
        return aj.sum(y * given(5, 3)) + aj.sum(z * given(6, 2, 3))

    slopes = call_from_c(tmp_path, "adj1_f", integer)
    assert_close(slopes["adj_m"], aj.grad(lagrangian, 2)(*point))
    hessian = call_from_c(tmp_path, "jac_adj1_f", integer)["jac_adj_x_x"]
    assert_close(np.nan_to_num(hessian), aj.hessian(lagrangian)(*point))


@pytest.mark.parametrize(("order", "count"), [(0, 1), (1, 3), (2, 5)])
def test_the_order_chooses_the_functions_and_they_share_their_weights(tmp_path, order, count):
    weights = sample(100, 100)
    f = aj.jit(lambda x: aj.sum(aj.tanh(aj.sum(weights * x[0], 1))))
    f.export_to(tmp_path, np.zeros(2), name="f", convention="casadi", derivatives=order)
    symbols = output_of(tool("nm"), "-g", "--defined-only", tmp_path / "f.o").decode().split()
    assert sum(name.endswith("_work") for name in symbols) == count
    assert (tmp_path / "f.o").stat().st_size < 2 * weights.nbytes


def test_other_types_and_ranks_become_columns_of_doubles(tmp_path):
    f = aj.jit(lambda x, s: (x[1, 0] * s, x[0, 0] > 1.2, x[:0, 0, 0]))
    f.export_to(tmp_path, np.zeros((2, 1, 3), np.float32), 0.0, name="f", convention="casadi")
    values = call_from_c(tmp_path, "f")
    assert_close(
        [values["o0"][:, 0], values["o1"][:, 0]], [np.array([5.0, 6, 7]), np.array([0.0, 1, 1])]
    )
    assert values["o2"].shape == (0, 1)


def test_a_failure_is_a_status(tmp_path):
    f = aj.jit(lambda x: x[aj.astype(x[0], aj.int64)])
    f.export_to(tmp_path, np.zeros(2), name="f", convention="casadi", shared=True)
    library = ctypes.CDLL(tmp_path / "libf.so")
    for first, status in [(1.0, 0), (5.0, 2)]:
        x, scratch = (ctypes.c_double * 2)(first), (ctypes.c_double * 100)()
        arg, res = (ctypes.c_void_p * 1)(ctypes.addressof(x)), (ctypes.c_void_p * 1)()
        assert library.f(arg, res, None, scratch, 0) == status


def test_names_stay_text(tmp_path):
    name = '*/"\\??/#error'
    aj.jit(aj.sin).export_to(tmp_path, 0.0, name="f", convention="casadi", output_names=[name])
    output_of(tool("gcc"), "-std=c99", "-trigraphs", *STRICT, "-fsyntax-only", tmp_path / "f.h")
    assert list(call_from_c(tmp_path, "f")) == [name]


@pytest.mark.parametrize(
    ("example", "options", "kind", "pattern"),
    [
        (0.0, {"convention": "ipopt"}, ValueError, 'no calling convention named "ipopt"'),
        (0.0, {"derivatives": 3}, ValueError, "order 3"),
        (0.0, {"target": "cuda:sm_90"}, ValueError, "for the CPU"),
        (0.0, {"output_names": ["x"]}, ValueError, 'which "x" is not'),
        (np.arange(3), {}, TypeError, 'only floats, but the input "x"'),
        (np.zeros(3, complex), {}, TypeError, "real matrices"),
    ],
)
def test_what_casadi_cannot_take_is_refused(tmp_path, example, options, kind, pattern):
    f = aj.jit(lambda x: 2 * x)
    with fails(kind, pattern):
        f.export_to(tmp_path, example, **{"name": "f", "convention": "casadi"} | options)
    assert not list(tmp_path.iterdir())


def test_dynamic_sizes_are_refused(tmp_path):
    f = aj.jit(aj.sin, dynamic_axes={0: 0})
    with fails(aj.ShapeError, "leave out dynamic_axes"):
        f.export_to(tmp_path, np.zeros(3), name="f", convention="casadi")


def test_the_command_line_has_the_convention(tmp_path):
    onnx = tmp_path / "m.onnxtxt"
    onnx.write_text(with_header("g (double[n] x) => (double[n] y) { y = Mul(x, x) }"))
    program = os.environ.get("ADJOIN_PROGRAM", "adjoin")
    words = "--name", "f", "--dim", "n=2", "--convention", "acados", "--derivatives", "1"
    subprocess.run([program, "compile", onnx, "-o", tmp_path, *words], check=True)
    assert_close(np.nan_to_num(call_from_c(tmp_path, "jac_f", "int")["jac_y_x"]), np.diag([2.0, 3]))
    assert "jac_adj1_f" not in (tmp_path / "f.h").read_text()


@pytest.fixture
def pair(tmp_path, oracle):
    """CasADi, the exported function, and the same function in CasADi's own symbols."""
    ca = oracle("casadi")
    PLANT.export_to(tmp_path, *POINT, name="f", convention="casadi", shared=True, **NAMES)
    x, gain, m = ca.SX.sym("x", 4), ca.SX.sym("gain"), ca.SX.sym("m", 2, 3)
    own = ca.Function("own", [x, gain, m], [x[1:] * ca.sin(x[:-1]) * gain, m * m * x[0]])
    return ca, ca.external("f", str(tmp_path / "libf.so")), own


def test_casadi_finds_its_own_derivatives_and_patterns(pair):
    ca, external, own = pair
    assert [external.name_in(), external.name_out()] == list(NAMES.values())
    v = ca.MX.sym("v", 11)
    point = sample(11)

    def derivatives(f):
        y, z = f(v[:4], v[4], ca.reshape(v[5:], 2, 3))
        both = ca.vertcat(y, ca.vec(z))
        forward = ca.jacobian(both, v, {"allow_reverse": False})
        reverse = ca.jacobian(both, v, {"allow_forward": False})
        hessian = ca.hessian(ca.dot(both, sample(9)), v)[0]
        twice = ca.jacobian(ca.vec(forward), v)
        return ca.Function("all", [v], [both, forward, reverse, hessian, twice])(point)

    got, wanted = derivatives(external), derivatives(own)
    assert_close([m.full() for m in got], [m.full() for m in wanted])
    assert [m.nnz() for m in got[:4]] == [m.nnz() for m in wanted[:4]]


def test_ipopt_takes_the_same_steps(pair):
    ca, external, own = pair

    def solve(f):
        x = ca.MX.sym("x", 4)
        y, z = f(x, 0.7, POINT[2])
        problem = {"x": x, "f": ca.sumsqr(x - 1) + ca.sumsqr(z), "g": y[:2]}
        quiet = {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes"}}
        solver = ca.nlpsol("solver", "ipopt", problem, quiet)
        best = solver(x0=np.ones(4), lbg=0.3, ubg=0.3)["x"].full()
        assert solver.stats()["success"]
        return best, solver.stats()["iter_count"]

    (got, steps), (wanted, wanted_steps) = solve(external), solve(own)
    assert_close(got, wanted, 1e-9)
    assert steps == wanted_steps
