"""The commands that take a model or IR. tests/programs/cli_test.py has `opt` on IR."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close
from support.onnx_text import CLASSIFIER, floats, load, with_header

PROGRAM = os.environ.get("ADJOIN_PROGRAM", "adjoin")
IMAGES = floats(2, 3, 8, 8)
TAPE = "%t: tape f64 = tape_open"
SQUARES = """adjoin-ir 2
func @main(%n: i64, %x: f64[%n], %scale: f64) {
  %total: f64 = for %n <outputs=[sum]> (%i: i64) {
    %element: f64 = index %x, %i
    %square: f64 = mul %element, %element
    yield %square
  }
  %scaled: f64 = mul %total, %scale
  return %scaled
}
"""


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classifier = load(CLASSIFIER)
    aj.onnx.save(classifier, "model.onnx")
    np.save("images.npy", IMAGES)
    np.save("x.npy", [1.0, 2.0, 3.0])
    return classifier


def adjoin(command, text="", status=0):
    result = subprocess.run(
        [PROGRAM, *command.split()], input=text, capture_output=True, text=True, check=False
    )
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def as_json(command, text=""):
    return json.loads(adjoin(f"{command} --json", text))


def test_inspect_lists_the_model():
    assert re.search(r"images +f32\[batch, 3, 8, 8\]", adjoin("inspect model.onnx"))
    listing = as_json("inspect model.onnx")
    assert listing["outputs"] == [{"name": "logits", "dtype": "f32", "shape": ["batch", 4]}]
    assert (listing["ops"]["Conv"], len(listing["parameters"]), len(listing["state"])) == (1, 5, 4)
    assert as_json("inspect -", SQUARES)["ops"] == {"mul": 2, "for": 1, "index": 1}


def test_inspect_lists_a_model_that_cannot_run(tmp_path):
    graph = "g (float x) => (float y) { a = Unheard(x) y = Neg(a) }"
    (tmp_path / "odd.onnxtxt").write_text(with_header(graph))
    command = [PROGRAM, "inspect", "odd.onnxtxt", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert json.loads(result.stdout)["ops"] == {"Neg": 1, "Unheard": 1}
    assert result.returncode == 1 and "not supported: Unheard (node 1)" in result.stderr


def test_a_model_may_have_any_name(tmp_path):
    (tmp_path / "model.onnx").rename("model.pb")
    assert "logits" in adjoin("run model.pb --random")


def test_an_input_is_converted_only_if_it_fits(tmp_path):
    graph = "g (float16 x, uint8 n) => (float16 y) { y = Neg(x) }"
    (tmp_path / "narrow.onnxtxt").write_text(with_header(graph))
    assert as_json("run narrow.onnxtxt -i x=2 -i n=3.0")["arrays"][0]["elements"] == [-2]
    for inputs in ("-i x=1e6 -i n=3", "-i x=2 -i n=-1", "-i x=2 -i n=0.5"):
        assert "cannot hold" in adjoin(f"run narrow.onnxtxt {inputs}", status=1)


def test_names_stay_text_in_dot_and_json(tmp_path):
    graph = r'g (float "a\"];\\") => (float y) { y = Neg("a\"];\\") }'
    (tmp_path / "odd.onnxtxt").write_text(with_header(graph))
    assert as_json("inspect odd.onnxtxt")["inputs"][0]["name"] == 'a"];\\'
    dot = adjoin("inspect odd.onnxtxt --dot")
    assert dot.startswith("digraph {") and r'n0 -> n1 [tooltip="a\"];\\"];' in dot


@pytest.mark.parametrize("extension", ["npy", "npz", "safetensors"])
def test_run_reads_and_writes_each_format(model, extension):
    aj.save(f"in.{extension}", IMAGES if extension == "npy" else {"images": IMAGES})
    assert "f32[2, 4]" in adjoin(f"run model.onnx -i in.{extension} -o out.{extension}")
    (logits,) = aj.tree.leaves(aj.load(f"out.{extension}"))
    assert_close(logits, np.asarray(model.run({"images": IMAGES})["logits"]), 1e-6)


def test_run_takes_other_weights_and_gives_intermediates():
    np.savez("weights.npz", **{"fc.weight": np.zeros((4, 6)), "fc.bias": np.arange(4.0)})
    (scores,) = as_json("run model.onnx --random --weights weights.npz --tensor scores")["arrays"]
    assert scores == {"name": "scores", "dtype": "f32", "shape": [1, 4], "elements": [0, 1, 2, 3]}


def test_grad_matches_the_library(model):
    cotangent = floats(2, 4)
    np.save("c.npy", cotangent)
    adjoin(
        "grad model.onnx -i images=images.npy --wrt conv.* --wrt images --cotangent c.npy -o g.npz"
    )
    variables = {"conv.weight": model.parameters["conv.weight"], "images": IMAGES}
    expected = aj.grad(lambda v: aj.sum(model.apply({}, v)["logits"] * cotangent))(variables)
    assert_close(aj.load("g.npz"), expected, 1e-5)


def test_ir_runs_and_is_differentiated():
    assert adjoin("run - -i arg1=x.npy -i arg2=2", SQUARES).split()[:2] == ["result0", "f64"]
    assert as_json("run - -i arg1=x.npy -i arg2=2", SQUARES)["arrays"][0]["elements"] == [28]
    gradients = as_json("grad - -i arg1=x.npy -i arg2=2", SQUARES)["arrays"]
    assert [entry["elements"] for entry in gradients] == [[4, 8, 12], [14]]


def test_a_traced_function_runs_from_its_text():
    def f(x):
        return aj.nn.softmax(aj.outer(x[::-1], x) @ aj.concat([x[:1], x[1:] ** 2]))

    x = np.load("x.npy") / 4
    np.save("x.npy", x)
    result = as_json("run - -i x.npy", aj.jit(f, dynamic_axes={0: 0}).ir(x))["arrays"][0]
    assert_close(f(x), result["elements"])


def test_opt_traces_a_model_to_ir_that_runs(model):
    text = adjoin("opt model.onnx")
    assert "func @main.backward" in adjoin("opt - --passes vjp", text)
    arguments = [IMAGES, *model.parameters.values()]
    np.savez("all.npz", **{f"arg{k + 1}": array for k, array in enumerate(arguments)})
    adjoin("run - -i all.npz -o out.npy", text)
    assert_close(model.run({"images": IMAGES})["logits"], np.load("out.npy"), 1e-5)


def test_check_passes_right_derivatives_and_fails_a_wrong_rule():
    report = as_json("check model.onnx --dim batch=2")
    assert report["agrees"] and len(report["checks"]) == 7

    def text_with_slope(factor):
        sine = aj.custom_jvp(aj.sin)
        sine.defjvp(lambda x, t: (aj.sin(x[0]), factor * aj.cos(x[0]) * t[0]))
        return aj.jit(sine).ir(np.ones(3))

    assert "DIFFERS" not in adjoin("check -", text_with_slope(1))
    assert "2 of 2 derivatives differ" in adjoin("check -", text_with_slope(1.001), status=1)


@pytest.mark.parametrize("options", ["", "--grad"])
def test_bench_times_the_calls(options):
    times = as_json(f"bench model.onnx --dim batch=3 --runs 3 {options}")
    assert 0 < times["least_seconds"] <= times["median_seconds"]
    assert times["least_seconds"] < times["first_call_seconds"] and times["runs"] == 3


def test_long_work_shows_progress():
    with subprocess.Popen(
        [PROGRAM, "run", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as waiting_for_input:
        assert waiting_for_input.stderr.readline() == "adjoin: loading - (5 s)\n"
        waiting_for_input.communicate("")


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("%y: f64 = index %x, %k", "index 1000000000000 is out of range for size 3"),
        ("%y: f64[3] = update %x, 1.0, %k", "out of range"),
        (
            "%a: accumulator f64[3] = acc_open %x\nacc_add %a, 1.0, -1\n%y: f64[3] = acc_close %a",
            "out of range",
        ),
        ("%y: f64[2] = view %x, %k <axes=[0], steps=[1]>", "runs outside an axis of size 3"),
        ("%y: f64[3] = view %x, 0 <axes=[0], steps=[-9223372036854775807]>", "runs outside"),
        (
            "%r: f64[%k] = reshape %x\n%y: f64 = index %r, 99999999999",
            "change the number of elements",
        ),
        (f"{TAPE}\n%y: f64[%k] = tape_close %t, %k", "after 0 writes"),
        (f"{TAPE}\ntape_write %t, 1.0, -1\n%y: f64[1] = tape_close %t, 1", "out of range"),
        (f"{TAPE}\ntape_write %t, 1.0, 1\n%y: f64[1] = tape_close %t, 1", "positions once"),
        ("%y: f64[3] = ghost", "`ghost` cannot be run"),
    ],
)
def test_ir_cannot_reach_outside_its_arrays(op, message):
    text = f"adjoin-ir 2\nfunc @main(%x: f64[3], %k: i64) {{\n{op}\nreturn %y\n}}"
    error = adjoin("run - -i arg0=x.npy -i arg1=1000000000000", text, status=1)
    assert message in error and "<stdin>:" in error


def grown(x):
    return aj.while_loop(lambda r: r.sum() < 50, lambda r: r * x + 1, x).sum()


@aj.function(result_like=0.0)
def power(x, n):
    return aj.cond(n == 0, lambda: 1.0, lambda: x * power(x, n - 1))


DERIVATIVES = {
    "while": aj.grad(grown),
    "no steps": aj.grad(lambda x: grown(x * 20)),
    "second order": aj.hessian(grown),
    "nested": aj.grad(lambda x: aj.while_loop(lambda r: r < 999, lambda r: r + grown(x), 0.0)),
    "batched": aj.vmap(aj.grad(grown)),
    "recursion": aj.grad(lambda x: power(x.sum(), 4)),
    "bisection": aj.grad(
        lambda x: aj.while_loop(lambda r: r < 99, lambda r: r * x[1], x[2], checkpoint=True)
    ),
    "routines": aj.grad(lambda x: aj.linalg.inv(x[0] + x[1] * aj.eye(9)).sum()),
}


@pytest.mark.parametrize("name", DERIVATIVES)
def test_the_text_of_a_derivative_runs(name):
    f, x = aj.jit(DERIVATIVES[name]), np.load("x.npy")
    adjoin("run - -i x.npy -o y.npy", f.ir(x))
    assert_close(f(x), np.load("y.npy"))


def test_the_text_of_a_derivative_can_be_differentiated():
    x = np.load("x.npy")
    for name in ("while", "recursion"):
        adjoin("grad - -i x.npy -o y.npy", aj.jit(DERIVATIVES[name]).ir(x))
        assert_close(aj.jacfwd(DERIVATIVES[name])(x).sum(0), np.load("y.npy"))


@pytest.mark.parametrize("start", ["Identity(x)", "Constant<value_floats = [1.0]>()"])
def test_compile_refuses_a_loop_whose_state_grows(tmp_path, start):
    graph = f"""g (float[n] x, int64 count) => (float[?] y) {{
      start = {start}
      y = Loop(count, "", start) <
        body = b (int64 i, bool on, float[?] s) => (bool still, float[?] t) {{
        still = Identity(on) t = Concat<axis = 0>(s, x) }}> }}"""
    (tmp_path / "grows.onnxtxt").write_text(with_header(graph))
    error = adjoin("compile grows.onnxtxt --name grows -o generated", status=1)
    assert re.search("Loop node.*changes its size", error)
    assert not (tmp_path / "generated/grows.o").exists()
    adjoin("run grows.onnxtxt -i x=x.npy -i count=2 -o y.npy")
    assert np.load("y.npy").tolist()[-6:] == [1, 2, 3] * 2


def test_planned_ir_is_refused():
    planned = adjoin("opt - --passes plan", SQUARES)
    assert "cannot be run" in adjoin("run - --random", planned, status=1)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("run absent.onnx", 1, "absent.onnx"),
        ("run model.onnx", 1, "'images', f32[batch, 3, 8, 8], is missing"),
        ("run model.onnx -i x.npy", 1, "must be f32[batch, 3, 8, 8], not f32[3]"),
        ("run model.onnx -i image=images.npy", 1, "no input 'image'"),
        ("run model.onnx -i model.onnx", 1, "model.onnx"),
        ("run model.onnx --random --dim size=3", 1, "no size is named 'size'"),
        ("grad model.onnx --random --wrt head", 1, "matches none"),
        ("grad model.onnx --random --cotangent x.npy", 1, "must be f32[1, 4], not f64[3]"),
        ("grad model.onnx --random -o g.npy", 1, "holds one array"),
        ("run model.onnx -i images.npy --dim batch=5", 1, "as both 2 and 5"),
        ("frob", 2, "frob"),
        ("run", 2, "FILE"),
        ("run model.onnx -o out.txt", 2, "must end in .npy"),
        ("bench model.onnx --dim batch", 2, "NAME=SIZE"),
        ("bench model.onnx --runs 0", 2, "--runs"),
    ],
)
def test_mistakes_get_a_message_and_a_status(command, status, message):
    assert message in adjoin(command, status=status)


def test_each_command_has_examples():
    for command in ("inspect", "run", "grad", "check", "opt", "bench"):
        assert f"Examples:\n  adjoin {command} " in adjoin(f"{command} --help")


@pytest.mark.skipif("ADJOIN_FINE_TUNE" not in os.environ, reason="./dev test builds the example")
def test_the_fine_tuning_example_trains_only_what_it_is_told_to(model):
    command = [os.environ["ADJOIN_FINE_TUNE"], "model.onnx", "tuned.onnx", "conv.*", "fc.*"]
    losses = re.findall(r"loss (\S+)", subprocess.check_output(command, text=True))
    assert float(losses[-1]) < float(losses[0])
    tuned = aj.onnx.load("tuned.onnx").parameters
    changed = {name for name, old in model.parameters.items() if aj.any(tuned[name] != old)}
    assert changed == {"conv.weight", "fc.weight", "fc.bias"}


def test_profile_finds_the_nodes_that_take_the_time(tmp_path):
    report = as_json("profile model.onnx --dim batch=256 --grad --seconds 0.2 -o page.html")
    assert any("Conv node" in line["file"] and line["reverse"] > 0 for line in report["lines"])
    assert "Conv node" in (tmp_path / "page.html").read_text()
