import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adjoin as aj
from adjoin import _onnx
from support import ROOT
from support.onnx_cases import CASES
from support.onnx_text import load, weight

HERE = Path(__file__).resolve().parent


def model_and_inputs(case):
    generator = np.random.default_rng(0)
    declared, weights, inputs = [], [], {}
    for name, operand in case.operands.items():
        if isinstance(operand, tuple):
            low, high = {"p": (0.1, 0.9), "g": (1.1, 2)}.get(name, (-0.9, 0.9))
            inputs[name] = generator.uniform(low, high, operand)
            sizes = f"[{', '.join('?' * len(operand))}]" if operand else ""
            declared.append(f"float{sizes} {name}")
        else:
            weights.append(weight(name, operand))
    graph = f"""g ({", ".join(declared)}) => (float[] y)
        {f"<{', '.join(weights)}>" if weights else ""} {{ {case.nodes} }}"""
    return load(graph, case.opset, double_precision=True), inputs


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_gives_numpys_values_and_the_right_derivatives(case):
    model, inputs = model_and_inputs(case)
    expected = np.asarray(case.expected(*inputs.values()))
    for results in (model.apply({}, inputs), model.run(inputs)):
        # The numbers among a model's attributes are f32.
        np.testing.assert_allclose(results["y"], expected, 1e-6, 1e-9, strict=True)
    aj.debug.check_grads(lambda arguments: model.apply({}, arguments), (inputs,))


def test_every_differentiable_op_has_a_case():
    covered = {op for case in CASES for op in re.findall(r"= ([A-Z]\w+)", case.nodes)}
    differentiable = {op for op, _, _, is_differentiable in _onnx.coverage() if is_differentiable}
    assert differentiable - covered == set()


def test_the_coverage_table_is_up_to_date():
    script = ROOT / "scripts/onnx_coverage.py"
    table = subprocess.check_output([sys.executable, script], text=True)
    assert "`Conv`" in table
    assert table in (ROOT / "docs/onnx.md").read_text()


@pytest.mark.parametrize("options", [[], ["--gradients"]])
def test_onnxs_own_node_tests(options, oracle):
    oracle("onnx")
    subprocess.run([sys.executable, HERE / "onnx_node_tests.py", *options], check=True)
